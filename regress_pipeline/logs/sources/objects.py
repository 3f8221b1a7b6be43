"""Logs in object storage, found and read through fsspec."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from regress_pipeline.logs.sources import s3
from regress_pipeline.logs.sources.ranges import RangedFile


@dataclass(frozen=True)
class StoredObject:
    key: str
    """With its bucket."""
    size: int
    etag: str | None
    modified: str
    store: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"s3://{self.key}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def version(self) -> str:
        return self.etag or self.modified

    def open(self) -> BinaryIO:
        return io.BufferedReader(RangedFile((self.key, self.size, self.version), self.size, self._download))

    def _download(self, start: int, end: int) -> bytes:
        with s3.explained(str(self), self.store):
            with self.store.open(self.key, size=self.size, cache_type="none") as file:
                # Each range is checked against these, so that no two versions are ever mixed.
                file.details = {"name": self.key, "size": self.size} | (
                    {"ETag": self.etag} if self.etag else {}
                )
                file.seek(start)
                data: bytes = file.read(end - start)
            if len(data) != end - start:
                raise EOFError
        return data


def objects_at(url: str, store: Any, is_log: Callable[[str], bool]) -> list[StoredObject]:
    """The object of that name, or else those that the glob matches, or those in the folder that are logs."""
    from fsspec.utils import glob_translate

    pattern = url.removeprefix("s3://")
    folder = pattern.rstrip("/") + "/"
    fixed = re.split(r"[*?[]", pattern)[0]
    with s3.explained(url, store):
        if fixed == pattern and "/" in pattern.rstrip("/"):
            with suppress(FileNotFoundError):  # This takes no right to list the bucket.
                if (details := store.info(pattern))["type"] == "file":
                    return [_described(details, store)]
        # Not fsspec's `glob`, which takes a listing that failed for an empty one.
        parent, _, stem = (folder if fixed == pattern else fixed).rpartition("/")
        listed = store.find(parent, prefix=stem, detail=True)
    if pattern in listed and not pattern.endswith("/"):  # Its name may hold brackets.
        return [_described(listed[pattern], store)]
    matches = re.compile(glob_translate(re.sub(r"\*{2,}(?=[^/*])|(?<=[^/*])\*{2,}", "*", pattern))).match
    hidden_is_asked = "/." in pattern[len(parent) :]
    return [
        _described(details, store)
        for key, details in listed.items()
        if details["type"] == "file"
        and not key.endswith("/")
        and (hidden_is_asked or "/." not in key[len(parent) :])
        and (is_log(key) if key.startswith(folder) else matches(key))
    ]


def _described(details: dict[str, Any], store: Any) -> StoredObject:
    tag = (details.get("ETag") or "").strip('"')  # Some servers list it bare, and send it quoted.
    etag, modified = f'"{tag}"' if tag else None, str(details.get("LastModified"))
    return StoredObject(details["name"], details["size"], etag, modified, store)
