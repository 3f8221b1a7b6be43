"""What a check is: its keys in regress.yaml, the cases it applies to, and how it judges a reply."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from pydantic import Field

from regress_pipeline.config.policy import CheckGate
from regress_pipeline.config.section import Section
from regress_pipeline.golden.case import Case
from regress_pipeline.replay.reply import Reply


class Check(Section):
    type_name: ClassVar[str]
    reads_final_text: ClassVar[bool] = True
    """If so, it is unscored where a tool loop stopped before the model could write that text."""

    type: str
    name: str | None = Field(default=None, min_length=1)
    advisory: bool = False
    gate: CheckGate = CheckGate()

    @property
    def row(self) -> str:
        return self.name or self.type

    def applies(self, case: Case) -> bool:
        return True

    def doubts(self, cases: Sequence[Case]) -> Iterator[str]:
        """Signs that the check cannot fail on these cases, such as a name that none of them has."""
        return iter(())


class SqlCheck(Check):
    """A check that is a query over `subjects` (see subjects.sql), giving `subject`, `passed` and `reason`."""

    sql: ClassVar[str]


class PythonCheck(Check):
    """A check that SQL cannot do exactly. DuckDB calls it as a function."""

    def failure(self, case: Case, reply: Reply) -> str | None:
        """Why the reply fails, or None if it passes. Raising makes the check errored, not failed."""
        raise NotImplementedError
