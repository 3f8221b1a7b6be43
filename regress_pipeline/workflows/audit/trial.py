"""What the checks make of intact and damaged replies."""

from collections.abc import Sequence
from itertools import chain

from msgspec import Struct

from regress_pipeline.checks.evaluation import Judge, evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.eventloop import run_sync
from regress_pipeline.grouping import grouped
from regress_pipeline.model.reply import Side
from regress_pipeline.model.sample import Draw, Sample
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutations import Mutation

Results = list[tuple[Assignment, str]]
"""Checks on replies, each with its status."""


class Trial(Struct):
    mutation: Mutation
    intact: Results
    damaged: Results
    ruled_worse: bool = False
    """No check noticed it, and a referee did."""

    def noticed_by(self, *, advisory: bool = False) -> list[str]:
        """The rows that passed on the intact reply and fail on this one. The gate sees rows, not checks."""
        passed = _rows(self.intact, advisory, "passed") - _rows(self.intact, advisory, "failed", "errored")
        failed = _rows(self.damaged, advisory, "failed")
        return sorted(passed & failed) + ["referee"] * (self.ruled_worse and not advisory)

    @property
    def failing(self) -> list[str]:
        """The gating rows that the intact reply does not pass."""
        return sorted(_rows(self.intact, False, "failed", "errored"))


def _rows(results: Results, advisory: bool, *statuses: str) -> set[str]:
    return {a.check.row for a, status in results if status in statuses and a.check.advisory == advisory}


def try_out(
    assignments: Sequence[Assignment],
    originals: Sequence[IntactReply],
    mutations: Sequence[Mutation],
    judges: Judge | None = None,
) -> tuple[Results, list[Trial]]:
    """The results of all the intact replies, and the trials. To `judges`, the intact one is the other's."""
    damaged = [
        Sample(m.original.case, "candidate", n, "", m.damage.reply) for n, m in enumerate(mutations, 1)
    ]
    sides: list[Side] = ["candidate", "baseline"] if judges else ["candidate"]
    samples = damaged + [
        Sample(original.case, side, 0, "", original.reply) for original in originals for side in sides
    ]
    checks = grouped((assignment.case.id, assignment) for assignment in assignments)
    results: dict[Draw, Results] = {
        sample.draw: list(zip(checks[sample.case.id], [o.status for o in sample.outcomes], strict=True))
        for sample in run_sync(evaluate(assignments, samples, judges))
    }
    intact = {original.case.id: results[original.case.id, "candidate", 0] for original in originals}
    trials = [Trial(m, intact[s.case.id], results[s.draw]) for m, s in zip(mutations, damaged, strict=True)]
    return list(chain(*intact.values())), trials
