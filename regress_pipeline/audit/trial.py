"""What the checks make of intact and damaged replies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from regress_pipeline.audit.mutation import Mutation
from regress_pipeline.audit.specimens import Specimen
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.replay.reply import COLUMNS, Reply, Side
from regress_pipeline.storage.tables import build_table

if TYPE_CHECKING:
    import pyarrow as pa


class Trial:
    def __init__(
        self,
        run: Callable[["pa.Table"], "pa.Table"],
        assignments: Sequence[Assignment],
        specimens: Sequence[Specimen],
        mutations: Sequence[Mutation],
        *,
        with_rival: bool = False,
    ) -> None:
        """`run` evaluates `assignments`. `with_rival` gives a judge the intact reply as the other model's."""
        self.specimens, self.mutations = specimens, mutations
        self._checks: dict[str, list[Assignment]] = defaultdict(list)
        for assignment in assignments:
            self._checks[assignment.case.id].append(assignment)
        self._samples = {mutation: sample for sample, mutation in enumerate(mutations, 1)}
        sides: list[Side] = ["candidate", "baseline"] if with_rival else ["candidate"]
        rows = [_row(specimen, specimen.reply, side, 0) for specimen in specimens for side in sides]
        rows += [_row(m.specimen, m.damage.reply, "candidate", n) for m, n in self._samples.items()]
        self._statuses: dict[tuple[str, int], list[str]] = defaultdict(list)
        if assignments:
            results = run(build_table(rows, COLUMNS))  # A reply's rows come in the order of its checks.
            columns = (results[name].to_pylist() for name in ("case_id", "side", "sample", "status"))
            for case, side, sample, status in zip(*columns, strict=True):
                if side == "candidate":
                    self._statuses[case, sample].append(status)

    def intact(self, specimen: Specimen) -> list[tuple[Assignment, str]]:
        """Each check on the case, and its status."""
        return self._results(specimen, 0)

    def damaged(self, mutation: Mutation) -> list[tuple[Assignment, str]]:
        return self._results(mutation.specimen, self._samples[mutation])

    def noticed_by(self, mutation: Mutation, *, advisory: bool = False) -> list[str]:
        """The rows that passed on the intact reply and fail on this one. The gate sees rows, not checks."""
        intact = self.intact(mutation.specimen)
        passed = _rows(intact, "passed") - _rows(intact, "failed", "errored")
        failed = _rows((r for r in self.damaged(mutation) if r[0].check.advisory == advisory), "failed")
        return sorted(passed & failed)

    def failing(self, specimen: Specimen) -> list[str]:
        """The gating rows that the intact reply does not pass."""
        return sorted(
            _rows((r for r in self.intact(specimen) if not r[0].check.advisory), "failed", "errored")
        )

    def _results(self, specimen: Specimen, sample: int) -> list[tuple[Assignment, str]]:
        case = specimen.case.id
        return list(zip(self._checks[case], self._statuses[case, sample], strict=True))


def _rows(results: Iterable[tuple[Assignment, str]], *statuses: str) -> set[str]:
    return {assignment.check.row for assignment, status in results if status in statuses}


def _row(specimen: Specimen, reply: Reply, side: Side, sample: int) -> dict[str, Any]:
    place = {"case_id": specimen.case.id, "route": specimen.case.route, "side": side, "model": side}
    return place | {"sample": sample} | reply.as_row()
