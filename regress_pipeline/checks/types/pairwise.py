from collections.abc import Sequence

from pydantic import Field

from regress_pipeline.checks.check import Outcome, Subject
from regress_pipeline.checks.judges.kinds import AskedCheck, Blocks
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question, reason_in
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding

_TASK = """Two assistants replied to the same input. Decide which reply is better by the criteria.
Neither their order nor their length is a reason to prefer one.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "winner": "<A, B or tie>"}"""


def _winner(grade: Grade) -> str:
    winner = str(grade["winner"]).strip().upper()
    if winner not in {"A", "B", "TIE"}:
        raise NoGrade("its `winner` is not A, B or tie")
    return winner


class Pairwise(AskedCheck):
    """The reply does not lose to the other model's in both orders."""

    type_name = "pairwise"

    value: str = Field(default="Which reply is more correct and more helpful?", min_length=1)
    advisory: bool = True

    def standard(self, case: Case) -> Blocks:
        return {"criteria": self.value}

    def material(self, subject: Subject) -> Blocks:
        if subject.other is None or subject.other.error is not None:
            raise NoGrade("the other model has no reply to compare with")
        return super().material(subject) | {"other_output": self.shown(subject.other)}

    def questions(self, subject: Subject, prepared: Grade) -> list[Question]:
        """The other side asks the same two, so a pair costs two calls."""
        shared = self.material(subject)
        own, other = shared.pop("output"), shared.pop("other_output")
        return [
            Question(_TASK, (*shared.items(), ("reply_A", first), ("reply_B", second)), "winner", _winner)
            for first, second in ((own, other), (other, own))
            if own != other and not (subject.other and subject.other.stopped)
        ]

    def outcome(self, grades: Sequence[Grade]) -> Outcome:
        if [_winner(grade) for grade in grades] == ["B", "A"]:
            reason = f"lost in both orders. As reply A: {reason_in(grades[0])}"
            return Outcome.of(False, Finding("lost-pairwise", reason))
        return Outcome(True, "did not lose in both orders")
