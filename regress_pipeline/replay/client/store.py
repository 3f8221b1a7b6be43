"""The reply store: one small file for each call that was answered.

A file is written whole and never changed, so any number of runs and hosts can share the store.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from pydantic import ValidationError

from regress_pipeline.replay.api import ApiResponse
from regress_pipeline.storage import small_files
from regress_pipeline.storage.locks import acquire
from regress_pipeline.storage.versions import Versioned, require_known

FORMAT = 1
_POLL_SECONDS = 0.05


class _Stored(Versioned):
    round: ApiResponse


class ReplyStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: set[str] = set()
        """Keys whose files could not be read, and were treated as missing."""
        self.read: set[str] = set()
        """Keys whose files were found."""

    def get(self, key: str) -> ApiResponse | None:
        path = self._path(key)
        if (data := small_files.read_small(path)) is None:
            return None
        self.read.add(key)
        try:
            stored = _Stored.model_validate_json(data)
        except ValidationError:
            with suppress(ValidationError):
                require_known(path, Versioned.model_validate_json(data).format, FORMAT)
            self.damaged.add(key)
            return None
        require_known(path, stored.format, FORMAT)
        return stored.round

    def put(self, key: str, answer: ApiResponse) -> None:
        text = _Stored(format=FORMAT, round=answer).model_dump_json(exclude_unset=True)
        # Waiting for the disk would count as other calls' latency, and a reply that is lost is bought again.
        small_files.write_small(self._path(key), text)

    @asynccontextmanager
    async def claim(self, key: str) -> AsyncIterator[None]:
        """The sole right to buy this reply. Look in the store again once it is granted."""
        while (lock := acquire(self._claim(key), wait=False)) is None:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            lock.release()
            self._clear(key)

    def files(self) -> Iterator[tuple[str, Path]]:
        """Every reply's key and file."""
        return ((path.parent.name + path.stem, path) for path in self.folder.glob("replies/*/*.json"))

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
