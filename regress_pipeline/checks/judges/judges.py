"""A project's judges, and the outcome of every check that needs one."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from regress_pipeline.checks.check import Outcome, Subject
from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.embedder import Embedder
from regress_pipeline.checks.judges.grader import Grader
from regress_pipeline.checks.judges.kinds import AskedCheck, ModelCheck
from regress_pipeline.checks.judges.promoted_grades import Verdicts
from regress_pipeline.checks.judges.question import NoVerdict, Verdict
from regress_pipeline.checks.types.similar import Similar
from regress_pipeline.config.models import find_judge
from regress_pipeline.config.project import Project
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.scheduler import complete, from_store
from regress_pipeline.replay.estimate import Estimate

Pending = Callable[[], Outcome]


class Judges:
    """Without a meter it buys nothing: what is not stored has no verdict, and is counted in `estimates`."""

    def __init__(self, project: Project, budget: Budget | None) -> None:
        self._project, self._budget = project, budget
        self._seats: dict[tuple[str, bool], JudgeClient] = {}
        self._chosen: dict[tuple[str | None, bool], JudgeClient] = {}

    @property
    def notes(self) -> list[str]:
        return [note for seat in self._seats.values() for note in seat.notes()]

    @property
    def estimates(self) -> list[Estimate]:
        return [seat.estimate for seat in self._seats.values()]

    @property
    def heard(self) -> Verdicts:
        graders = (seat for seat in self._seats.values() if isinstance(seat, Grader))
        return {key: text for grader in graders for key, text in grader.heard.items()}

    async def __call__(self, subjects: Sequence[Subject]) -> list[Outcome]:
        for subject in subjects:
            with suppress(NoVerdict):  # It is raised again below.
                if isinstance(check := subject.check, AskedCheck) and (
                    first := check.preparation(subject.case)
                ):
                    self._grader(check).ask(first)
        await self._hear()
        pending = [self._put(subject) for subject in subjects]
        await self._hear()
        return [_settled(outcome) for outcome in pending]

    def _put(self, subject: Subject) -> Pending:
        check = subject.check
        try:
            if isinstance(check, Similar):
                return self._compare(check, subject)
            assert isinstance(check, AskedCheck)
            grader = self._grader(check)
            questions = check.questions(subject, self._prepared(check, subject))
        except NoVerdict as lack:
            outcome = Outcome(None, str(lack))
            return lambda: outcome
        for question in questions:
            grader.ask(question)
        return lambda: check.outcome([grader.verdict(question) for question in questions])

    def _prepared(self, check: AskedCheck, subject: Subject) -> Verdict:
        try:
            return self._grader(check).verdict(first) if (first := check.preparation(subject.case)) else {}
        except NoVerdict:
            if self._budget:
                raise
            return {}  # The questions that would follow are still counted.

    def _compare(self, check: Similar, subject: Subject) -> Pending:
        embedder, output = self._seat(check), subject.reply.output
        assert isinstance(embedder, Embedder)
        references = list(check.standard(subject.case).values())
        for text in (output, *references):
            embedder.ask(text)
        return lambda: check.outcome([embedder.similarity(output, text) for text in references])

    def _grader(self, check: AskedCheck) -> Grader:
        grader = self._seat(check)
        assert isinstance(grader, Grader)
        return grader

    def _seat(self, check: ModelCheck) -> JudgeClient:
        choice = (check.judge, check.embeddings)
        if choice not in self._chosen:
            found = find_judge(self._project.config.judges, check.judge, embeddings=check.embeddings)
            assert found is not None
            if (key := (found[0], check.embeddings)) not in self._seats:
                kind = Embedder if check.embeddings else Grader
                self._seats[key] = kind(self._project, *found, self._budget or Budget())
            self._chosen[choice] = self._seats[key]
        return self._chosen[choice]

    async def _hear(self) -> None:
        if not (jobs := [job for seat in self._seats.values() for job in seat.jobs()]):
            return
        if self._budget is None:
            await from_store(jobs)
            return
        retirements = await complete(jobs, self._budget, "judge calls")
        for seat in self._seats.values():
            seat.retirement = retirements.get((seat.name, seat.model)) or seat.retirement


def _settled(pending: Pending) -> Outcome:
    try:
        return pending()
    except NoVerdict as lack:
        return Outcome(None, str(lack))
