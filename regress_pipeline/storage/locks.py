"""Locks between runs. The operating system holds them, so a killed run's lock dies with it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec import Struct

from regress_pipeline.storage.files import unwritable
from regress_pipeline.storage.small_files import open_or_create


class Lock(Struct, frozen=True):
    _descriptor: int

    def release(self) -> None:
        from filelock import unlock_descriptor

        try:
            unlock_descriptor(self._descriptor)
        finally:
            os.close(self._descriptor)


def acquire(path: Path | str, *, wait: bool) -> Lock | None:
    """The lock, or None if another holds it and we are not to wait."""
    from filelock import lock_descriptor

    try:
        descriptor, held = open_or_create(str(path)), False
        try:
            held = lock_descriptor(descriptor, blocking=wait)
        finally:
            if not held:
                os.close(descriptor)
    except OSError as error:
        raise unwritable(path, error) from None
    return Lock(descriptor) if held else None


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
