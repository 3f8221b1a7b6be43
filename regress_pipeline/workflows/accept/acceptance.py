"""Taking a candidate's behaviour as expected. The new cases are checked before anything is written."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from regress_pipeline.checks.results import Checker, current_results
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.latest import compare_command, find_case, nearest_run
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.accepted import add_accepted, latest_accepted
from regress_pipeline.datasets.versions.golden_set import GoldenSet, load_golden, merged
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import differences
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.storage.tables import rows_with
from regress_pipeline.workflows.accept.acceptance_checks import (
    CaseRows,
    by_case,
    faults_of,
    loose_ends,
    obstacle_to,
)
from regress_pipeline.workflows.accept.expectations import expecting

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass
class Acceptance:
    base: str
    version: str | None = None
    """None if no case could be accepted."""
    changes: dict[str, list[str]] = field(default_factory=dict)
    """What each accepted case now expects."""
    refused: dict[str, str] = field(default_factory=dict)
    needless: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def accept_cases(project: Project, partition: Partition, ids: Sequence[str], reason: str) -> Acceptance:
    if not (reason := " ".join(reason.split())):
        raise RegressError("--reason is empty. Say why the new behaviour is right: reviewers will read it.")
    done = Acceptance(latest_accepted(project, partition.dataset))
    run = nearest_run(project, Partition(done.base, partition.model))
    if run.is_stale():
        raise RegressError(
            f"The project has changed since {partition.model} was compared, so its replies may be out of "
            f"date. Run {compare_command(Partition(done.base, partition.model))}, then accept."
        )
    golden = load_golden(project, done.base)
    asked = [find_case(golden.cases, case_id, done.base) for case_id in dict.fromkeys(ids)]
    live = current_results(project, run.partition, load_golden(project, run.partition.dataset)).outputs.live
    replies = rows_with(run.table("replies"), "route", {case.route for case in asked})
    before = Checker(project, golden, live, None)(replies)
    was = by_case(before)

    proposed, samples = _proposals(project, golden, asked, replies, was, done)
    if not proposed:
        return done
    try:
        check = Checker(project, replace(golden, cases=merged(golden.cases, proposed)), live, None)
    except RegressError as error:
        raise RegressError(f"Nothing was accepted, as the new version could not be run. {error}") from None
    after = check(rows_with(replies, "case_id", set(samples)))
    now, old, accepted = by_case(after), {case.id: case for case in asked}, []
    stamp = {"model": partition.model, "on": datetime.now(UTC).date().isoformat(), "reason": reason}
    for case in proposed:
        changes = [str(change) for change in differences(old[case.id].as_json(), case.as_json())]
        if obstacle := obstacle_to(was[case.id], now[case.id], samples[case.id], bool(changes)):
            done.refused[case.id] = obstacle
            continue
        done.changes[case.id] = changes
        done.warnings += loose_ends(case, now[case.id], samples[case.id], case.route in live["candidate"])
        accepted.append(Case.model_validate(case.as_json() | {"accepted": stamp}))
    if accepted:
        done.version = add_accepted(project, done.base, accepted, reason)
    return done


def _proposals(
    project: Project,
    golden: GoldenSet,
    asked: list[Case],
    replies: "pa.Table",
    was: dict[str, CaseRows],
    done: Acceptance,
) -> tuple[list[Case], dict[str, int]]:
    """The rewritten cases, and the sample that each is taken from. The others are noted in `done`."""
    assignments, answers = defaultdict(list), defaultdict[str, dict[int, Reply]](dict)
    for assignment in build_suite(project, golden).assignments:
        assignments[assignment.case.id].append(assignment)
    for row in rows_with(replies, "side", {"candidate"}).to_pylist():
        if row["error"] is None:
            answers[row["case_id"]][row["sample"]] = Reply.from_row(row)
    proposed, samples = [], {}
    for case in asked:
        faults = {number: faults_of(was[case.id], number) for number in sorted(answers[case.id])}
        counts = Counter(faults.values())
        if not faults:
            done.refused[case.id] = "the candidate gave no reply. Run `regress compare` again."
        elif not any(counts):
            done.needless[case.id] = "the candidate fails no check on it."
        elif not faults[sample := max(faults, key=lambda n: (counts[faults[n]], bool(faults[n])))]:
            done.refused[case.id] = (
                f"the candidate passes it in {counts[()]} of {len(faults)} samples, so it is flaky, "
                "and expecting the rarer reply would make it worse."
            )
        else:
            proposed.append(expecting(case, answers[case.id][sample], assignments[case.id]))
            samples[case.id] = sample
    return proposed, samples
