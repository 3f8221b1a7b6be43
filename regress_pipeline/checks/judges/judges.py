"""A project's judges, and the outcome of every check that needs one."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.embedder import Embedder
from regress_pipeline.checks.judges.grader import Grader
from regress_pipeline.checks.judges.kinds import AskedCheck
from regress_pipeline.checks.judges.promoted_grades import Responses
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.checks.types.similar import Similar
from regress_pipeline.config.models import find_judge
from regress_pipeline.config.project import Project
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Side
from regress_pipeline.replay.api import Request
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import complete, from_store
from regress_pipeline.replay.estimate import Estimate

Pending = Callable[[], Score]


class Judges:
    """Unless it `buys`, what is not stored has no grade, and is counted in `estimates`."""

    def __init__(self, project: Project, clients: Clients, *, buys: bool = True) -> None:
        self._project, self._clients, self.buys = project, clients, buys
        self._judges: dict[tuple[str, bool], JudgeClient] = {}
        self._request_for: Callable[[Side, Case], Request] | None = None
        self._chosen: dict[tuple[str | None, bool], JudgeClient] = {}

    def seeing(self, request_for: Callable[[Side, Case], Request]) -> "Judges":
        """The same judges, who are also shown what each side was sent."""
        other = copy(self)
        other._request_for = request_for
        return other

    @property
    def notes(self) -> list[str]:
        return [note for judge in self._judges.values() for note in judge.notes()]

    @property
    def estimates(self) -> list[Estimate]:
        return [judge.estimate for judge in self._judges.values()]

    def announce(self) -> None:
        """Say what the grades that were counted will cost, if there are any to buy."""
        if (total := Estimate.total("", self.estimates)).to_buy:
            total.announce(self._clients.budget)

    @property
    def responses(self) -> Responses:
        graders = (judge for judge in self._judges.values() if isinstance(judge, Grader))
        return {key: text for grader in graders for key, text in grader.responses.items()}

    async def __call__(self, subjects: Sequence[Subject]) -> list[Score]:
        subjects = list(map(self._with_request, subjects))
        for subject in subjects:
            with suppress(NoGrade):  # It is raised again below.
                if isinstance(check := subject.check, AskedCheck) and (
                    first := check.preparation(subject.case)
                ):
                    self._grader(check.judge).ask(first)
        await self._run_jobs()
        pending = [self._put(subject) for subject in subjects]
        await self._run_jobs()
        return [_settled(outcome) for outcome in pending]

    async def ask(self, questions: Sequence[tuple[str, Question]]) -> None:
        """Put each question to the judge that is named with it."""
        for judge, question in questions:
            self._grader(judge).ask(question)
        await self._run_jobs()

    def cap_obstacle(self, judge: str) -> str | None:
        grader = self._grader(judge)
        return grader.client.costs.obstacle(grader.model)

    def grade(self, judge: str, question: Question) -> Grade:
        return self._grader(judge).grade(question)

    def _with_request(self, subject: Subject) -> Subject:
        if self._request_for is None or not isinstance(subject.check, AskedCheck):
            return subject
        side: Side = "baseline" if subject.check.sees_both else subject.side
        return replace(subject, request=self._request_for(side, subject.case))

    def _put(self, subject: Subject) -> Pending:
        check = subject.check
        try:
            if isinstance(check, Similar):
                return self._compare(check, subject)
            assert isinstance(check, AskedCheck)
            grader = self._grader(check.judge)
            questions = check.questions(subject, self._prepared(check, subject))
        except NoGrade as lack:
            outcome = Score(None, str(lack))
            return lambda: outcome
        for question in questions:
            grader.ask(question)
        return lambda: check.outcome([grader.grade(question) for question in questions])

    def _prepared(self, check: AskedCheck, subject: Subject) -> Grade:
        try:
            return (
                self._grader(check.judge).grade(first) if (first := check.preparation(subject.case)) else {}
            )
        except NoGrade:
            if self.buys:
                raise
            return {}  # The questions that would follow are still counted.

    def _compare(self, check: Similar, subject: Subject) -> Pending:
        embedder, output = self._judge(check.judge, embeddings=True), subject.reply.output
        assert isinstance(embedder, Embedder)
        references = list(check.standard(subject.case).values())
        for text in (output, *references):
            embedder.ask(text)
        return lambda: check.outcome([embedder.similarity(output, text) for text in references])

    def _grader(self, name: str | None) -> Grader:
        grader = self._judge(name, embeddings=False)
        assert isinstance(grader, Grader)
        return grader

    def _judge(self, name: str | None, *, embeddings: bool) -> JudgeClient:
        choice = (name, embeddings)
        if choice not in self._chosen:
            found = find_judge(self._project.config.judges, name, embeddings=embeddings)
            assert found is not None
            if (key := (found[0], embeddings)) not in self._judges:
                kind = Embedder if embeddings else self._kind_of_grader()
                self._judges[key] = kind(self._project, *found, self._clients)
            self._chosen[choice] = self._judges[key]
        return self._chosen[choice]

    def _kind_of_grader(self) -> type[Grader]:
        if self._clients.has_older_data:
            from regress_pipeline.storage.migrations.grades import OlderGrader

            return OlderGrader
        return Grader

    async def _run_jobs(self) -> None:
        if not (jobs := [job for judge in self._judges.values() for job in judge.jobs()]):
            return
        if not self.buys:
            await from_store(jobs)
            return
        retirements = await complete(jobs, self._clients.budget, "judge calls")
        for judge in self._judges.values():
            judge.retirement = retirements.get((judge.name, judge.model)) or judge.retirement
        await self._run_jobs()  # A judge whose request was adapted has its questions again.


def _settled(pending: Pending) -> Score:
    try:
        return pending()
    except NoGrade as lack:
        return Score(None, str(lack))
