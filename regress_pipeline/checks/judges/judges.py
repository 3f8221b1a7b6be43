"""A project's judges, and the outcome of every check that needs one."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING

from msgspec.structs import replace

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.grader import Grader
from regress_pipeline.checks.judges.kinds import AskedCheck
from regress_pipeline.checks.judges.promoted_grades import Responses
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.checks.types.graded import Similar
from regress_pipeline.config.models import DEFAULT, find_judge
from regress_pipeline.config.project import Project
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Side
from regress_pipeline.replay.api import Request
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import complete, from_store
from regress_pipeline.replay.estimate import Estimate

if TYPE_CHECKING:
    from regress_pipeline.checks.judges.embedder import Embedder


class Judges:
    """Unless it `buys`, what is not stored has no grade, and is counted in `estimates`."""

    def __init__(self, project: Project, clients: Clients, *, buys: bool = True) -> None:
        self._project, self._clients, self.buys = project, clients, buys
        self._graders: dict[str, Grader] = {}
        self._embedders: dict[str, Embedder] = {}
        self._request_for: Callable[[Side, Case], Request] | None = None

    def seeing(self, request_for: Callable[[Side, Case], Request]) -> "Judges":
        """The same judges, who are also shown what each side was sent."""
        other = copy(self)
        other._request_for = request_for
        return other

    @property
    def notes(self) -> list[str]:
        return [note for judge in self._all() for note in judge.notes()]

    @property
    def estimates(self) -> list[Estimate]:
        return [judge.estimate for judge in self._all()]

    def announce(self) -> None:
        """Say what the grades that were counted will cost, if there are any to buy."""
        if (total := Estimate.total("", self.estimates)).to_buy:
            total.announce(self._clients.budget)

    @property
    def responses(self) -> Responses:
        return {key: text for grader in self._graders.values() for key, text in grader.responses.items()}

    async def __call__(self, subjects: Sequence[Subject]) -> list[Score]:
        """A check that lacks a grade has asked for it, and is run again once the judges have answered."""
        scores = [Score(None)] * len(subjects)
        left = dict(enumerate(map(self._with_request, subjects)))
        while left:
            for place, subject in left.items():
                scores[place] = self._score(subject)
            if not await self._run_jobs():
                break
            left = {place: subject for place, subject in left.items() if scores[place].passed is None}
        return scores

    async def ask(self, questions: Sequence[tuple[str, Question]]) -> list[Grade | NoGrade]:
        """Put each question to the judge that is named with it."""
        for judge, question in questions:
            self._grader(judge).ask(question)
        await self._run_jobs()
        return [self._grader(judge).answer(question) for judge, question in questions]

    def cap_obstacle(self, judge: str) -> str | None:
        grader = self._grader(judge)
        return grader.client.costs.obstacle(grader.model)

    def _with_request(self, subject: Subject) -> Subject:
        if self._request_for is None or not isinstance(subject.check, AskedCheck):
            return subject
        side: Side = "baseline" if subject.check.sees_both else subject.side
        return replace(subject, request=self._request_for(side, subject.case))

    def _score(self, subject: Subject) -> Score:
        check = subject.check
        try:
            if isinstance(check, Similar):
                return check.score(subject, self._embedder(check.judge).similarities)
            assert isinstance(check, AskedCheck)
            return check.score(subject, self._grader(check.judge or DEFAULT).grades)
        except NoGrade as lack:
            return Score(None, str(lack))

    def _grader(self, name: str) -> Grader:
        if name not in self._graders:
            kind = Grader
            if self._clients.has_older_data:
                from regress_pipeline.storage.migrations.grades import OlderGrader

                kind = OlderGrader
            entry = self._project.config.judges[name].resolved(name)
            self._graders[name] = kind(self._project, name, entry, self._clients)
        return self._graders[name]

    def _embedder(self, name: str | None) -> "Embedder":
        from regress_pipeline.checks.judges.embedder import Embedder  # It imports numpy.

        found = find_judge(self._project.config.judges, name, embeddings=True)
        assert found is not None
        if found[0] not in self._embedders:
            self._embedders[found[0]] = Embedder(self._project, *found, self._clients)
        return self._embedders[found[0]]

    def _all(self) -> list[JudgeClient]:
        return [*self._graders.values(), *self._embedders.values()]

    async def _run_jobs(self) -> bool:
        """Gives whether anything new had been asked."""
        if not (jobs := [job for judge in self._all() for job in judge.jobs()]):
            return False
        if not self.buys:
            await from_store(jobs)
            return True
        await complete(jobs, self._clients.budget, "judge calls")
        await self._run_jobs()  # A judge whose request was adapted has its questions again.
        return True
