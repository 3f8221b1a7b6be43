"""What Dagster loads: the project in the current folder, or in $REGRESS_PROJECT."""

from regress_pipeline.config.project import project_root
from regress_pipeline.orchestration.build import build_definitions
from regress_pipeline.orchestration.resources import ProjectResource, Watcher
from regress_pipeline.orchestration.workers import broker

defs = build_definitions(
    ProjectResource(root=str(project_root())), Watcher(on_workers=broker.is_configured())
)
