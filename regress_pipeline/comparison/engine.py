"""The engine under every command that compares, and under Dagster's assets."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from regress_pipeline.checks.checker import Checker
from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.referee import Referee
from regress_pipeline.checks.preferences import Preferences, is_preference
from regress_pipeline.checks.promoted_parsing import parser_notes
from regress_pipeline.checks.suite import Suite, build_suite
from regress_pipeline.checks.worker import workers_in_use
from regress_pipeline.comparison.history import keep_run, run_id, run_of
from regress_pipeline.comparison.outline import read_outline, remember_outline
from regress_pipeline.comparison.project import open_project
from regress_pipeline.comparison.rulings import read_rulings
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.sampling import drawing
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.golden_set import GoldenSet, load_golden
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.gate.assessment import Samples, assess, gating_errors
from regress_pipeline.gate.rules import critical_cases, preference_rules, require_known_names
from regress_pipeline.gate.verdict import diff_of
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Diff, Run, Verdict
from regress_pipeline.model.reply import COLUMNS, Reply
from regress_pipeline.model.rulings import PersonsRulings, change_in
from regress_pipeline.progress import Progress
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.sharing import Ledger
from regress_pipeline.replay.notes import notes_on
from regress_pipeline.replay.runner import ReplyRow, look_up, replay
from regress_pipeline.replay.sources.routing import Candidate, ReplySources, SampleRequest
from regress_pipeline.report import files
from regress_pipeline.storage.locks import locked
from regress_pipeline.storage.tables import build_table

if TYPE_CHECKING:
    import pyarrow as pa

STOPPED = "The run was stopped before it had a verdict. Run it again."


class LeakError(RegressError):
    """A second scan of drawn turns found personal data, so none of them was written."""


class Engine:
    """One run on a project: its configuration, cases, suite, clients, budget and lock, each made once.

        with Engine(root, model="new") as engine:
            diff = await engine.compare(engine.sources(Candidate("new"), cases=engine.golden.cases[:10]))

    That compares in memory. A run whose verdict is to stand as the partition's goes from `begin`, through
    `stages`, to `finish` or `fail`. Nothing is read until it is needed, so that a run on a broken project
    can still withdraw its old verdict.
    """

    def __init__(
        self,
        root: Path,
        dataset: str | None = None,
        model: str | None = None,
        *,
        gate: Mapping[str, object] | None = None,
        refresh: bool = False,
        drift: bool = False,
        batch: bool | None = None,
        wait: bool = True,
        progress: Progress | None = None,
    ) -> None:
        """`gate` overrides settings of regress.yaml. A `drift` run's reports stand apart from any model's."""
        self.root, self.refresh = root, refresh
        self.budget = Budget(progress=progress or Progress(), waits=wait)
        self._batch = True if batch is None and not wait else batch
        self.diff: Diff | None = None
        """The verdict, once the run has finished or failed."""
        self.confirmed: Samples | None = None
        """What the confirmations stage has just stored, so that the next need not assess it again."""
        self._dataset, self._model, self._gate, self._drift = dataset, model, gate or {}, drift
        self._started = datetime.now(UTC)
        self.reports: Path | None = None
        """The folder of its reports, once the run has begun."""
        self._locked = self._on_worker = False
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._held.enter_context(workers_in_use())
        return self

    def __exit__(self, *_: object) -> None:
        with self._held, suppress(RegressError):
            self.budget.progress.close()
            if (
                self.reports
                and self.diff is None
                and (self.budget.calls or self.budget.spent)
                and not self._on_worker
            ):
                stopped = self.broken(STOPPED)  # What it spent belongs in the history.
                keep_run(self.root, self._run(stopped), stopped)

    def as_step_of(self, run: str, started: datetime) -> None:
        """Be one step of a run on several workers. They share its id and its cap, and it holds the lock."""
        self.budget.run, self._started = run, started
        self._locked = self._on_worker = True

    @cached_property
    def project(self) -> Project:
        project = open_project(self.root).with_gate(**self._gate)
        self.budget.cap = project.config.max_cost_usd
        self.budget.batch = project.config.batch if self._batch is None else self._batch
        if self._on_worker:
            self.budget.ledger = Ledger(project.work_folder() / "spending" / self.budget.run)
        return project

    @property
    def version(self) -> str:
        return self.project.dataset(self._dataset)

    @property
    def partition(self) -> Partition:
        return self.project.partition(self._dataset, self._model)

    def default_to_baseline(self) -> None:
        """For work that needs a partition, but no candidate."""
        self._model = self._model or self.project.config.candidate or self.project.config.baseline

    @cached_property
    def golden(self) -> GoldenSet:
        """As it was last built."""
        return load_golden(self.project, self.version)

    def build_golden(self) -> GoldenSet:
        """Draw the dataset version from the logs, or follow its file, if that is still to be done."""
        if versions := drawing.versions_to_draw(self.project, self.version):
            drawing.index_logs(self.project)
        for version in versions:
            self.draw(version)
        self.golden = build_golden(self.project, self.version)
        return self.golden

    def draw(self, version: str) -> drawing.ScrubbedLogs:
        scrubbed = drawing.scrub_logs(self.project, version, self.budget.progress)
        if leaks := scrubbed.leaks:
            raise LeakError(
                f"A second scan of {version} found {plural(len(leaks), 'leak')}, so nothing was written: "
                f"{some(leaks)}. Add a pattern under `pii.patterns`, or list a harmless value under "
                "`pii.allow`."
            )
        return scrubbed

    @cached_property
    def suite(self) -> Suite:
        """Building it refuses a suite that could prove nothing, so it is built before anything is bought."""
        suite = build_suite(self.project, self.golden)
        require_known_names(self.project.config, self.golden.cases)
        return suite

    @cached_property
    def clients(self) -> Clients:
        return Clients(self.project, self.budget)

    @cached_property
    def judges(self) -> Judges:
        return Judges(self.project, self.clients)

    def stored_judges(self) -> Judges:
        """Judges that buy nothing, and count what they would have to."""
        return Judges(self.project, self.clients, buys=False)

    def sources(
        self,
        candidate: Candidate | None,
        *,
        cases: Sequence[Case] | None = None,
        refresh: bool = False,
        renew: bool = False,
        purpose: str = "",
    ) -> ReplySources:
        """The baseline and a candidate, on all cases or some. With no candidate, the baseline and itself."""
        return ReplySources(
            self.project,
            self.golden,
            self.clients,
            candidate,
            cases=cases,
            refresh=refresh,
            renew=renew,
            purpose=purpose,
        )

    @cached_property
    def own_sources(self) -> ReplySources:
        """Those of the partition, as they are stored."""
        return self.sources(Candidate(self.partition.model))

    @cached_property
    def rulings(self) -> PersonsRulings:
        return read_rulings(self.root)

    def checker(self, sources: ReplySources, judges: Judges | None = None) -> Checker:
        judges, config = (judges or self.judges).seeing(sources.request), self.project.config
        referee = Referee(config, judges, partial(sources.request, "baseline"), self.rulings, self._critical)
        gating = {
            (a.case.route, a.check.row)
            for a in self.suite.assignments
            if is_preference(a) and not a.check.advisory
        }
        # A run on some cases is after each of them, and not after a verdict.
        rules = (
            preference_rules(config, sources.cases, gating)
            if len(sources.cases) == len(self.golden.cases)
            else {}
        )
        preferences = Preferences(judges, self.rulings, rules)
        return Checker(self.suite, sources.sides.either_live, judges, referee, preferences)

    @cached_property
    def _critical(self) -> set[str]:
        return critical_cases(self.project.config, self.golden.cases)

    async def compare(self, sources: ReplySources) -> Diff:
        """A whole comparison in memory. It writes to the reply store alone."""
        replies, notes = await self.replay(sources)
        samples = Samples([replies], [await self.checker(sources)(replies)], notes)
        await self.confirm(sources, samples)
        samples.notes += self.suite.notes + self.judges.notes
        return self.decide(sources, samples)

    async def replay(self, sources: ReplySources) -> tuple["pa.Table", list[str]]:
        """Both sides' first replies to every case, and notes for the report."""
        _ = self.suite
        rows, notes = await self.replies(sources, sources.first_requests())
        return build_table(rows, COLUMNS), [*notes_on(sources, rows), *notes]

    async def replies(
        self, sources: ReplySources, requests: Sequence[SampleRequest]
    ) -> tuple[list[ReplyRow], list[str]]:
        """A tool loop that stops on a changed call goes on, once that call is ruled `same`."""
        rows, notes = await replay(sources, requests)
        while await self._excuse(sources, rows, self.judges):
            rows, more = await replay(sources, requests)
            notes += more
        return rows, notes

    async def stored_replies(
        self, sources: ReplySources, requests: Sequence[SampleRequest], judges: Judges
    ) -> tuple[list[ReplyRow], list[SampleRequest]]:
        """The replies that need no call, and the requests for the others."""
        rows, missing = await look_up(sources, requests)
        while await self._excuse(sources, rows, judges):
            rows, missing = await look_up(sources, requests)
        return rows, missing

    async def _excuse(self, sources: ReplySources, rows: Sequence[ReplyRow], judges: Judges) -> bool:
        """Tell the sources which of these loops may go on. Gives whether there is a new one.

        A loop that stays stopped only because the referee gave no ruling is marked `unruled`.
        """
        if not (stopped := [row for row in rows if row["stop"] == "resumable"]):
            return False
        cases, route = {case.id: case for case in sources.cases}, self.project.config.route
        changes = [
            change_in(cases[row["case_id"]], route(row["route"]), Reply.from_row(row)) for row in stopped
        ]
        referee = self.checker(sources, judges).referee
        assert referee is not None
        opinions = await referee(changes)
        for row, change in zip(stopped, changes, strict=True):
            if change.key in opinions and opinions[change.key].unruled == "failed":
                row["stop"] = "unruled"
        same = {key for key, opinion in opinions.items() if opinion.ruling == "same"}
        same |= {
            c.key for c in changes if (given := self.rulings.by_answer.get(c.key)) and given.ruling == "same"
        }
        same -= sources.ruled_same
        sources.ruled_same |= same
        return bool(same)

    async def confirm(self, sources: ReplySources, samples: Samples) -> None:
        """Add batches of samples until the gate asks for no more, or one of them breaks."""
        while requests := self.wanted(sources, samples):
            rows, notes = await self.replies(sources, requests)
            samples.notes += notes
            samples.replies.append(build_table(rows, COLUMNS))
            samples.results.append(await self.checker(sources)(samples.replies[-1]))
            if any(row["error"] for row in rows) or gating_errors(samples.results[-1]):
                break

    def wanted(self, sources: ReplySources, samples: Samples) -> list[SampleRequest]:
        """The further samples that the gate needs for its next step."""
        cases = {case.id: case for case in sources.cases}
        assessment = assess(self.project.config, sources.cases, sources.sides, samples, self.rulings)
        samples.assessment = None if assessment.missing else assessment
        return [SampleRequest(side, cases[case], sample) for case, side, sample in assessment.missing]

    def decide(self, sources: ReplySources, samples: Samples) -> Diff:
        require_known_names(self.project.config, self.golden.cases)
        diff = diff_of(self.project.config, sources.cases, sources.sides, samples, self.rulings)
        diff.dataset, diff.draft = self.golden.version, self.golden.draft
        diff.notes = list(dict.fromkeys([*diff.notes, *self.golden.notes, *samples.notes]))
        diff.notes += parser_notes(sources)
        return diff

    def lock(self) -> None:
        """Wait for any other run on the partition to end: the two would replace each other's files."""
        if self._locked:
            return
        if self._drift:
            claim, other = self.project.version_folder(self.version) / "drift.claim", "the refresh"
        else:
            claim = self.project.run_file(self.partition, "verdict").with_suffix(".claim")
            other = self.partition.model
        waiting = f"Waiting for another run of {other} on {self.version} to end."
        self._held.enter_context(locked(claim, lambda: self.budget.progress.say(waiting)))
        self._locked = True

    def begin(self) -> None:
        """Take the lock and withdraw the old verdict, so that none outlives a run that breaks."""
        if self.reports:
            return
        try:
            project = self.project
        except RegressError:
            outline = read_outline(self.root)
            self._withdraw(self._dataset or outline.dataset, self._model or outline.candidate)
            raise
        names = self.version, None if self._drift else self.partition.model
        try:
            self.lock()
        finally:
            self._withdraw(*names)
        remember_outline(project)

    def finish(self, diff: Diff) -> Path:
        """Publish the verdict and keep the run. Gives the folder of its reports."""
        assert self.reports is not None
        diff.run = self._run(diff)
        files.publish(self.reports, diff)
        keep_run(self.root, diff.run, diff)
        self.diff = diff
        return self.reports

    def fail(self, message: str) -> Diff:
        """Make the run's verdict `error`."""
        self.diff = diff = self.broken(message)
        if self.reports:
            with suppress(RegressError):  # The disk may be the fault, and the first message says so.
                self.finish(diff)
        return diff

    def _withdraw(self, dataset: str | None, model: str | None) -> None:
        self._dataset, self._model = dataset, None if self._drift else model
        if dataset and (self._model or self._drift):
            self.reports = files.report_folder(self.root, dataset, self._model)
            files.withdraw(self.reports)

    def broken(self, message: str) -> Diff:
        """The diff of a run that stopped before it could compare anything."""
        verdict: Verdict = "inconclusive" if self.budget.is_pending else "error"
        diff = Diff(verdict=verdict, reasons=message.split("\n"), refresh=self._drift)
        diff.dataset, diff.candidate = self._dataset, self._model
        diff.baseline = self.project.config.baseline if "project" in vars(self) else None
        return diff

    def _run(self, diff: Diff) -> Run:
        name = run_id(self._started, self.budget.run)
        return run_of(self.root, name, self._started, diff, self.budget.total())
