"""What Dagster loads: the project in the current folder, or in $REGRESS_PROJECT."""

from regress_pipeline.config.project import project_root
from regress_pipeline.orchestration.standalone import build_definitions

defs = build_definitions(project_root())
