"""The one interface behind which every model stands, recorded or live."""

from abc import ABC, abstractmethod

from regress_pipeline.golden.case import Case
from regress_pipeline.replay.reply import Reply


class Provider(ABC):
    @abstractmethod
    async def reply(self, case: Case, sample: int) -> Reply:
        """One sample. A failure of this one call is a Reply with `error`; one that dooms all is raised."""

    def samples_held(self, case: Case) -> int | None:
        """How many samples there are of a case, or None if any number can be asked for."""
        return None

    def notes(self) -> list[str]:
        """What the report should say about these replies."""
        return []
