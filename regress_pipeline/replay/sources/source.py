"""The one interface behind which every model stands, recorded or live."""

from abc import ABC, abstractmethod

from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply


class ReplySource(ABC):
    @abstractmethod
    async def reply(self, case: Case, sample: int) -> Reply:
        """One sample. A call that fails gives a Reply with `error`."""

    def samples_held(self, case: Case) -> int | None:
        """How many samples there are of a case, or None if any number can be asked for."""
        return None

    @abstractmethod
    def fingerprint(self) -> object:
        """A JSON value that changes whenever the replies to the same cases could."""

    def notes(self) -> list[str]:
        """What the report should say about these replies."""
        return []
