"""Checks for which a judge grades one reply: by a rubric, a reference's facts, steps or embeddings."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import Ask, AskedCheck, Blocks, ReferenceCheck, asked, calls_of
from regress_pipeline.checks.judges.question import (
    Grade,
    NoGrade,
    NotBought,
    Question,
    loss_in,
    reason_in,
    score_in,
)
from regress_pipeline.config.section import Share, Texts
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding

_RUBRIC = """Decide whether the output, an assistant's reply to the input, meets the rubric.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "pass": <true or false>, "score": <a number from 0 to 1>}"""
_FACTS = """Compare the facts in the output, an assistant's reply to the input, with those in the reference.
Wording and style do not matter. Choose one category:
A: the output gives some of the reference's facts, and contradicts none.
B: the output gives all of them and more, and contradicts none.
C: both give the same facts.
D: the output contradicts the reference, or gives none of its facts.
E: they differ, but in nothing that bears on the facts.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "category": "<A, B, C, D or E>"}"""
_WRITE_STEPS = """\
Write three or four short evaluation steps by which a grader can tell how well an assistant's
output meets the criteria. The grader will see only what is listed as available.
Answer with one JSON object and nothing else:
{"steps": ["<the first step>", "<the second step>", "<the third step>"]}"""
_SCORE = """Follow the evaluation steps to grade the output, an assistant's reply.
Give 10 if it satisfies them fully, and 0 if not at all.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "score": <a whole number from 0 to 10>}"""
_ROUNDING = 1e-6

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

    def score(self, subject: Subject, ask: Ask) -> Score:
        validate = _has_pass if self.threshold is None else _has_pass_and_score
        (grade,) = ask(
            self.question(_RUBRIC, self.material(subject), "pass", validate, subject, "the output")
        )
        if self.threshold is not None and score_in(grade, 1) < Fraction(str(self.threshold)):
            reason = f"score {grade['score']:g}, under {self.threshold:g}: {reason_in(grade)}"
            return Score.of(
                False, Finding(loss_in(grade) or "low-score", reason, self.threshold, grade["score"])
            )
        return Score.of(grade["pass"], Finding(loss_in(grade) or "rejected", reason_in(grade)))


def _category(grade: Grade) -> str:
    category = str(grade["category"]).strip("(). ").upper()
    if category not in {"A", "B", "C", "D", "E"}:
        raise NoGrade("its `category` is not a letter from A to E")
    return category


class Factuality(ReferenceCheck, AskedCheck):
    """The output agrees with the facts in `value`, or else in the expected output."""

    type_name = "factuality"

    value: str | None = Field(default=None, min_length=1)

    def standard(self, case: Case) -> Blocks:
        return {"reference": self.references(case)[0]}

    def score(self, subject: Subject, ask: Ask) -> Score:
        (grade,) = ask(self.question(_FACTS, self.material(subject), "category", _category, subject))
        return Score.of(_category(grade) != "D", Finding("contradiction", reason_in(grade)))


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
            blocks[name] = "\n\n".join(map(jsontext.as_text, listed(value)))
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

    def score(self, subject: Subject, ask: Ask) -> Score:
        material = self.material(subject)
        steps = {"evaluation_steps": _numbered(self.evaluation_steps or self._written_steps(material, ask))}
        (grade,) = ask(self.question(_SCORE, steps | material, "score", _score, subject, "the output"))
        score = _score(grade)
        reason = f"score {float(score):g}; the threshold is {self.threshold:g}: {reason_in(grade)}"
        finding = Finding(loss_in(grade) or "low-score", reason, self.threshold, float(score))
        return Score.of(score >= Fraction(str(self.threshold)), finding)

    def _written_steps(self, material: Blocks, ask: Ask) -> list[str]:
        available = ", ".join(sorted({"output", *self.evaluation_params} - {"actual_output"}))
        blocks = (("criteria", material["criteria"]), ("available", available))
        try:
            return _steps(*ask(Question(_WRITE_STEPS, blocks, "steps", _steps)))
        except NotBought:
            return []  # The question that would follow is still counted.


class Similar(ReferenceCheck):
    """The cosine similarity of the output to any `value`, or else to the expected output, is high enough."""

    type_name = "similar"
    embeddings = True

    value: Texts | None = Field(default=None, min_length=1)
    threshold: Share = 0.8

    def standard(self, case: Case) -> Blocks:
        return {f"reference_{n}": text for n, text in enumerate(self.references(case))}

    def score(self, subject: Subject, similarities: Callable[[str, list[str]], list[float]]) -> Score:
        best = max(similarities(subject.reply.output, self.references(subject.case)))
        reason = f"similarity {best:.3f}; the threshold is {self.threshold:g}"
        finding = Finding("low-score", reason, self.threshold, best)
        return Score.of(best >= self.threshold - _ROUNDING, finding)
