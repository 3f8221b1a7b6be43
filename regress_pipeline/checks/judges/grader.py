"""A chat model as a judge. Each distinct question is put to it once."""

from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.promoted_grades import Responses, read_responses
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.config.models import JudgeConfig
from regress_pipeline.config.project import Project
from regress_pipeline.replay.api import Body, CallFailed, Request
from regress_pipeline.replay.client.cached import NotStored
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import Job
from regress_pipeline.replay.providers.catalog import api_of, type_of

_TRIES_A_RUN = 2
_USUAL_GRADE_TOKENS = 100


class Grader(JudgeClient):
    def __init__(self, project: Project, name: str, entry: JudgeConfig, clients: Clients) -> None:
        super().__init__(name, entry, api_of(project.root, entry), clients)
        needed = type_of(entry).added_params(entry.params)
        self._params = dict(sorted((needed | entry.params).items()))
        self._asked: dict[Question, Job[Grade | str]] = {}
        self._new: list[Job[Any]] = []
        self._on_record = read_responses(project)
        self.responses: Responses = {}

    def ask(self, question: Question) -> None:
        if question not in self._asked:
            self._asked[question] = Job(partial(self._answer, question), self.client, self.model)
            self._new.append(self._asked[question])

    def jobs(self) -> list[Job[Any]]:
        new, self._new = self._new, []
        return new

    def grade(self, question: Question) -> Grade:
        result = self._asked[question].result
        if not isinstance(result, dict):
            raise NoGrade(f"judge {self.name}: {result or 'has not been asked yet'}")
        return result

    async def _answer(self, question: Question) -> Grade | str:
        """The first readable grade, or why there is none. An unreadable one never blocks a later run."""
        tries = 0
        try:
            body = self._body(question)
            key = self.client.key(body)
            if (found := self._held(question, body)) is not None:
                return found
            attempts = count()
            while True:
                answer = await self.client.answer(self.model, body, next(attempts), "judge")
                try:
                    if answer.unfinished:
                        raise NoGrade(f"its reply was {answer.unfinished}")
                    return self._keep(key, question, answer.text, answer.model)
                except NoGrade as fault:
                    tries += answer.bought_in == self._run
                    if tries == _TRIES_A_RUN:
                        return str(fault)
        except CallFailed as failure:
            return str(failure)
        except NotStored as lack:
            size = len(question.system) + len(question.message)
            self._count_missing(key, lack.key, size, _USUAL_GRADE_TOKENS)
            raise

    def _body(self, question: Question) -> Body:
        return self.client.api.body(
            Request(self.model, question.message, system=question.system, params=self._params)
        )

    def _held(self, question: Question, body: Body) -> Grade | None:
        """A readable grade that came with the baseline of record."""
        key, *_ = keys = self.client.keys(body)
        if text := next(filter(None, map(self._on_record.get, keys)), None):
            with suppress(NoGrade):
                return self._keep(key, question, text, None)
        return None

    def _keep(self, key: str, question: Question, text: str, answered_by: str | None) -> Grade:
        grade = question.read(text)
        self.responses[key] = text
        self._count_stored(key, answered_by)
        return grade
