"""What the checks make of intact and damaged replies."""

from collections.abc import Iterable, Sequence

from regress_pipeline.checks.evaluation import Judge, evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.eventloop import run_sync
from regress_pipeline.grouping import grouped
from regress_pipeline.model.reply import Side
from regress_pipeline.model.sample import Sample
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutations import Mutation


class Trial:
    def __init__(
        self,
        assignments: Sequence[Assignment],
        originals: Sequence[IntactReply],
        mutations: Sequence[Mutation],
        judges: Judge | None = None,
    ) -> None:
        """`judges` are given the intact reply as the other model's."""
        self.originals, self.mutations = originals, mutations
        self.ruled_worse: set[Mutation] = set()
        """Those that no check noticed, and a referee did."""
        self._checks = grouped((assignment.case.id, assignment) for assignment in assignments)
        self._samples = {mutation: sample for sample, mutation in enumerate(mutations, 1)}
        sides: list[Side] = ["candidate", "baseline"] if judges else ["candidate"]
        samples = [Sample(o.case, side, 0, side, o.reply) for o in originals for side in sides]
        samples += [
            Sample(m.original.case, "candidate", n, "candidate", m.damage.reply)
            for m, n in self._samples.items()
        ]
        self._statuses = {
            (sample.case.id, sample.number): [outcome.status for outcome in sample.outcomes]
            for sample in run_sync(evaluate(assignments, samples, judges))
            if sample.side == "candidate"
        }

    def intact(self, original: IntactReply) -> list[tuple[Assignment, str]]:
        """Each check on the case, and its status."""
        return self._results(original, 0)

    def damaged(self, mutation: Mutation) -> list[tuple[Assignment, str]]:
        return self._results(mutation.original, self._samples[mutation])

    def noticed_by(self, mutation: Mutation, *, advisory: bool = False) -> list[str]:
        """The rows that passed on the intact reply and fail on this one. The gate sees rows, not checks."""
        intact = self.intact(mutation.original)
        passed = _rows(intact, "passed") - _rows(intact, "failed", "errored")
        failed = _rows((r for r in self.damaged(mutation) if r[0].check.advisory == advisory), "failed")
        return sorted(passed & failed) + ["referee"] * (not advisory and mutation in self.ruled_worse)

    def failing(self, original: IntactReply) -> list[str]:
        """The gating rows that the intact reply does not pass."""
        return sorted(
            _rows((r for r in self.intact(original) if not r[0].check.advisory), "failed", "errored")
        )

    def _results(self, original: IntactReply, sample: int) -> list[tuple[Assignment, str]]:
        case = original.case.id
        return list(zip(self._checks[case], self._statuses[case, sample], strict=True))


def _rows(results: Iterable[tuple[Assignment, str]], *statuses: str) -> set[str]:
    return {assignment.check.row for assignment, status in results if status in statuses}
