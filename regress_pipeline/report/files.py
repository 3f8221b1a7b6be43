"""The reports on disk. A run withdraws the old ones first, so that no verdict outlives a run that breaks."""

from pathlib import Path

from regress_pipeline.config.project import DataFolder
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import html, junit, markdown
from regress_pipeline.storage.files import keep_out_of_git, path_part, unwritable, write_text


def as_json(diff: Diff) -> str:
    return diff.model_dump_json(indent=1) + "\n"


RUN_FILE = "run.json"
_FILES = {
    "report.md": markdown.render,
    "report.html": html.render,
    "junit.xml": junit.render,
    "diff.json": as_json,
}


def report_folder(data: DataFolder, dataset: str, model: str | None) -> Path:
    """With no model, that of the scheduled refresh."""
    if model is None:
        return data / "drift" / path_part(dataset)
    return data / "reports" / path_part(dataset) / path_part(model)


def publish(folder: Path, diff: Diff) -> None:
    """If one file cannot be written, the others go too: the run is an error, whatever they say."""
    try:
        keep_out_of_git(folder.parent if diff.refresh else folder.parent.parent)
        if diff.run:
            write_text(folder / RUN_FILE, diff.run.model_dump_json() + "\n")
        for name, render in _FILES.items():
            write_text(folder / name, render(diff))
    except BaseException:
        withdraw(folder)
        raise


def withdraw(folder: Path) -> None:
    for name in (*reversed(_FILES), RUN_FILE):
        try:
            (folder / name).unlink(missing_ok=True)
        except OSError as error:
            raise unwritable(folder / name, error) from None
