"""What the judges would be asked about replies that have yet to be bought."""

from collections.abc import Iterable, Sequence

from regress_pipeline.checks.check import Subject
from regress_pipeline.checks.judges.referee import Hearing
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.reply import SIDES, Reply
from regress_pipeline.model.sample import SampleRequest
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.estimate import USUAL_OUTPUT_TOKENS
from regress_pipeline.replay.sources.needs import Helper, Need

_USUAL_CHANGES = 1 / 7
"""So many answers differed from production's, on the tool-calling upgrade in docs/benchmarks.md."""
_CALLS_FOR_A_REPLY = 1.3
"""A loss or a gain is asked in both orders."""
_WORDS_OF_A_LABEL = 4
_STAND_IN_EVERY = 3
"""A guess: one call in so many has no logged result."""


def imagined(judged: Iterable[Assignment], requests: Sequence[SampleRequest]) -> list[Subject]:
    """Subjects whose replies are of the expected length, and all differ."""
    checks = grouped((assignment.case.id, assignment.check) for assignment in judged)
    subjects = []
    for request in (request for request in requests if request.case.id in checks):
        text = request.case.expected_text or "x" * CHARACTERS_A_TOKEN * USUAL_OUTPUT_TOKENS
        replies = {side: Reply.of(f"{text} {request.case.id} {side} {request.sample}") for side in SIDES}
        own = replies.pop(request.side)
        (other,) = replies.values()
        subjects += [Subject(request.case, c, request.side, own, other) for c in checks[request.case.id]]
    return subjects


def imagined_hearings(requests: Sequence[SampleRequest]) -> list[Hearing]:
    """One for each call to the referee. Prose is taken always to differ, and labels and calls seldom."""
    hearings, due = list[Hearing](), 1.0
    for request in (request for request in requests if request.side == "candidate"):
        old = production_answer(request.case)
        is_worded = len(old.text.split()) > _WORDS_OF_A_LABEL or not (old.text or old.tool_calls)
        due += _CALLS_FOR_A_REPLY * (1 if is_worded else _USUAL_CHANGES)
        while due > 1:
            text = (
                f"{old.output or 'x' * CHARACTERS_A_TOKEN * USUAL_OUTPUT_TOKENS * is_worded} {len(hearings)}"
            )
            hearings.append(Hearing(request.case, Reply(old.with_output(text)), Reply(old)))
            due -= 1
    return hearings


def imagined_needs(requests: Sequence[SampleRequest]) -> list[Need]:
    """One for each message of a simulated user, and for the share of calls that need a stand-in."""
    needs = []
    for number, request in enumerate(requests):
        case, old = request.case, production_answer(request.case)
        results = [jsontext.as_text(call.result) for call in old.tool_calls if call.has_result]
        asked = results[number % _STAND_IN_EVERY :: _STAND_IN_EVERY]
        sizes: list[tuple[Helper, int]] = [("stand-in", sum(map(len, results))) for _ in asked]
        sizes += [("user", len(old.text) // 2 + sum(len(t.input) for t in case.logged_turns))] * len(
            case.logged_turns
        )
        for place, (part, size) in enumerate(sizes):
            needs.append(Need(part, case.route, (("imagined", f"{request.draw} {place} {'x' * size}"),)))
    return needs
