"""Where a file is written before it takes its name. What a kill leaves there is never read or committed."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path

IGNORE_ALL = b"*\n"
_PREFIX = ".regress-scratch-"
_ABANDONED_AFTER_SECONDS = 3600
"""Anything newer may belong to a run that is still going, perhaps on another host."""
_out_of_git: set[Path] = set()
"""Only a yes is remembered, as a folder is first asked about when its own .gitignore is written."""


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A free path on the same file system, for the block to rename.

    Where git would see it, it is in a folder that ignores itself.
    """
    own = Path(free_path_in(str(path.parent)))
    if _is_out_of_git(path.parent):
        try:
            yield own
        except BaseException:
            own.unlink(missing_ok=True)
            raise
    else:
        _sweep(path.parent)
        own.mkdir()
        try:
            (own / ".gitignore").write_bytes(IGNORE_ALL)
            yield own / "unfinished"
        finally:
            shutil.rmtree(own, ignore_errors=True)


def free_path_in(folder: str) -> str:
    _sweep_once(folder)
    return f"{folder}/{_PREFIX}{os.urandom(16).hex()}"


def ignores_itself(folder: Path) -> bool:
    try:
        return (folder / ".gitignore").read_bytes() == IGNORE_ALL
    except OSError:
        return False


def _is_out_of_git(folder: Path) -> bool:
    """Up to `data/`: a project may be a repository of its own inside an ignored folder."""
    if folder not in _out_of_git:
        if folder.name == "data" or folder == folder.parent or (folder / ".git").exists():
            return False
        if not (ignores_itself(folder) or _is_out_of_git(folder.parent)):
            return False
        _out_of_git.add(folder)
    return True


def _sweep(folder: Path) -> None:
    for left in folder.glob(f"{_PREFIX}*"):
        with suppress(OSError):  # Its writer may have finished, or another run swept it.
            inside = list(left.iterdir()) if left.is_dir() else []
            if time.time() - max(each.stat().st_mtime for each in (left, *inside)) > _ABANDONED_AFTER_SECONDS:
                shutil.rmtree(left) if left.is_dir() else left.unlink()


@lru_cache(1024)
def _sweep_once(folder: str) -> None:
    """The reply store's folders are large, and written to often."""
    _sweep(Path(folder))
