"""A suite, ready to run over any table of replies."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from regress_pipeline.checks.changes import with_changes
from regress_pipeline.checks.completed import with_completed
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.referee import Referee
from regress_pipeline.checks.preferences import Preferences, is_preference
from regress_pipeline.checks.suite import Suite
from regress_pipeline.storage.tables import stacked

if TYPE_CHECKING:
    import pyarrow as pa


class Checker:
    def __init__(
        self,
        suite: Suite,
        live_routes: Collection[str],
        judges: Judges,
        referee: Referee | None = None,
        preferences: Preferences | None = None,
    ) -> None:
        """Live routes also get the built-in check `completed`, and so do others that have an empty reply."""
        self.judges, self.referee, self._live_routes = judges, referee, live_routes
        self._preferences = preferences
        self.judged = list(judged_only(suite.assignments))
        self.assignments = with_completed(suite.assignments, live_routes)

    async def __call__(self, replies: "pa.Table") -> "pa.Table":
        cases = set(replies["case_id"].to_pylist())
        own = [assignment for assignment in self.assignments if assignment.case.id in cases]
        if others := _routes_with_an_empty_reply(replies).difference(self._live_routes):
            own = with_completed(own, others)
        pairwise = list(filter(is_preference, own)) if self._preferences else []
        own = [a for a in own if not is_preference(a)] if pairwise else own
        results = await evaluate(own, replies, self.judges)
        if self.referee:
            results = await with_changes(results, replies, {a.case.id: a.case for a in own}, self.referee)
        if self._preferences and pairwise and 0 in replies["sample"].to_pylist():
            results = stacked([results, await self._preferences(pairwise, replies)])
        return results


def _routes_with_an_empty_reply(replies: "pa.Table") -> set[str]:
    columns = (replies[name].to_pylist() for name in ("route", "output", "tool_calls", "error"))
    return {
        route
        for route, text, calls, error in zip(*columns, strict=True)
        if not (text.strip() or calls != "[]" or error)
    }
