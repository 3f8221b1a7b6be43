"""What reading the logs found."""

from pydantic import BaseModel

from regress_pipeline.logs.rejects import Reject


class LogTotals(BaseModel):
    files: int
    routes: dict[str, int]
    """Usable turns on each route."""
    rejects: list[Reject]
    unmatched: list[str]

    @property
    def notes(self) -> list[str]:
        return [*map(str, self.rejects), *(f"No log file matched {pattern}." for pattern in self.unmatched)]
