"""One case in full, in a terminal."""

from collections import defaultdict
from typing import Any

from regress_pipeline.cli.output import say
from regress_pipeline.comparison.latest import LastRun, compare_command, find_case
from regress_pipeline.config.project import Partition
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.sample import Sample
from regress_pipeline.privacy.screen import screen_of
from regress_pipeline.report import rulings
from regress_pipeline.report.decisions import NextStep, accept_command, route_decisions

_STYLES = {"passed": "green", "failed": "bold red", "errored": "magenta", "unscored": "yellow"}


def show_case(run: LastRun, asked: Partition, case_id: str) -> None:
    case = find_case({case.id: case for case in run.cases()}, case_id, run.partition.dataset)
    case, samples = screen_of(run.project, [case])((case, run.samples([case])))
    say(f"{case.id}: {_standing(run.diff, case.id)}", "bold")
    tags = f", tagged {', '.join(case.tags)}" if case.tags else ""
    say(f"Route {case.route} of {run.partition.dataset}{tags}", "dim")
    if change := run.diff.reviewable.get(case.id):
        say(f"The candidate's answer: {rulings.mark(change)}")
    _show_question(case)
    for side in SIDES:
        _show_side(side, [sample for sample in samples if sample.side == side])
    say()
    if run.partition != asked:
        say(f"{asked.dataset} has yet to be compared. Run {compare_command(asked)}.", "yellow")
    elif run.is_stale():
        say(f"The project has changed since this run. Run {compare_command(asked)}.", "yellow")
    elif case.id in run.diff.regressed_cases:
        _show_decisions(run.diff, case)


def _show_question(case: Case) -> None:
    history = []
    for message in case.history:
        extra = jsontext.dumps(message.model_extra) if message.model_extra else ""
        history.append(
            f"{message.role}: {' '.join(filter(None, [jsontext.as_text(message.content), extra]))}"
        )
    expected = [_call(call) for call in case.expect.tools or []] or ["no tool"] * (case.expect.tools == [])
    if case.expect.json_ is not None:
        expected.append(f"json: {jsontext.as_text(case.expect.json_)}")
    if case.expected_text is not None:
        expected.append(f"output: {case.expected_text}")
    expected += [f"check: {jsontext.dumps(entry)}" for entry in case.checks]
    accepted = (case.model_extra or {}).get("accepted")
    sections = {
        "History": history,
        "Input": [case.input] if case.input else [],
        "Attached": case.attached,
        "Variables": _named(case.vars),
        "Expected": expected,
        "Accepted": _named(accepted) if isinstance(accepted, dict) else [],
    }
    for heading, lines in sections.items():
        if lines:
            _section(heading, lines)


def _standing(diff: Diff, case_id: str) -> str:
    kinds = {"regressed": diff.regressed_cases, "fixed": diff.fixed_cases, "flaky": diff.flaky_cases}
    said = [f"{kind} on {', '.join(cases[case_id])}" for kind, cases in kinds.items() if case_id in cases]
    return "; ".join(said) or "no gating check changed"


def _show_side(side: str, samples: list[Sample]) -> None:
    """Samples that said the same and fared the same are shown once."""
    alike: dict[tuple[Any, ...], list[Sample]] = defaultdict(list)
    for sample in sorted(samples, key=lambda sample: sample.number):
        reply = sample.reply
        checks = tuple(
            (outcome.status, outcome.check + " (advisory)" * outcome.advisory, outcome.reason)
            for outcome in sample.outcomes
            if outcome.status != "not_applicable" and reply.error is None
        )
        alike[checks, reply.transcript.text, tuple(map(_call, reply.tool_calls)), reply.error].append(sample)
    for (checks, *_), same in alike.items():
        reply, transcript, facts = same[0].reply, same[0].transcript, [same[0].model]
        facts += [f"answered by {reply.answered_by}"] * (reply.answered_by not in (None, facts[0]))
        facts += [f"{len(same)} of {plural(len(samples), 'sample')}"] * (len(samples) > 1)
        facts += [] if reply.latency_ms is None else [f"{reply.latency_ms:,.0f} ms"]
        facts += [] if reply.cost_usd is None else [f"${reply.cost_usd:.5f}"]
        lines = [*map(_call, reply.tool_calls), *filter(None, [reply.output])]
        if len(transcript.turns) > 1:
            said = (
                (r.text, *map(_call, r.tool_calls), r.user and f"user: {r.user}") for r in transcript.rounds
            )
            lines = [line for own in said for line in own if line]
        ends = {
            "no reply": reply.error,
            "unfinished": transcript.unfinished,
            "tool loop stopped": transcript.stopped,
        }
        lines += [f"({what}: {why})" for what, why in ends.items() if why]
        _section(f"{side.capitalize()} ({', '.join(facts)})", lines or ["(empty)"])
        for status, check, reason in checks:
            why = f": {' '.join(reason.split())}" if reason and status != "passed" else ""
            say(f"  {status:<9}{check}{why}", _STYLES[status])


def _show_decisions(diff: Diff, case: Case) -> None:
    accept = NextStep("Accept the change", "It becomes what is expected.", accept_command(diff, [case.id]))
    for decision in [*route_decisions(diff, case.route), accept]:
        say(f"{decision.title}. {decision.advice}", "bold")
        for line in (decision.text or "").splitlines():
            say(f"  {line}")


def _section(heading: str, lines: list[str]) -> None:
    """Users' text stands behind a bar, so that none of its lines can pass for one of ours."""
    say()
    say(heading, "bold")
    for line in "\n".join(lines).replace("\r\n", "\n").split("\n"):
        say(f"  | {line}")


def _call(call: ToolCall) -> str:
    result = f" -> {jsontext.as_text(call.result)}" if call.has_result else ""
    return f"{call.name}({jsontext.as_text(call.args)}){result}"


def _named(values: dict[str, Any]) -> list[str]:
    return [f"{name}: {jsontext.as_text(value)}" for name, value in values.items()]
