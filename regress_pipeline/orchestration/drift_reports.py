"""The last refresh's reports, in `data/drift/<dataset>/`, apart from any comparison's verdict."""

from pathlib import Path

from regress_pipeline.gate.diff import Diff
from regress_pipeline.report import html, junit, markdown
from regress_pipeline.report.files import as_json
from regress_pipeline.storage.files import path_part, unwritable, write_text

_FILES = {
    "report.md": markdown.render,
    "report.html": html.render,
    "junit.xml": junit.render,
    "diff.json": as_json,
}


def publish(root: Path, version: str, diff: Diff) -> Path:
    folder = root / "data" / "drift" / path_part(version)
    try:
        for name, render in _FILES.items():
            write_text(folder / name, render(diff))
    except BaseException:
        withdraw(root, version)
        raise
    return folder


def withdraw(root: Path, version: str | None) -> None:
    """None stands for every version."""
    for name in _FILES:
        for path in (root / "data" / "drift").glob(f"{path_part(version) if version else '*'}/{name}"):
            try:
                path.unlink(missing_ok=True)
            except OSError as error:
                raise unwritable(path, error) from None
