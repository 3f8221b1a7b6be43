from collections.abc import Sequence
from fractions import Fraction
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import AskedCheck, Blocks, asked, calls_of
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question, loss_in, reason_in, score_in
from regress_pipeline.config.section import Share, Texts
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding

_WRITE_STEPS = """\
Write three or four short evaluation steps by which a grader can tell how well an assistant's
output meets the criteria. The grader will see only what is listed as available.
Answer with one JSON object and nothing else:
{"steps": ["<the first step>", "<the second step>", "<the third step>"]}"""
_SCORE = """Follow the evaluation steps to grade the output, an assistant's reply.
Give 10 if it satisfies them fully, and 0 if not at all.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "score": <a whole number from 0 to 10>}"""

Param = Annotated[
    Literal[
        "input",
        "actual_output",
        "expected_output",
        "context",
        "retrieval_context",
        "tools_called",
        "expected_tools",
    ],
    BeforeValidator(lambda name: name.lower() if isinstance(name, str) else name),
]


def _steps(grade: Grade) -> list[str]:
    steps = grade["steps"]
    if not (isinstance(steps, list) and steps and all(isinstance(s, str) and s.strip() for s in steps)):
        raise NoGrade("its `steps` are not a list of texts")
    return steps


def _score(grade: Grade) -> Fraction:
    if 0 < (score := score_in(grade, 10)) < Fraction(1, 10):  # 0.9 may well mean 9 of 10.
        raise NoGrade("its `score` is a fraction, where a whole number from 0 to 10 was asked for")
    return score


def _numbered(steps: Sequence[str]) -> str:
    return "\n".join(f"{number}. {step}" for number, step in enumerate(steps, start=1))


class GEval(AskedCheck):
    """The judge follows steps, given or written once from the criteria, and scores at least `threshold`."""

    type_name = "g-eval"

    criteria: Texts = Field(default_factory=list)
    value: Texts = Field(default_factory=list)
    """promptfoo's name for `criteria`."""
    evaluation_steps: Texts = Field(default_factory=list)
    evaluation_params: list[Param] = Field(default=["input", "actual_output"])
    threshold: Share = 0.5

    @model_validator(mode="after")
    def _has_something_to_go_by(self) -> Self:
        if self.criteria and self.value:
            raise ValueError("has both `criteria` and `value`, which mean the same. Keep one.")
        if not any(map(str.strip, self.evaluation_steps or self.criteria or self.value)):
            raise ValueError("needs `criteria` or `evaluation_steps`. Add one.")
        return self

    @property
    def uses_expected_output(self) -> bool:
        return "expected_output" in self.evaluation_params

    def standard(self, case: Case) -> Blocks:
        blocks = {"criteria": "\n".join(criteria)} if (criteria := self.criteria or self.value) else {}
        if self.evaluation_steps:
            blocks["evaluation_steps"] = _numbered(self.evaluation_steps)
        tools = case.expect.tools
        held = case.variables | {"expected_tools": None if tools is None else calls_of(tools)}
        for name in self.evaluation_params:
            if name in ("input", "actual_output", "tools_called"):
                continue
            if (value := held.get(name)) is None:
                raise NoGrade(f"the case has no `{name}`. Add it, or take it out of `evaluation_params`.")
            blocks[name] = "\n\n".join(map(jsontext.as_text, value if isinstance(value, list) else [value]))
        return blocks

    def material(self, subject: Subject) -> Blocks:
        blocks = self.standard(subject.case)
        if "input" in self.evaluation_params:
            blocks |= asked(subject.case)
        if "tools_called" in self.evaluation_params:
            blocks["tools_called"] = calls_of(subject.reply.tool_calls)
        return blocks | {"output": subject.reply.output}

    def seen(self, subject: Subject) -> Blocks:
        return super().seen(subject) if "input" in self.evaluation_params else {}

    def preparation(self, case: Case) -> Question | None:
        if self.evaluation_steps:
            return None
        available = ", ".join(sorted({"output", *self.evaluation_params} - {"actual_output"}))
        blocks = (("criteria", self.standard(case)["criteria"]), ("available", available))
        return Question(_WRITE_STEPS, blocks, "steps", _steps)

    def questions(self, subject: Subject, prepared: Grade) -> list[Question]:
        steps = {"evaluation_steps": _numbered(self.evaluation_steps or prepared.get("steps", []))}
        return [self.question(_SCORE, steps | self.material(subject), "score", _score, subject, "the output")]

    def outcome(self, grades: Sequence[Grade]) -> Score:
        score = _score(grades[0])
        reason = f"score {float(score):g}; the threshold is {self.threshold:g}: {reason_in(grades[0])}"
        finding = Finding(loss_in(grades[0]) or "low-score", reason, self.threshold, float(score))
        return Score.of(score >= Fraction(str(self.threshold)), finding)
