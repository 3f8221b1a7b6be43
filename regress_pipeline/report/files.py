"""The reports on disk. A run withdraws the old ones first, so that no verdict outlives a run that breaks."""

from pathlib import Path

from regress_pipeline.config.project import Partition
from regress_pipeline.gate.diff import Diff
from regress_pipeline.report import html, junit, markdown
from regress_pipeline.storage.files import path_part, unwritable, write_text

_NAMES = ("diff.json", "report.md", "report.html", "junit.xml")


def report_folder(root: Path, partition: Partition) -> Path:
    return root / "data" / "reports" / partition.folder


def as_json(diff: Diff) -> str:
    return diff.model_dump_json(indent=1) + "\n"


def publish(root: Path, partition: Partition, diff: Diff) -> Path:
    """If one file cannot be written, the others go too: the run is an error, whatever they say."""
    folder = report_folder(root, partition)
    try:
        write_text(folder / "report.md", markdown.render(diff))
        write_text(folder / "report.html", html.render(diff))
        write_text(folder / "junit.xml", junit.render(diff))
        write_text(folder / "diff.json", as_json(diff))
    except BaseException:
        withdraw(root, partition.dataset, partition.model)
        raise
    return folder


def withdraw(root: Path, dataset: str | None, model: str | None) -> None:
    """Remove a partition's reports. None stands for every dataset, or every model."""
    folders = "/".join("*" if name is None else path_part(name) for name in (dataset, model))
    for name in _NAMES:
        for path in (root / "data" / "reports").glob(f"{folders}/{name}"):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise unwritable(path, error) from None
