"""`regress accept`: takes a candidate's behaviour as expected, in a new dataset version.

The rewritten cases are checked before anything is written.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.checks.suite import Assignment, build_suite
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.latest import compare_command, find_case, nearest_run
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.accepted import add_accepted, latest_accepted
from regress_pipeline.datasets.versions.golden_set import as_accepted, load_golden, merged
from regress_pipeline.errors import RegressError, some
from regress_pipeline.eventloop import run_sync
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.formats.paths import ABSENT, at_path
from regress_pipeline.gate.evidence import Pair, Row, read_rows
from regress_pipeline.grouping import grouped
from regress_pipeline.model.calls import CallMatcher
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.templates import is_template
from regress_pipeline.model.transcript import Stop
from regress_pipeline.privacy.screen import screen_of
from regress_pipeline.report.decisions import real_reason

_OTHER_WAYS = "Fix the prompt, add a parser, pin the old model on the route, or change the check."
_PERSONAL = (
    "the reply holds personal data that the case lacks, and the new version is to be committed. Rule on it "
    "with `regress review`, which keeps only a hash, or list a harmless value under `pii.allow`."
)

CaseRows = dict[str, tuple[Row, Pair]]
"""One case's results, by check."""


class Acceptance(Struct):
    base: str
    version: str | None = None
    """None if no case could be accepted."""
    changes: dict[str, list[str]] = {}
    """What each accepted case now expects."""
    refused: dict[str, str] = {}
    already_passing: dict[str, str] = {}
    warnings: list[str] = []


def accept_cases(project: Project, partition: Partition, ids: Sequence[str], reason: str) -> Acceptance:
    if not (reason := real_reason(reason)):
        raise RegressError("--reason is empty. Say why the new behaviour is right: reviewers will read it.")
    done = Acceptance(latest_accepted(project, partition.dataset))
    run = nearest_run(project, Partition(done.base, partition.model))
    if run.is_stale():
        raise RegressError(
            f"The project has changed since {partition.model} was compared, so its replies may be out of "
            f"date. Run {compare_command(Partition(done.base, partition.model))}, then accept."
        )
    golden = load_golden(project, done.base)
    by_id = {case.id: case for case in golden.cases}
    asked = [find_case(by_id, case_id, done.base) for case_id in dict.fromkeys(ids)]
    inputs = Inputs(project.root, run.partition.dataset, partition.model)
    sampler, routes = Run(inputs).sampler(partition.model, buys=False), {case.route for case in asked}
    replies = run.samples(case for case in golden.cases if case.route in routes)
    assignments = build_suite(project, golden).assignments
    was = _by_case(run_sync(sampler.check(replies, assignments)))

    proposed, samples = _proposals(project, assignments, asked, replies, was, done)
    if not proposed:
        return done
    try:
        suite = build_suite(project, replace(golden, cases=merged(golden.cases, proposed)))
    except RegressError as error:
        raise RegressError(f"Nothing was accepted, as the new version could not be run. {error}") from None
    after = run_sync(sampler.check(_as_replayed(replies, proposed, samples), suite.assignments))
    now, old, accepted = _by_case(after), {case.id: case for case in asked}, []
    screen = screen_of(project, asked)
    stamp = {"model": partition.model, "on": datetime.now(UTC).date().isoformat(), "reason": screen(reason)}
    for case in proposed:
        changes = [str(change) for change in differences(old[case.id].as_json(), case.as_json())]
        if refusal := _refusal(was[case.id], now[case.id], samples[case.id], bool(changes)):
            done.refused[case.id] = refusal
            continue
        stamped = Case.model_validate(case.as_json() | {"accepted": stamp})
        if as_accepted(project, screen(stamped), old[case.id]) != stamped:
            done.refused[case.id] = _PERSONAL
            continue
        done.changes[case.id] = screen((changes, case, old[case.id]))[0]
        done.warnings += _warnings(
            case, now[case.id], samples[case.id], case.route in sampler.sources.sides.live["candidate"]
        )
        accepted.append(screen(stamped))
    if accepted:
        done.version = add_accepted(project, done.base, accepted, reason)
    done.refused, done.warnings, _ = screen((done.refused, done.warnings, [(s.case, s.reply) for s in after]))
    return done


def _as_replayed(replies: Sequence[Sample], cases: Sequence[Case], taken: dict[str, int]) -> list[Sample]:
    """A loop that stopped at a changed call will stop there for want of a result, once that is expected."""
    by_id, samples = {case.id: case for case in cases}, []
    for sample in (sample for sample in replies if sample.case.id in by_id):
        reply = sample.reply
        if (sample.side, sample.number) == ("candidate", taken[sample.case.id]) and reply.transcript.stopped:
            last = max((call.round or 0 for call in reply.tool_calls), default=0)
            reply = reply.with_stop(Stop("no-result", reply.transcript.stopped, last + 1))
        samples.append(Sample(by_id[sample.case.id], sample.side, sample.number, sample.model, reply))
    return samples


