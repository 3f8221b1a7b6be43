"""Files that are touched for every call, in folders that git ignores.

Their paths are strings, as pathlib would cost more than the system calls do.
"""

import os
from contextlib import suppress

from regress_pipeline.storage.files import free_path_in, unwritable


def open_or_create(path: str) -> int:
    """A descriptor. The folder is made too, if need be."""
    try:
        return os.open(path, os.O_CREAT | os.O_RDWR, 0o666)
    except FileNotFoundError:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return os.open(path, os.O_CREAT | os.O_RDWR, 0o666)


def read_small(path: str) -> bytes | None:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except FileNotFoundError:
        return None


def write_small(path: str, text: str) -> None:
    """Whole or not at all. It does not wait for the disk: a kill loses nothing, but a power cut may."""
    scratch, data = free_path_in(os.path.dirname(path)), text.encode()
    try:
        descriptor = open_or_create(scratch)
        try:
            while data:
                data = data[os.write(descriptor, data) :]
        finally:
            os.close(descriptor)
        os.replace(scratch, path)
    except OSError as error:
        remove(scratch)
        raise unwritable(path, error) from None


def exists(path: str) -> bool:
    return os.access(path, os.F_OK)


def remove(path: str) -> None:
    with suppress(OSError):
        os.unlink(path)
