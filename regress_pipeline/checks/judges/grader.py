"""A chat model as a judge. Each distinct question is put to it once."""

from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any

from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.promoted_grades import Responses, read_responses
from regress_pipeline.checks.judges.question import Grade, NoGrade, NotBought, Question
from regress_pipeline.config.models import JudgeConfig
from regress_pipeline.config.project import Project
from regress_pipeline.replay.adaptations import Adaptations
from regress_pipeline.replay.api import Body, CallFailed, Request, Unsupported
from regress_pipeline.replay.client.cached import NotStored
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import Job
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.target import Target

_ROUTE = "(judge)"
_TRIES_A_RUN = 2
_USUAL_GRADE_TOKENS = 100


class Grader(JudgeClient):
    def __init__(self, project: Project, name: str, entry: JudgeConfig, clients: Clients) -> None:
        entry = entry.model_copy(update={"adapt": True})
        self._project, self._clients = project, clients
        self._adaptations = Adaptations(project.root, clients.store.folder)
        self._as_configured = Target(name=name, entry=entry, model=entry.model or name, params=entry.params)
        self._target = self._adaptations.applied(self._as_configured, _ROUTE)
        super().__init__(name, entry, api_of(project.root, self._target.entry), clients)
        self._refusal: Unsupported | None = None
        self._asked: dict[Question, Job[Grade | str]] = {}
        self._new: list[Job[Any]] = []
        self._on_record = read_responses(project)
        self.responses: Responses = {}

    def ask(self, question: Question) -> None:
        if question not in self._asked:
            self._asked[question] = Job(partial(self._put, question), self.client, self.model)
            self._new.append(self._asked[question])

    def jobs(self) -> list[Job[Any]]:
        if refusal := self._refusal:
            self._adapt(refusal)
        new, self._new = self._new, []
        return new

    def _adapt(self, refusal: Unsupported) -> None:
        """Do as the vendor says, and ask again what it refused."""
        self._refusal = None
        if not self._adaptations.learn(self._target, _ROUTE, refusal.adaptation):
            self.client.fatal(self.model, refusal)
            return
        self._target = self._adaptations.applied(self._as_configured, _ROUTE)
        self.client = self._clients.new(self.name, self.entry, api_of(self._project.root, self._target.entry))
        for question in [question for question, job in self._asked.items() if job.result == str(refusal)]:
            del self._asked[question]
            self.ask(question)

    def answer(self, question: Question) -> Grade | NoGrade:
        job = self._asked[question]
        if isinstance(job.result, dict):
            return job.result
        kind = NotBought if job.lacks else NoGrade
        return kind(f"judge {self.name}: {job.result or 'has not been asked yet'}")

    def grades(self, *questions: Question) -> list[Grade]:
        """Those that are new are asked with the next jobs."""
        for question in questions:
            self.ask(question)
        grades = []
        for answer in map(self.answer, questions):
            if isinstance(answer, NoGrade):
                raise answer
            grades.append(answer)
        return grades

    async def _put(self, question: Question) -> Grade | str:
        """The first readable grade, or why there is none. An unreadable one never blocks a later run."""
        tries = 0
        try:
            body = self._body(question)
            key = self.client.key(body)
            if (found := self._held(question, body)) is not None:
                return found
            attempts = count()
            while self._refusal is None:
                answer = await self.client.answer(self.model, body, next(attempts), "judge")
                try:
                    if answer.unfinished:
                        raise NoGrade(f"its reply was {answer.unfinished}")
                    return self._keep(key, question, answer.text, answer.model)
                except NoGrade as fault:
                    tries += answer.bought_in == self._run
                    if tries == _TRIES_A_RUN:
                        return str(fault)
            return str(self._refusal)
        except Unsupported as refusal:
            self._refusal = self._refusal or refusal
            return str(self._refusal)
        except CallFailed as failure:
            return str(failure)
        except NotStored as lack:
            size = self.client.costs.input_tokens(self.model, body)
            self._count_missing(key, lack.key, size, _USUAL_GRADE_TOKENS)
            raise

    def _body(self, question: Question) -> Body:
        return self.client.api.body(
            Request(
                self.model,
                question.message,
                question.attachments,
                system=question.system,
                params=self._target.sent_params,
            )
        )

    def _held(self, question: Question, body: Body) -> Grade | None:
        """A readable grade that came with the baseline of record."""
        keys = self.client.keys(body) if self._on_record else []
        if text := next(filter(None, map(self._on_record.get, keys)), None):
            with suppress(NoGrade):
                return self._keep(keys[0], question, text, None)
        return None

    def _keep(self, key: str, question: Question, text: str, answered_by: str | None) -> Grade:
        grade = question.read(text)
        self.responses[key] = text
        self._count_stored(key, answered_by)
        return grade
