"""A project, with regress.yaml checked against the log formats and providers that are installed."""

from collections.abc import Iterator
from pathlib import Path

from regress_pipeline.config.project import Project, read_project
from regress_pipeline.config.schema import Config
from regress_pipeline.logs.catalog import format_problems
from regress_pipeline.replay.apis.catalog import entry_problems
from regress_pipeline.storage.validation import Problem


def load_project(root: Path) -> Project:
    return read_project(root, catalog_problems)


def catalog_problems(config: Config) -> Iterator[Problem]:
    if config.logs is not None:
        yield from (problem.under("logs") for problem in format_problems(config.logs))
    for section in ("models", "judges"):
        for name, entry in getattr(config, section).items():
            yield from (problem.under(section, name) for problem in entry_problems(entry))
