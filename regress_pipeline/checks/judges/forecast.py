"""What the judges would be asked about replies that have yet to be bought."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from regress_pipeline.checks.check import Subject
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.model.reply import SIDES, Reply
from regress_pipeline.model.sample import SampleRequest
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.estimate import USUAL_OUTPUT_TOKENS


def imagined(judged: Iterable[Assignment], requests: Sequence[SampleRequest]) -> list[Subject]:
    """Subjects whose replies are of the expected length, and all differ."""
    checks = defaultdict(list)
    for assignment in judged:
        checks[assignment.case.id].append(assignment.check)
    subjects = []
    for request in requests:
        text = request.case.expected_text or "x" * CHARACTERS_A_TOKEN * USUAL_OUTPUT_TOKENS
        replies = {side: Reply.of(f"{text} {request.case.id} {side} {request.sample}") for side in SIDES}
        own = replies.pop(request.side)
        (other,) = replies.values()
        subjects += [Subject(request.case, c, request.side, own, other) for c in checks[request.case.id]]
    return subjects
