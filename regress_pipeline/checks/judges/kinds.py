"""What the checks that ask a model have in common."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Self

from pydantic import Field, ValidationInfo, model_validator

from regress_pipeline.checks.check import Check, OnText, Score, Subject
from regress_pipeline.checks.judges.question import (
    LOSSES,
    Grade,
    NoGrade,
    Question,
    earlier_messages,
    shown_with,
)
from regress_pipeline.config.models import DEFAULT, find_judge
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.case import Case
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply
from regress_pipeline.replay.providers.catalog import api_of, type_of

Blocks = dict[str, str]
Ask = Callable[..., list[Grade]]
"""Gives the grade on each of some questions, or raises NoGrade."""

_DECIDING = {"provider", "model", "params", "api", "base_url", "headers", "function"}


class ModelCheck(OnText, Check):
    """A check that asks a model. All its subjects are judged together, before the engine's queries run."""

    embeddings: ClassVar[bool] = False

    judge: str | None = Field(default=None, min_length=1)

    @model_validator(mode="after")
    def _has_a_judge(self, info: ValidationInfo) -> Self:
        if (project := (info.context or {}).get("project")) is None:
            return self
        judges = project.config.judges
        found = find_judge(judges, self.judge, embeddings=self.embeddings)
        if found is None and self.judge:
            raise ValueError(f"the judge {self.judge!r} is not under `judges`. {suggest(self.judge, judges)}")
        if found is None:
            raise ValueError(
                f"needs a judge. Add `judges: {{{DEFAULT}: {{provider: ..., model: ...}}}}` to regress.yaml, "
                "or name one with `judge`."
            )
        name, entry = found
        if self.embeddings and not type_of(entry).embeddings:
            raise ValueError(
                f"needs embeddings, which the judge {name!r} ({entry.provider}) lacks. Name another."
            )
        if entry.embeds and not self.embeddings:
            raise ValueError(f"needs a chat model, and the judge {name!r} gives embeddings. Name another.")
        try:
            self.depends_on({"judge": self.judge}, project)
        except RegressError as error:
            raise ValueError(f"judge {name!r}: {error}") from None
        return self

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        name = None if entry.get("judge") is None else str(entry["judge"])
        if (found := find_judge(project.config.judges, name, embeddings=cls.embeddings)) is None:
            return None
        judge = found[1]
        code = api_of(project.root, judge).identity if judge.function else None
        if judge.provider == "local":
            code = api_of(project.root, judge, embeddings=True).identity
        return [judge.model_dump(mode="json", include=_DECIDING), code]

    def reads(self, case: Case) -> bool:
        return True

    def standard(self, case: Case) -> Blocks:
        """What a reply is held against. Raises NoGrade if the case lacks it."""
        raise NotImplementedError

    def material(self, subject: Subject) -> Blocks:
        """All that the grade rests on, for the judge and for a person who audits it."""
        return self.standard(subject.case) | {"output": subject.reply.output}

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        for case in filter(self.applies, cases):
            try:
                self.standard(case)
            except NoGrade as lack:
                raise RegressError(f"case {case.id!r}: {lack}") from None
        return iter(())


class ReferenceCheck(ModelCheck):
    """It holds a reply to its `value`, or else to the expected output."""

    value: Any = None

    @property
    def uses_expected_output(self) -> bool:
        return not self.value

    def applies(self, case: Case) -> bool:
        return bool(self.value) or not reference_of(case).is_disliked

    def references(self, case: Case) -> list[str]:
        if not (found := listed(self.value or case.expected_text)):
            raise NoGrade("nothing to compare with. Give the check a `value`, or the case `expected_output`.")
        return found


class AskedCheck(ModelCheck):
    """A check that puts questions to a chat model."""

    sees_both: ClassVar[bool] = False
    """If so, it is shown both sides' replies at once, and the baseline's request for both."""

    def score(self, subject: Subject, ask: Ask) -> Score:
        """It is run again from the start, until `ask` has had every grade at hand."""
        raise NotImplementedError

    def material(self, subject: Subject) -> Blocks:
        return self.standard(subject.case) | asked(subject.case) | {"output": self.shown(subject.reply)}

    def shown(self, reply: Reply) -> str:
        return reply.output if self.field else reply.transcript.shown

    def question(
        self,
        task: str,
        blocks: Blocks,
        key: str,
        validate: Callable[[Grade], object],
        subject: Subject,
        faulted: str = "",
    ) -> Question:
        """With what the model saw before the blocks. The judge is to name the fault of `faulted`."""
        if faulted:
            task += f'\nAdd "fault" to it, with the main fault of {faulted}: {", ".join(LOSSES)}, or none.'
        seen = {name: text for name, text in self.seen(subject).items() if name not in blocks}
        attachments = shown_with(subject.case) if "input" in blocks else ()
        return Question(task, (*seen.items(), *blocks.items()), key, validate, attachments)

    def seen(self, subject: Subject) -> Blocks:
        """What the model had to go on, besides the history and the input."""
        case, request, variables = subject.case, subject.request, subject.case.variables
        shown = {
            "system_prompt": request.system if request else case.system,
            "full_message": request.message if request and request.message != case.question else None,
            **{name: variables.get(name) for name in ("context", "retrieval_context")},
            "tool_results": self.tool_results(subject),
        }
        if subject.reply.context is not None and not self.sees_both:
            shown["retrieval_context"] = subject.reply.context
        return {name: jsontext.as_text(value) for name, value in shown.items() if value}

    def tool_results(self, subject: Subject) -> list[dict[str, Any]]:
        return served_to(subject.case, subject.reply)


def asked(case: Case) -> Blocks:
    history = earlier_messages(case)
    return ({"earlier_messages": jsontext.dumps(history)} if history else {}) | {"input": case.question}


def served_to(case: Case, reply: Reply) -> list[dict[str, Any]]:
    """Its calls with their results. A reply that kept none, such as a recorded one, had production's."""
    own = [call for call in reply.tool_calls if call.has_result]
    called = {call.name for call in reply.tool_calls}
    logged = [call for call in case.expect.tools or [] if call.has_result and call.name in called]
    return [{"name": call.name, "args": call.args, "result": call.result} for call in own or logged]


def calls_of(calls: Sequence[Any]) -> str:
    return jsontext.dumps([{"name": call.name, "args": call.args} for call in calls])
