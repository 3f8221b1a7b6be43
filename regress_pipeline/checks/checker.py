"""A suite, ready to run over any table of replies."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from regress_pipeline.checks.completed import with_completed
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.suite import Suite

if TYPE_CHECKING:
    import pyarrow as pa


class Checker:
    def __init__(self, suite: Suite, live_routes: Collection[str], judges: Judges) -> None:
        """Live routes also get the built-in check `completed`."""
        self.judges = judges
        self.judged = list(judged_only(suite.assignments))
        self.assignments = with_completed(suite.assignments, live_routes)

    async def __call__(self, replies: "pa.Table") -> "pa.Table":
        cases = set(replies["case_id"].to_pylist())
        return await evaluate([a for a in self.assignments if a.case.id in cases], replies, self.judges)
