"""Which generation of a request's replies a comparison reads.

`--refresh` buys the next one, and moves to it only once it is complete. A refresh that breaks
therefore loses nothing, and the next one carries on where it stopped.
"""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.formats import jsontext
from regress_pipeline.model.sample import DRIFT
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.locks import locked
from regress_pipeline.storage.versions import read_stored

FORMAT = 1
_FIRST = "0"
_DRIFT_RESUMES_FOR = timedelta(hours=6)
"""Older replies of a scheduled refresh that broke no longer say how the model answers today."""


class _Stored(BaseModel, defer_build=True):
    format: int = FORMAT
    requests: dict[str, int]


class Generations:
    """Those of one model at one endpoint. A `purpose` other than comparing, such as noise, has its own."""

    def __init__(
        self, store: Path, model_key: str, purpose: str, promoted: Mapping[str, str], *, refresh: bool
    ) -> None:
        """Counting starts anew from a generation that was `promoted`, in every clone of the project.

        Otherwise a store's older replies to the same request would be set against the newer record.
        """
        self._path = store / "generations" / f"{purpose}{model_key}.json"
        self._purpose, self._refresh, self._promoted = purpose, refresh, promoted
        self._next: dict[str, int] = {}
        self.current = _read(self._path)
        self.oldest = datetime.now(UTC) - _DRIFT_RESUMES_FOR if purpose == DRIFT else None

    def of(self, keys: Sequence[str], is_too_old: Callable[[str], bool]) -> str:
        """That of the request with these keys. A refresh skips generations that are too old."""
        request = keys[0]
        start = next(filter(None, map(self._promoted.get, keys)), _FIRST)
        since = "" if start == _FIRST else f"-{jsontext.digest(start)[:8]}"
        number = self._number(keys, since)
        if self._refresh:
            if self._next.get(request + since, 0) <= number:
                fresh = (n for n in count(number + 1) if not is_too_old(f"{self._purpose}{n}{since}"))
                self._next[request + since] = next(fresh)
            number = self._next[request + since]
        return f"{self._purpose}{number}{since}" if self._purpose or number else start

    def _number(self, keys: Sequence[str], since: str) -> int:
        return self.current.get(keys[0] + since, 0)

    def adopt(self) -> None:
        if self._next:
            with locked(self._path.with_suffix(".claim")):
                stored = _read(self._path)
                self.current = stored | {key: max(n, stored.get(key, 0)) for key, n in self._next.items()}
                write_text(self._path, _Stored(requests=self.current).model_dump_json())


def _read(path: Path) -> dict[str, int]:
    stored = read_stored(path, _Stored, FORMAT)
    return stored.requests if stored else {}
