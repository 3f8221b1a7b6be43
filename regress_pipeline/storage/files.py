"""Whole-file reads and writes. Several hosts may share `data/`, so a file appears complete or not at all."""

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from regress_pipeline.errors import RegressError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block ends well, and is removed if it does not."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise unwritable(path, error) from None


def unwritable(path: Path, error: OSError) -> RegressError:
    return RegressError(
        f"{path}: cannot be written ({error.strerror or error}). "
        "Check the folder's permissions and free space, then run again."
    )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise RegressError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def read_text(path: Path) -> str:
    """A UTF-8 file's text, without its byte-order mark and with its line ends as they are."""
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise RegressError(f"{path}:{line}: is not UTF-8 text. Save the file as UTF-8.") from None


def file_hash(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def keep_out_of_git(folder: Path) -> None:
    """Make a folder ignore itself, so that it is safe in a project with no .gitignore of its own."""
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")


def path_part(name: str) -> str:
    """A user's name for something as one path component. Different names stay different."""
    encoded = quote(name, safe="")
    return "%2E" + encoded[1:] if encoded.startswith(".") else encoded
