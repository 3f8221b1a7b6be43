"""The reply store: one small file for each call that was answered.

A file is written whole and never changed, so any number of runs and hosts can share the store.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field, ValidationError

from regress_pipeline.errors import RegressError
from regress_pipeline.replay.api import ApiResponse
from regress_pipeline.storage import small_files
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.locks import acquire, locked
from regress_pipeline.storage.versions import Versioned, read_stored, require_known

FORMAT = 1
_POLL_SECONDS = 0.05


class _Stored(Versioned):
    format: int = Field(le=FORMAT)
    round: ApiResponse
    listed: bool = False
    """The run that bought it lists the keys that it reads, and so does every later one."""


class _FirstSeen(Versioned):
    value: str


@asynccontextmanager
async def claimed(path: Path | str) -> AsyncIterator[None]:
    """Holds a lock between runs, and waits for it without holding up other calls."""
    while (lock := acquire(path, wait=False)) is None:
        await asyncio.sleep(_POLL_SECONDS)
    try:
        yield
    finally:
        lock.release()


class ReplyStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: set[str] = set()
        """Files that could not be read, and were treated as missing."""
        self.read: set[str] = set()
        """The keys of the replies that were found here, or put here."""

    def get(self, key: str) -> ApiResponse | None:
        path = self._path(key)
        if (data := small_files.read_small(path)) is None:
            return None
        self.read.add(key)
        with suppress(ValidationError):
            answer = _Stored.model_validate_json(data).round
            if not answer.model_fields_set.isdisjoint({"text", "carry"}):
                return answer
        with suppress(ValidationError):
            require_known(path, Versioned.model_validate_json(data).format, FORMAT)
        self.damaged.add(path)
        return None

    def unusable(self, key: str) -> RegressError:
        """For a file that was read, but whose `carry` is not what its API wrote."""
        return RegressError(f"{self._path(key)}: is damaged. Remove it, and that reply is bought again.")

    def put(self, key: str, answer: ApiResponse) -> None:
        text = _Stored(format=FORMAT, round=answer, listed=True).model_dump_json(exclude_unset=True)
        # Waiting for the disk would count as other calls' latency, and a reply that is lost is bought again.
        small_files.write_small(self._path(key), text)
        self.read.add(key)

    def listed(self, key: str) -> ApiResponse | None:
        """A reply, if the runs' lists of keys can tell who reads it. They cannot for one that is older."""
        with suppress(ValidationError):
            stored = _Stored.model_validate_json(small_files.read_small(self._path(key)) or b"")
            return stored.round if stored.listed else None
        return None

    def remove(self, key: str) -> None:
        small_files.remove(self._path(key))

    def bought_at(self, key: str) -> datetime | None:
        """By its run's start where that is a time, as copying a store may reset its files' dates."""
        if (answer := self.get(key)) is None:
            return None
        written = datetime.fromtimestamp(Path(self._path(key)).stat().st_mtime, UTC)
        with suppress(ValueError, TypeError):
            return min(written, datetime.fromisoformat(answer.bought_in or ""))
        return written

    def first_seen(self, key: str, value: str) -> str:
        """The value that this key was first asked about with, which stands in for one that nobody stored."""
        path = self.folder / "first_seen" / f"{key}.json"
        if (seen := read_stored(path, _FirstSeen, FORMAT)) is None:
            with locked(path.parent / "all.claim"):
                seen = read_stored(path, _FirstSeen, FORMAT) or _FirstSeen(format=FORMAT, value=value)
                write_text(path, seen.model_dump_json())
        return seen.value

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """The sole right to buy what has this key. Look in the store again once it is granted."""
        try:
            async with claimed(self._claim(key)):
                yield
        finally:
            self._clear(key)

    def sweep(self) -> None:
        """Clear the claims that a killed run left. They hold nobody up, but would pile up."""
        for path in (self.folder / "claims").glob("*"):
            self._clear(path.name)

    def _clear(self, key: str) -> None:
        # Removing a claim could let two runs hold it, which is harmless only once the reply is there.
        if small_files.exists(self._path(key)):
            small_files.remove(self._claim(key))

    def _claim(self, key: str) -> str:
        return f"{self.folder}/claims/{key}"

    def _path(self, key: str) -> str:
        return f"{self.folder}/replies/{key[:2]}/{key[2:]}.json"
