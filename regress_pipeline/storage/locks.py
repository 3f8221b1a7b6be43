"""Locks between runs. The operating system holds them, so a killed run's lock dies with it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from regress_pipeline.storage.files import unwritable

if TYPE_CHECKING:
    from filelock import BaseFileLock


def acquire(path: Path, *, wait: bool) -> "BaseFileLock | None":
    """The lock, or None if another holds it and we are not to wait."""
    from filelock import FileLock, Timeout

    # The soft fallback is a marker file, which a kill would leave behind.
    lock = FileLock(path, blocking=wait, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    except OSError as error:
        raise unwritable(path, error) from None
    return lock


@contextmanager
def locked(path: Path, before_waiting: Callable[[], None] = lambda: None) -> Iterator[None]:
    if (lock := acquire(path, wait=False)) is None:
        before_waiting()
        lock = acquire(path, wait=True)
    assert lock is not None
    try:
        yield
    finally:
        lock.release()
