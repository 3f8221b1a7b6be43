"""What `file://` points at in promptfoo's tests."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.documents import YAML, read_document
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.storage.files import read_text

FILE = "file://"
JAVASCRIPT = (".js", ".cjs", ".mjs", ".ts", ".cts", ".mts")

_LONGEST_PATH = 1024  # Reading a pattern takes time that is quadratic in its length.
_MEDIA = (".pdf", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".mp3", ".wav", ".mp4", ".xlsx", ".xls")


def is_reference(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(FILE)


def suffix_of(reference: str) -> str:
    """`.py` of `file://checks.py:grade`."""
    return Path(reference.removeprefix(FILE)).suffix.partition(":")[0].partition("#")[0].lower()


def matches(reference: str, folders: Sequence[Path], where: str) -> list[Path]:
    """The files of a path or a pattern, in the first folder that has any."""
    name, suffix = reference.removeprefix(FILE), suffix_of(reference)
    if "://" in name:
        raise RegressError(f"{where}: {name.partition('://')[0]}:// is not fetched. Save it as a file.")
    if suffix in (*JAVASCRIPT, ".py"):
        language = "Python" if suffix == ".py" else "JavaScript"
        raise RegressError(
            f"{where}: {reference} is {language}, which a dataset does not run. Save what it gives as a file."
        )
    if suffix in _MEDIA:
        raise RegressError(
            f"{where}: {reference} is not supported, as it is not text. Save it as text or CSV."
        )
    if len(name) > _LONGEST_PATH:
        raise RegressError(f"{where}: a `{FILE}` path is over {_LONGEST_PATH:,} characters long. Check it.")
    for folder in folders:
        if os.path.isfile(folder / name):  # noqa: PTH113 (Path's own raises on a name that is too long)
            return [folder / name]
        found = glob.glob(name, root_dir=folder, recursive=True)  # noqa: PTH207 (it may be absolute)
        if files := sorted(folder / match for match in found if (folder / match).is_file()):
            return files
    raise RegressError(f"{where}: {reference} matches no file in {folders[0]}. Check the path.")


def one_file(reference: str, folders: Sequence[Path], where: str) -> Path:
    first, *others = matches(reference, folders, where)
    if others:
        raise RegressError(f"{where}: {reference} matches several files, where one is needed. Name one.")
    return first


def content(path: Path) -> Any:
    """JSON and YAML as their value, and anything else as its text without the blank space around it."""
    return read_document(path).value if path.suffix.lower() in (*YAML, ".json") else variable_text(path)


def variable_text(path: Path) -> str:
    """A file as the value of a variable."""
    if path.suffix.lower() in YAML:
        return jsontext.as_text(content(path))
    return read_text(path).replace("\r\n", "\n").strip()
