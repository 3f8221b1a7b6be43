from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from pydantic import Field

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import AskedCheck, Blocks
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question, loss_in, reason_in, score_in
from regress_pipeline.config.section import Share
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding

_TASK = """Decide whether the output, an assistant's reply to the input, meets the rubric.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "pass": <true or false>, "score": <a number from 0 to 1>}"""


def _has_pass(grade: Grade) -> None:
    if not isinstance(grade["pass"], bool):
        raise NoGrade("its `pass` is neither true nor false")


def _has_pass_and_score(grade: Grade) -> None:
    _has_pass(grade)
    score_in(grade, 1)


class LlmRubric(AskedCheck):
    """The judge says that the output meets the rubric in `value`, with a score of at least `threshold`."""

    type_name = "llm-rubric"

    value: str | list[Any] | dict[str, Any] = Field(min_length=1)
    threshold: Share | None = None

    def standard(self, case: Case) -> Blocks:
        return {"rubric": jsontext.as_text(self.value)}

    def questions(self, subject: Subject, prepared: Grade) -> list[Question]:
        validate = _has_pass if self.threshold is None else _has_pass_and_score
        return [self.question(_TASK, self.material(subject), "pass", validate, subject, "the output")]

    def outcome(self, grades: Sequence[Grade]) -> Score:
        (grade,) = grades
        if self.threshold is not None and score_in(grade, 1) < Fraction(str(self.threshold)):
            reason = f"score {grade['score']:g}, under {self.threshold:g}: {reason_in(grade)}"
            return Score.of(
                False, Finding(loss_in(grade) or "low-score", reason, self.threshold, grade["score"])
            )
        return Score.of(grade["pass"], Finding(loss_in(grade) or "rejected", reason_in(grade)))
