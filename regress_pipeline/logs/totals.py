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

    @property
    def filter_note(self) -> str:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in self.filtered.items())
        return f"`logs.filter` left out {plural(sum(self.filtered.values()), 'turn')}: {causes}."

    @property
    def notes(self) -> list[str]:
        notes = [*map(str, self.rejects), *(f"No log file matched {pattern}." for pattern in self.unmatched)]
        return [*notes, self.filter_note] if self.filtered else notes
