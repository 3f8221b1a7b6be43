"""A project, with regress.yaml checked against the log formats and providers that are installed."""

from collections.abc import Iterator
from pathlib import Path

from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.checks.suite import route_checks
from regress_pipeline.config.project import DataFolder, Project, data_folder, read_project
from regress_pipeline.config.schema import Config
from regress_pipeline.formats.validation import Problem
from regress_pipeline.logs.catalog import format_problems
from regress_pipeline.replay.providers.catalog import entry_problems


def load_project(root: Path, data: DataFolder | None = None) -> Project:
    return read_project(root, data or data_folder(root), catalog_problems)


def open_project(root: Path, data: DataFolder | None = None) -> Project:
    """The project, with its checks and parsers validated too."""
    project = load_project(root, data)
    route_checks(project)
    route_parsers(project)
    return project


def catalog_problems(config: Config) -> Iterator[Problem]:
    if config.logs is not None:
        yield from (problem.under("logs") for problem in format_problems(config.logs))
    for section in ("models", "judges"):
        for name, entry in getattr(config, section).items():
            yield from (problem.under(section, name) for problem in entry_problems(entry))
