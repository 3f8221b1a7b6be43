"""Which generation of a request's replies a comparison reads.

`--refresh` buys the next one, and moves to it only once it is complete. A refresh that breaks
therefore loses nothing, and the next one carries on where it stopped.
"""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.formats import jsontext
from regress_pipeline.model.sample import DRIFT
from regress_pipeline.replay.api import Body
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.locks import locked
from regress_pipeline.storage.versions import read_stored

FORMAT = 1
_FIRST = "0"
_DRIFT_RESUMES_FOR = timedelta(hours=6)
"""Older replies of a scheduled refresh that broke no longer say how the model answers today."""
_SAMPLES_DATED = 8
"""A refresh that broke may lack a request's first sample, and have a later one."""


class _Stored(BaseModel, defer_build=True):
    format: int = FORMAT
    requests: dict[str, int]


class Generations:
    """Those of one model at one endpoint. A `purpose` other than comparing, such as noise, has its own."""

    def __init__(
        self, client: CachedClient, model: str, purpose: str, promoted: Mapping[str, str], *, refresh: bool
    ) -> None:
        """Counting starts anew from a generation that was `promoted`, in every clone of the project.

        Otherwise a store's older replies to the same request would be set against the newer record.
        """
        files = [client.store.folder / "generations" / f"{purpose}{key}.json" for key in client.keys(model)]
        self._client, self._path = client, files[0]
        self._purpose, self._refresh, self._promoted = purpose, refresh, promoted
        self._next: dict[str, int] = {}
        self.current, self._older = _read(self._path), _read(files[-1])
        self._oldest = datetime.now(UTC) - _DRIFT_RESUMES_FOR if purpose == DRIFT else None

    def of(self, body: Body) -> tuple[list[str], str]:
        """A request's keys, and its generation. It goes on from where its older keys stood."""
        keys = self._client.keys(body)
        start = next(filter(None, map(self._promoted.get, keys)), _FIRST)
        since = "" if start == _FIRST else f"-{jsontext.digest(start)[:8]}"
        request, inherited = keys[0] + since, [self._older.get(key + since, 0) for key in keys[1:]]
        number = self.current.get(request, max(inherited, default=0))
        if self._refresh:
            if self._next.get(request, 0) <= number:
                fresh = (n for n in count(number + 1) if self._can_resume(body, f"{self._purpose}{n}{since}"))
                self._next[request] = next(fresh)
            number = self._next[request]
        return keys, f"{self._purpose}{number}{since}" if self._purpose or number else start

    def _can_resume(self, body: Body, generation: str) -> bool:
        """A refresh carries on one that broke, unless that is too old or of an app that changes unseen."""
        client = self._client
        held = {n: answer for n in range(_SAMPLES_DATED) if (answer := client.stored(body, n, generation))}
        if client.entry.changes_unseen:
            return all(answer.bought_in == client.budget.run for answer in held.values())
        times = (client.store.bought_at(client.key(body, n, generation)) for n in held)
        return self._oldest is None or all(time >= self._oldest for time in times if time)

    def adopt(self) -> None:
        if self._next:
            with locked(self._path.with_suffix(".claim")):
                stored = _read(self._path)
                self.current = stored | {key: max(n, stored.get(key, 0)) for key, n in self._next.items()}
                write_text(self._path, _Stored(requests=self.current).model_dump_json())


def _read(path: Path) -> dict[str, int]:
    stored = read_stored(path, _Stored, FORMAT)
    return stored.requests if stored else {}
