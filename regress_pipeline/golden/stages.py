from regress_pipeline.golden.building import build_golden
from regress_pipeline.golden.drawing import index_logs, scrub_logs, versions_to_draw

__all__ = ["build_golden", "index_logs", "scrub_logs", "versions_to_draw"]
