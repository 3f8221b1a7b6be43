"""What reading the logs found. Lines that could not be used are counted and located, and never quoted."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from regress_pipeline.errors import LogSettingsError, RegressError, plural

FAILED = "the model call failed"
BLOCKED = "the vendor's filter stopped the reply"
CUT_SHORT = "the reply was cut short at its token limit"
NO_RECORD = "it holds no record of a turn"
HAS_ATTACHMENTS = (
    "the conversation holds an image, audio or a file, which cannot be scrubbed. To keep images and PDFs, "
    "use `regress init --attachments`, or set `logs.attachments`"
)
ATTACHED_ELSEWHERE = "a reply, or a tool's result within the turn, holds an image or a file"
_NO_FAULT_OF_THE_LOG = (FAILED, BLOCKED, CUT_SHORT, NO_RECORD, HAS_ATTACHMENTS, ATTACHED_ELSEWHERE)
"""These are counted, but not towards `logs.max_rejected`: an outage is no reason to refuse a log."""

_PLACES_KEPT = 5


class UnusableError(Exception):
    """Why a row is no turn. The cause is one of a few fixed phrases, with nothing of the row in it."""


class Reject(BaseModel, defer_build=True):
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
        self.malformed: Counter[str] = Counter()
        """By optional field, the turns that were kept without it."""
        self.passed_over: Counter[str] = Counter()
        """By cause, the sound rows that are no chat calls. They are no part of the rejected share."""

    def add(self, cause: str, file: str, line: int) -> None:
        self._counts[cause] += 1
        if self._counts[cause] <= _PLACES_KEPT:
            self._places.setdefault(cause, []).append(f"{file}:{line}")

    @contextmanager
    def counting(self, file: str, line: int) -> Iterator[None]:
        """Counts the line, and goes on, if the block finds it unusable."""
        try:
            yield
        except UnusableError as cause:
            self.add(str(cause), file, line)

    @property
    def faults(self) -> int:
        """The rejected lines for which the log is to blame."""
        return self._counts.total() - sum(self._counts[cause] for cause in _NO_FAULT_OF_THE_LOG)

    def by_cause(self) -> list[Reject]:
        """The rejected lines by cause, the main one first."""
        return [
            Reject(cause=cause, count=count, places=self._places[cause])
            for cause, count in self._counts.most_common()
        ]

    def require_enough(self, turns: int, max_share: float) -> None:
        """Refuses logs with too many rejects: what happened to parse would not stand for production."""
        rejected = self.faults
        if turns and rejected / (turns + rejected) <= max_share:
            return
        problem = (
            f"{rejected:,} of {turns + rejected:,} log lines cannot be used, "
            f"which is more than the {max_share * 100:g}% that `logs.max_rejected` allows."
            if turns
            else "The logs hold no usable turn."
        )
        causes = sorted(self.by_cause(), key=lambda reject: reject.cause in _NO_FAULT_OF_THE_LOG)
        cause = f"Main cause: {causes[0]}" if causes else "They are empty."
        if causes and causes[0].cause == HAS_ATTACHMENTS:
            raise RegressError(f"{problem} {cause}")
        raise LogSettingsError(
            f"{problem} {cause} In our own format, each line is a JSON object with `request_id`, "
            "`input` and `output`. Mend the logs, set `logs.format`, or point `logs.paths` at others."
        )


class LogTotals(BaseModel, defer_build=True):
    files: int
    routes: dict[str, int]
    """Usable turns on each route."""
    rejects: list[Reject]
    unmatched: list[str]
    unread: list[str] = []
    """The files that had rejected lines and no usable one."""
    filtered: dict[str, int] = {}
    """Usable turns that `logs.filter` left out, by cause. They are not in `routes`."""
    passed_over: dict[str, int] = {}
    """Sound rows that are no chat calls, by cause."""
    unreadable_times: int = 0
    days: float | None = None
    """From the first of the turns in `routes` to the last, if all have a time and that is a day or more."""
    malformed: dict[str, int] = {}
    """By optional field, the turns that were kept without it."""

    @property
    def filter_note(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.filtered.items())
        return f"`logs.filter` left out {plural(sum(self.filtered.values()), 'turn')}: {causes}."

    @property
    def passed_over_note(self) -> str:
        causes = ", ".join(f"{cause} ({count:,})" for cause, count in self.passed_over.items())
        return f"{plural(sum(self.passed_over.values()), 'log record')} passed over: {causes}."

    @property
    def notes(self) -> list[str]:
        notes = [*map(str, self.rejects), *(f"No log file matched {pattern}." for pattern in self.unmatched)]
        notes += [
            f"{plural(n, 'turn')} kept without a malformed `{field}`." for field, n in self.malformed.items()
        ]
        if self.passed_over:
            notes.append(self.passed_over_note)
        if self.unreadable_times:
            notes.append(
                f"{plural(self.unreadable_times, 'turn')} kept with a time that is ambiguous or unreadable. "
                "To filter by time, write it as 2026-01-31 09:30."
            )
        return [*notes, self.filter_note] if self.filtered else notes
