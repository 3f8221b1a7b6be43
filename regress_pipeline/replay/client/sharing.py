"""The limits that hold across workers. They share a file system, and nothing else."""

import asyncio
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from regress_pipeline.model.spend import FORMAT, Spend
from regress_pipeline.storage.locks import Lock, acquire
from regress_pipeline.storage.small_files import exists, write_small
from regress_pipeline.storage.versions import read_stored

_POLL_SECONDS = 0.05


class Ledger:
    """What one run has spent. Each step keeps a file of its own, so that none waits to write."""

    def __init__(self, folder: Path) -> None:
        self._own = folder / f"{uuid.uuid4().hex}.json"

    def enter(self, spend: Spend) -> None:
        write_small(str(self._own), spend.model_dump_json())

    def note_failed(self, key: str) -> None:
        """A call that no step of the run may make again."""
        write_small(f"{self._own.parent}/{key}.failed", "")

    def has_failed(self, key: str) -> bool:
        return exists(f"{self._own.parent}/{key}.failed")

    def of_others(self) -> Spend:
        others = (path for path in self._own.parent.glob("*.json") if path != self._own)
        return sum(filter(None, (read_stored(path, Spend, FORMAT) for path in others)), Spend())


class Slots:
    """A model's `concurrency`, as that many locks. A killed worker's locks die with it."""

    def __init__(self, folder: Path, most: int) -> None:
        self._folder, self._untaken = folder, list(range(most))
        self._searching, self._freed = asyncio.Lock(), asyncio.Event()

    @asynccontextmanager
    async def one(self) -> AsyncIterator[None]:
        async with self._searching:
            while (found := self._search()) is None:
                self._freed.clear()
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._freed.wait(), _POLL_SECONDS)
        number, lock = found
        try:
            yield
        finally:
            lock.release()
            self._untaken.insert(0, number)
            self._freed.set()

    def _search(self) -> tuple[int, Lock] | None:
        for number in self._untaken:
            if lock := acquire(self._folder / str(number), wait=False):
                self._untaken.remove(number)
                return number, lock
        return None
