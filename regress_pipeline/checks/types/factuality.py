from collections.abc import Sequence

from pydantic import Field

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import AskedCheck, Blocks, expected
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question, reason_in
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of

_TASK = """Compare the facts in the output, an assistant's reply to the input, with those in the reference.
Wording and style do not matter. Choose one category:
A: the output gives some of the reference's facts, and contradicts none.
B: the output gives all of them and more, and contradicts none.
C: both give the same facts.
D: the output contradicts the reference, or gives none of its facts.
E: they differ, but in nothing that bears on the facts.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "category": "<A, B, C, D or E>"}"""


def _category(grade: Grade) -> str:
    category = str(grade["category"]).strip("(). ").upper()
    if category not in {"A", "B", "C", "D", "E"}:
        raise NoGrade("its `category` is not a letter from A to E")
    return category


class Factuality(AskedCheck):
    """The output agrees with the facts in `value`, or else in the expected output."""

    type_name = "factuality"

    value: str | None = Field(default=None, min_length=1)

    @property
    def uses_expected_output(self) -> bool:
        return not self.value

    def applies(self, case: Case) -> bool:
        return bool(self.value) or not reference_of(case).is_disliked

    def standard(self, case: Case) -> Blocks:
        return {"reference": self.value or expected(case)}

    def questions(self, subject: Subject, prepared: Grade) -> list[Question]:
        return [self.question(_TASK, self.material(subject), "category", _category, subject)]

    def outcome(self, grades: Sequence[Grade]) -> Score:
        return Score.of(_category(grades[0]) != "D", Finding("contradiction", reason_in(grades[0])))
