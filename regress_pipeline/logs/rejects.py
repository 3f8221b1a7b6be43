"""Log lines that could not be used: counted by cause, located, and never quoted."""

from collections import Counter
from collections.abc import Mapping

from pydantic import BaseModel, ValidationError

from regress_pipeline.errors import LogSettingsError, plural

_PLACES_KEPT = 5


class UnusableError(Exception):
    """Why a row is no turn. The cause is one of a few fixed phrases, with nothing of the row in it."""


def invalid_field(error: ValidationError, paths: Mapping[str, str]) -> UnusableError:
    """Names the first field at fault as the log does: `paths` says where each field was read from."""
    first = error.errors()[0]
    field = str(first["loc"][0])
    missing = first["type"] == "missing" and len(first["loc"]) == 1
    return UnusableError(f"`{paths.get(field, field)}` is {'missing' if missing else 'malformed'}")


class Reject(BaseModel):
    cause: str
    count: int
    places: list[str]
    """The first few, as file:line."""

    def __str__(self) -> str:
        more = self.count - len(self.places)
        places = ", ".join(self.places) + (f" and {more:,} more" if more else "")
        return f"{plural(self.count, 'log line')} rejected: {self.cause} ({places})."


class Rejects:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._places: dict[str, list[str]] = {}

    def add(self, cause: str, file: str, line: int) -> None:
        self._counts[cause] += 1
        if self._counts[cause] <= _PLACES_KEPT:
            self._places.setdefault(cause, []).append(f"{file}:{line}")

    def by_cause(self) -> list[Reject]:
        """The main cause first."""
        return [
            Reject(cause=cause, count=count, places=self._places[cause])
            for cause, count in self._counts.most_common()
        ]

    def require_enough(self, turns: int, max_share: float) -> None:
        """A sample of what happened to parse would not stand for production."""
        rejected = self._counts.total()
        if turns and rejected / (turns + rejected) <= max_share:
            return
        problem = (
            f"{rejected:,} of {turns + rejected:,} log lines cannot be used, "
            f"which is more than the {max_share * 100:g}% that `logs.max_rejected` allows."
            if turns
            else "The logs hold no usable turn."
        )
        cause = f"Main cause: {self.by_cause()[0]}" if rejected else "The files are empty."
        raise LogSettingsError(
            f"{problem} {cause} In our own format, each line is a JSON object in UTF-8, ended by a "
            "line feed, with `request_id`, "
            "`input` and `output`. Mend the logs, set `logs.format`, or point `logs.paths` at others."
        )
