"""Writing a project's files: none is replaced, and a failure leaves none behind."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from regress_pipeline.errors import RegressError


def is_taken(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def require_absent(path: Path) -> None:
    if is_taken(path):
        raise RegressError(f"{path}: exists already, and is not replaced. Move it, or run in another folder.")


@contextmanager
def all_or_none(paths: Sequence[Path]) -> Iterator[None]:
    """If the block fails, those of the files and folders that are new go again, as do their new parents."""
    new = [path for path in paths if not is_taken(path)]
    parents = {parent for path in new for parent in path.parents if not is_taken(parent)}
    try:
        yield
    except BaseException:
        for path in new:
            with suppress(OSError):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                parent.rmdir()
        raise
