"""Reasons why a run cannot be trusted. Any one of them makes the verdict `error`."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from regress_pipeline.errors import plural, some
from regress_pipeline.gate.evidence import Row
from regress_pipeline.model.diff import COMPLETED

_MOST_CAUSES = 5


def missing_replies(replies: Sequence[dict[str, Any]]) -> Iterator[str]:
    causes = defaultdict(list)
    for reply in replies:
        if reply["error"] is not None:
            causes[reply["error"]].append(reply)
    commonest = sorted(causes.items(), key=lambda item: -len(item[1]))
    for cause, failed in commonest[:_MOST_CAUSES]:
        models, ids = (sorted({reply[key] for reply in failed}) for key in ("model", "case_id"))
        yield f"{' and '.join(models)} gave no reply to {plural(len(ids), 'case')} ({some(ids, 3)}): {cause}"
    if left_out := len(commonest[_MOST_CAUSES:]):
        yield f"Replies are missing for {plural(left_out, 'more cause')}: see the `error` column."


def broken_checks(row: Row, unanswered: set[str]) -> Iterator[str]:
    """Errors of the check itself, on cases that both models did answer."""
    broken = {case: pair for case, pair in row.errored.items() if case not in unanswered}
    if broken:
        pair = next(iter(broken.values()))
        cause = next(
            (why for (side, n), why in pair.reasons.items() if pair.of(side)[n] is None), "no verdict"
        )
        yield (
            f"Check {row.check} on {row.route} could not run on "
            f"{plural(len(broken), 'case')} ({some(list(broken))}): {cause}"
        )


def hopeless_routes(rows: Sequence[Row], accepted: Collection[str]) -> Iterator[str]:
    """`completed` is no check of the user's, and counts only where it is all that could be scored."""
    outcomes: dict[tuple[str, bool], set[bool | None]] = defaultdict(set)
    for row in rows:
        if not row.advisory:
            pairs = {pair for case, pair in row.cases.items() if case not in accepted}
            passed = (passed for pair in pairs for passed in pair.baseline.values())
            outcomes[row.route, row.check == COMPLETED].update(passed)
    for route in sorted({route for route, _ in outcomes}):
        if (outcomes[route, False] or outcomes[route, True]) == {False}:
            yield (
                f"The baseline fails every check on every case of route {route!r}, so no candidate could "
                "do worse. Mend the route's checks, or its prompt."
            )