def _proposals(
    project: Project,
    assignments: Sequence[Assignment],
    asked: list[Case],
    replies: Sequence[Sample],
    was: dict[str, CaseRows],
    done: Acceptance,
) -> tuple[list[Case], dict[str, int]]:
    """The rewritten cases, and the sample that each is taken from. The others are noted in `done`."""
    assigned = grouped((each.case.id, each) for each in assignments)
    answers = defaultdict[str, dict[int, Reply]](dict)
    for held in replies:
        if held.side == "candidate" and held.reply.error is None:
            answers[held.case.id][held.number] = held.reply
    proposed, samples = [], {}
    for case in asked:
        failures = {n: tuple(_failures(was[case.id], n).values()) for n in sorted(answers[case.id])}
        counts = Counter(failures.values())
        if not failures:
            done.refused[case.id] = "the candidate gave no reply. Run `regress compare` again."
        elif not any(counts):
            done.already_passing[case.id] = "the candidate fails no check on it."
        elif not failures[sample := max(failures, key=lambda n: (counts[failures[n]], bool(failures[n])))]:
            done.refused[case.id] = (
                f"the candidate passes it in {counts[()]} of {len(failures)} samples, so it is flaky, "
                "and expecting the rarer reply would make it worse."
            )
        else:
            matcher = CallMatcher.of(case, project.config.route(case.route))
            proposed.append(_expecting(case, answers[case.id][sample], assigned[case.id], matcher))
            samples[case.id] = sample
    return proposed, samples


def _expecting(case: Case, reply: Reply, assignments: Sequence[Assignment], matcher: CallMatcher) -> Case:
    """The case, expecting what the reply did. Only expectations that it has already are replaced."""
    record = case.as_json()
    expect = dict(record.get("expect", {}))
    if case.expect.tools is not None and all(isinstance(call.args, dict) for call in reply.tool_calls):
        expect["tools"] = _calls(reply.tool_calls, case.expect.tools, matcher)
    parser = next((a.parser for a in assignments if a.parser), None)
    text, fault = parser(reply) if parser else (reply.output, None)
    if reply.transcript.stopped is None and fault is None:
        cleaned = reply.with_output(text)
        if case.expect.json_ is not None and cleaned.json is not NO_JSON and cleaned.json is not None:
            expect["json"] = cleaned.json
        if case.expect.output is not None:
            expect["output"] = text
        if case.expected_output is not None:
            record["expected_output"] = text
        if case.checks:
            record["checks"] = [_own_check(entry, cleaned) for entry in case.checks]
    return Case.model_validate(record | ({"expect": expect} if expect else {}))


def _calls(made: list[ToolCall], logged: list[ToolCall], matcher: CallMatcher) -> list[dict[str, Any]]:
    """Each call keeps the result that the tool loop served it, so the loop replays from the store."""
    calls, served = [], list[ToolCall]()
    for call in made:
        record = {"name": call.name, "args": call.args}
        if old := matcher.logged_call(call, logged, served):
            served.append(old)
            record |= {"result": old.result} if old.has_result else {}
        calls.append(record | ({} if call.round is None else {"round": call.round}))
    return calls


def _own_check(entry: dict[str, Any], reply: Reply) -> dict[str, Any]:
    """A case's own `equals` holds its expected answer. Any other check is a rule, and stays."""
    old = entry.get("value")
    if entry.get("type") != "equals" or old is None or is_template(old):
        return entry
    new = reply.output if isinstance(old, str) else reply.json
    if entry.get("field") is not None:
        new = at_path(reply.json, entry["field"])
        new = jsontext.as_text(new) if isinstance(old, str) and new is not ABSENT else new
    if new is NO_JSON or new is ABSENT or new is None:
        return entry
    # A reply must not become a template or name a file.
    return entry if is_template(new) or "file://" in jsontext.as_text(new) else entry | {"value": new}


def _failures(rows: CaseRows, sample: int) -> dict[str, str]:
    """The checks that a sample of the candidate fails, each in words."""
    return {
        check: f"{check} ({pair.reasons.get(('candidate', sample), 'failed')})"
        for check, (_, pair) in rows.items()
        if pair.candidate.get(sample) is False
    }


def _refusal(was: CaseRows, now: CaseRows, sample: int, changed: bool) -> str | None:
    """Why accepting would leave the case a regression, or would fix nothing."""
    failing = _failures(now, sample)
    blocking = [
        failure
        for check, failure in failing.items()
        if not now[check][0].advisory and (check not in was or was[check][1].passes("baseline"))
    ]
    fixes = changed and _failures(was, sample).keys() - failing.keys()
    if fixes and not blocking:
        return None
    still = " and ".join(blocking or failing.values())
    return f"it would still fail {still}, whatever the case expects. {_OTHER_WAYS}"


def _warnings(case: Case, now: CaseRows, sample: int, live: bool) -> Iterator[str]:
    failing = _failures(now, sample)
    for row, pair in now.values():
        if row.advisory:
            continue
        if row.check in failing:
            yield f"{case.id} still fails {failing[row.check]}, as the baseline did."
        elif pair.candidate.get(sample, True) is None:
            yield f"{case.id}: {row.check} has yet to judge the new expectation, and may still fail."
        elif failed := list(pair.candidate.values()).count(False):
            yield f"{case.id} is flaky: {failed} of {len(pair.candidate)} samples still fail {row.check}."
    if live and (bare := [call.name for call in case.expect.tools or [] if not call.has_result]):
        yield (
            f"{case.id} has no result for {some(bare)}, so its tool loop stops there. "
            "To test what follows, add a `result` to the call in the new file."
        )


def _by_case(samples: Sequence[Sample]) -> dict[str, CaseRows]:
    found: dict[str, CaseRows] = defaultdict(dict)
    for row in read_rows(samples):
        for case_id, pair in row.cases.items():
            found[case_id][row.check] = (row, pair)
    return found
