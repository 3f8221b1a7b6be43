"""Paces one model's calls. A 429 halves the calls in flight and makes all wait, and successes undo that."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from regress_pipeline.replay.api import TransientFailure

_REMEMBERED = 7


class Throttle:
    def __init__(
        self,
        most: int,
        wait_after: Callable[[TransientFailure, float], float],
        pause: Callable[[float], Awaitable[None]],
    ) -> None:
        """`wait_after` is given a 429, and how many came before it, less a half for each success."""
        self._most, self._wait_after, self._pause = most, wait_after, pause
        self._limit = float(most)
        self._active = self._halvings = 0
        self._in_a_row = 0.0
        self._resume_at = 0.0
        self._freed = asyncio.Event()
        self.limited_since: float | None = None
        """When the 429s began, if no call has been answered since."""

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        # Refused calls count against some vendors' quotas, so only one at a time tries its luck.
        while (wait := self._resume_at - time.monotonic()) > 0 or self._active >= int(self._limit):
            if wait > 0:
                await self._pause(wait)
            else:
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
                self._resume_at = time.monotonic() + self._wait_after(failure, self._in_a_row)
                self._in_a_row += 1
                self.limited_since = self.limited_since or time.monotonic()
            raise
        else:
            self._limit = min(self._most, self._limit + 1 / self._limit)
            # Back to quick tries at once, and the refusals alone could use up a small quota.
            self._in_a_row, self.limited_since = max(0, min(self._in_a_row, _REMEMBERED) - 0.5), None
        finally:
            self._active -= 1
            self._freed.set()
