"""Whole-file reads and writes. Several hosts may share `data/`, so a file appears complete or not at all."""

import hashlib
import os
import shutil
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from io import BufferedReader
from pathlib import Path
from urllib.parse import quote

from regress_pipeline.errors import FileError, RegressError

MAX_TEXT_BYTES = 256_000_000
"""Of a file that is parsed whole. JSON Lines are read a line at a time, and may be larger."""
_LONGEST_PART = 200  # File systems allow 255 bytes, and some names get a prefix and a suffix.

_IGNORE_ALL = "*\n"
_PREFIX = ".regress-scratch-"
_ABANDONED_AFTER_SECONDS = 3600
"""Anything newer may belong to a run that is still going, perhaps on another host."""


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` if the block ends well, and is removed if it does not.

    It is in a folder that ignores itself, so what a kill leaves is never committed.
    """
    folder = Path(free_path_in(str(path.parent)))
    try:
        folder.mkdir(parents=True)
        (folder / ".gitignore").write_text(_IGNORE_ALL)
        yield (scratch := folder / "unfinished")
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    except OSError as error:
        raise unwritable(path, error) from None
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def unwritable(path: Path | str, error: OSError) -> RegressError:
    return RegressError(
        f"{path}: cannot be written ({error.strerror or error}). "
        "Check the folder's permissions and free space, then run again."
    )


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(text.encode())


@contextmanager
def reading(path: Path, limit: int | None = None) -> Iterator[BufferedReader]:
    try:
        with path.open("rb") as stream:
            if limit is not None and os.fstat(stream.fileno()).st_size > limit:
                raise RegressError(f"{path}: is larger than {limit:,} bytes. Split it, or shorten it.")
            yield stream
    except OSError as error:
        raise RegressError(f"{path}: cannot be read ({error.strerror}). Check the path.") from None


def read_bytes(path: Path) -> bytes:
    with reading(path) as stream:
        return stream.read()


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte-order mark and with its line ends as they are."""
    with reading(path, limit) as stream:
        return decoded(path, stream.read().removeprefix(BOM_UTF8))


def decoded(path: Path, data: bytes, line: int = 1) -> str:
    """`line` is where in the file the data starts."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line += data.count(b"\n", 0, error.start)
        raise FileError(f"{path}:{line}: is not UTF-8 text.", "Save the file as UTF-8.") from None


def file_hash(path: Path, limit: int | None = None) -> str:
    with reading(path, limit) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def keep_out_of_git(folder: Path) -> None:
    """Make a folder ignore itself, so that it is safe in a project with no .gitignore of its own."""
    ignore = folder / ".gitignore"
    if not (ignore.exists() and ignore.stat().st_size):
        write_text(ignore, _IGNORE_ALL)


def path_part(name: str) -> str:
    """A user's name for something as one path component. Different names stay different."""
    encoded = quote(name, safe="")
    if len(encoded) > _LONGEST_PART:  # `quote` never leaves a plus sign.
        encoded = f"{encoded[: _LONGEST_PART - 33]}+{hashlib.sha256(name.encode()).hexdigest()[:32]}"
    return "%2E" + encoded[1:] if encoded.startswith(".") else encoded


def free_path_in(folder: str) -> str:
    _sweep_once(folder)
    return f"{folder}/{_PREFIX}{os.urandom(16).hex()}"


@lru_cache(1024)
def _sweep_once(folder: str) -> None:
    """Remove what killed runs left. The reply store's folders are large, and written to often."""
    for left in Path(folder).glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its writer may have finished, or another run swept it.
            inside = list(left.iterdir()) if left.is_dir() else []
            if time.time() - max(each.stat().st_mtime for each in (left, *inside)) > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left) if left.is_dir() else left.unlink()
