"""A bound on calls in flight that halves when the vendor says 429, and grows back with each success."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from regress_pipeline.replay.api import TransientFailure


class Throttle:
    def __init__(self, most: int) -> None:
        self._most = most
        self._limit = float(most)
        self._active = 0
        self._halvings = 0
        self._freed = asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        while self._active >= int(self._limit):
            self._freed.clear()
            await self._freed.wait()
        self._active += 1
        halvings = self._halvings
        try:
            yield
        except TransientFailure as failure:
            # Calls that were already in flight at the last halving tell us nothing new.
            if failure.rate_limited and halvings == self._halvings:
                self._limit, self._halvings = max(1, self._limit / 2), halvings + 1
            raise
        else:
            self._limit = min(self._most, self._limit + 1 / self._limit)
        finally:
            self._active -= 1
            self._freed.set()
