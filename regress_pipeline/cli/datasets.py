"""`regress datasets`."""

from typing import Annotated

import typer

from regress_pipeline.cli.golden import built_golden
from regress_pipeline.cli.options import JsonOption
from regress_pipeline.cli.output import console


def datasets(
    old: Annotated[str | None, typer.Argument(help="Show what changed since this version.")] = None,
    new: Annotated[str | None, typer.Argument(help="Up to this one. Default: the current one.")] = None,
    as_json: JsonOption = False,
) -> None:
    """List the dataset versions, or show what changed between two."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.config.project import project_root
    from regress_pipeline.datasets.versions.catalogue import list_versions, version_changes
    from regress_pipeline.formats import jsontext
    from regress_pipeline.replay.baseline import with_record
    from regress_pipeline.report.datasets import show_changes, show_versions

    project = load_project(project_root())
    if old is None:
        versions = [with_record(project, version) for version in list_versions(project)]
        if as_json:
            print(jsontext.dumps([version.model_dump() for version in versions], indent=1))
        else:
            show_versions(console(), versions)
        return
    found = version_changes(*(built_golden(project, project.dataset(version)) for version in (old, new)))
    if as_json:
        print(found.model_dump_json(indent=1))
    else:
        show_changes(console(), found)
