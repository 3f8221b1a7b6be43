"""Grades of the first release, whose judges were not shown the model's sources or asked for a fault."""

from contextlib import suppress
from itertools import count, dropwhile

from msgspec.structs import replace

from regress_pipeline.checks.judges.grader import Grader
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.replay.api import Body

_LATER_BLOCKS = {"system_prompt", "full_message", "context", "retrieval_context", "tool_results"}
_LATER_TASK = '\nAdd "fault" to it'


class OlderGrader(Grader):
    """A grade that is on record or in the store for the older question stands, and is not bought again."""

    def _held(self, question: Question, body: Body) -> Grade | None:
        if (found := super()._held(question, body)) is not None:
            return found
        blocks = tuple(dropwhile(lambda block: block[0] in _LATER_BLOCKS, question.blocks))
        older = self._body(replace(question, task=question.task.partition(_LATER_TASK)[0], blocks=blocks))
        if older == body or (found := super()._held(question, older)) is not None:
            return found
        for attempt in count():
            if (answer := self.client.stored(older, attempt, "judge")) is None:
                break
            with suppress(NoGrade):
                if not answer.unfinished:
                    return self._keep(self.client.key(older), question, answer.text, answer.model)
        return None
