"""The reports on disk. A run withdraws the old ones first, so that no verdict outlives a run that breaks."""

from pathlib import Path

from regress_pipeline.config.project import Partition
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import html, junit, markdown
from regress_pipeline.storage.files import path_part, unwritable, write_text


def as_json(diff: Diff) -> str:
    return diff.model_dump_json(indent=1) + "\n"


_FILES = {
    "report.md": markdown.render,
    "report.html": html.render,
    "junit.xml": junit.render,
    "diff.json": as_json,
}


def report_folder(root: Path, partition: Partition) -> Path:
    return root / "data" / "reports" / partition.folder


def publish(root: Path, partition: Partition, diff: Diff) -> Path:
    return _write(report_folder(root, partition), diff)


def withdraw(root: Path, dataset: str | None, model: str | None) -> None:
    """Remove a partition's reports. None stands for every dataset, or every model."""
    _remove(root / "data" / "reports", dataset, model)


def publish_refresh(root: Path, version: str, diff: Diff) -> Path:
    """Apart from any comparison's verdict."""
    return _write(root / "data" / "drift" / path_part(version), diff)


def withdraw_refresh(root: Path, version: str | None) -> None:
    _remove(root / "data" / "drift", version)


def _write(folder: Path, diff: Diff) -> Path:
    """If one file cannot be written, the others go too: the run is an error, whatever they say."""
    try:
        for name, render in _FILES.items():
            write_text(folder / name, render(diff))
    except BaseException:
        _remove(folder)
        raise
    return folder


def _remove(folder: Path, *names: str | None) -> None:
    inside = ["*" if name is None else path_part(name) for name in names]
    for file in reversed(_FILES):
        for path in folder.glob("/".join([*inside, file])):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise unwritable(path, error) from None
