"""What accepting a case would mend and what it would not, from its results before and after."""

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from regress_pipeline.errors import some
from regress_pipeline.gate.evidence import Pair, Row, read_rows
from regress_pipeline.model.case import Case

if TYPE_CHECKING:
    import pyarrow as pa

_OTHER_WAYS = "Fix the prompt, add a parser, pin the old model on the route, or change the check."

CaseRows = dict[str, tuple[Row, Pair]]
"""One case's results, by check."""


def faults_of(rows: CaseRows, sample: int) -> tuple[str, ...]:
    return tuple(_said(row, pair, sample) for row, pair in rows.values() if _fails(pair, sample))


def _fails(pair: Pair, sample: int) -> bool:
    return pair.candidate.get(sample) is False


def _said(row: Row, pair: Pair, sample: int) -> str:
    return f"{row.check} ({pair.reasons.get(('candidate', sample), 'failed')})"


def obstacle_to(was: CaseRows, now: CaseRows, sample: int, changed: bool) -> str | None:
    """Why accepting would leave the case a regression, or would mend nothing."""
    failing = {name: found for name, found in now.items() if _fails(found[1], sample)}
    blocking = [
        (row, pair)
        for name, (row, pair) in failing.items()
        if not row.advisory and (name not in was or was[name][1].passes("baseline"))
    ]
    mends = changed and any(_fails(pair, sample) and name not in failing for name, (_, pair) in was.items())
    if mends and not blocking:
        return None
    still = " and ".join(_said(row, pair, sample) for row, pair in blocking or failing.values())
    return f"it would still fail {still}, whatever the case expects. {_OTHER_WAYS}"


def loose_ends(case: Case, now: CaseRows, sample: int, live: bool) -> Iterator[str]:
    for row, pair in now.values():
        if row.advisory:
            continue
        if _fails(pair, sample):
            yield f"{case.id} still fails {_said(row, pair, sample)}, as the baseline did."
        elif pair.candidate.get(sample, True) is None:
            yield f"{case.id}: {row.check} has yet to judge the new expectation, and may still fail."
        elif failed := list(pair.candidate.values()).count(False):
            yield f"{case.id} is flaky: {failed} of {len(pair.candidate)} samples still fail {row.check}."
    if live and (bare := [call.name for call in case.expect.tools or [] if not call.has_result]):
        yield (
            f"{case.id} has no result for {some(bare)}, so its tool loop stops there. "
            "To test what follows, add a `result` to the call in the new file."
        )


def by_case(results: "pa.Table") -> dict[str, CaseRows]:
    found: dict[str, CaseRows] = defaultdict(dict)
    for row in read_rows(results):
        for case_id, pair in row.cases.items():
            found[case_id][row.check] = (row, pair)
    return found
