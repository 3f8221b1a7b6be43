"""What reading the logs found."""

from pydantic import BaseModel

from regress_pipeline.errors import plural
from regress_pipeline.logs.rejects import Reject


class LogTotals(BaseModel):
    files: int
    routes: dict[str, int]
    """Usable turns on each route."""
    rejects: list[Reject]
    unmatched: list[str]
    filtered: dict[str, int] = {}
    """Usable turns that `logs.filter` left out, by cause. They are not in `routes`."""
    passed_over: dict[str, int] = {}
    """Sound rows that are no chat calls, by cause."""
    unreadable_times: int = 0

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
        if self.passed_over:
            notes.append(self.passed_over_note)
        if self.unreadable_times:
            notes.append(
                f"{plural(self.unreadable_times, 'turn')} kept with a time that is ambiguous or unreadable. "
                "To filter by time, write it as 2026-01-31 09:30."
            )
        return [*notes, self.filter_note] if self.filtered else notes
