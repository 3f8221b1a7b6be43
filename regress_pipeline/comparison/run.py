"""A run: one command or job, with its budget, its lock, its reports and its place in the history."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.worker import workers_in_use
from regress_pipeline.comparison import history
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.outline import read_outline, remember_outline
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.config.models import ModelConfig
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.garbage import collect_seldom
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.run import ReportedRun, RunKind, RunRecord, Verdict
from regress_pipeline.model.sample import Sample
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.sharing import Ledger
from regress_pipeline.replay.sources.routing import Candidate, ReplySources
from regress_pipeline.report import files
from regress_pipeline.storage.locks import locked

STOPPED = "The run was stopped before it had a verdict. Run it again."


class Run:
    """Whatever may buy a reply does so inside one, and is kept in the history when it ends.

        with Run(Inputs(root, model="new")) as run:
            diff = await run.sampler("new", cases=run.inputs.golden.cases[:10]).compare()

    That compares in memory. A run whose verdict is to stand as the partition's goes from `begin`, through
    `stages`, to `finish` or `fail`.
    """

    def __init__(
        self,
        inputs: Inputs,
        kind: RunKind = "compare",
        *,
        refresh: bool = False,
        drift: bool = False,
        batch: bool | None = None,
        wait: bool = True,
    ) -> None:
        """A `drift` run's reports stand apart from any model's."""
        self.inputs, self.refresh = inputs, refresh
        self.budget = Budget(progress=inputs.progress, waits=wait)
        self.reports: Path | None = None
        """The folder of its reports, once the run has begun."""
        self.diff: Diff | None = None
        """The verdict, once the run has finished or failed."""
        self.result: str | None = None
        """For the history: what a run that gives no verdict came to."""
        self.staged: dict[str, list[Sample]] = {}
        """What its stages have stored, so that the next need not read it back."""
        self._kind, self._drift, self._batch = kind, drift, True if batch is None and not wait else batch
        self._started = datetime.now(UTC)
        self._locked = self._on_worker = False
        self._held = ExitStack()

    def __enter__(self) -> Self:
        self._held.enter_context(workers_in_use())
        self._held.callback(collect_seldom())
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._held, suppress(RegressError):
            self.inputs.progress.close()
            is_over = self.diff is not None or self._on_worker  # There, another step may finish it.
            if not is_over and (self.budget.calls or self.budget.spent or self.result):
                why = describe(error) if isinstance(error, Exception) else STOPPED
                self._keep(None if self.result and not error else self.broken(why))

    def as_step_of(self, run: str, started: datetime) -> None:
        """Be one step of a run that has a process for each. They share its id and its cap."""
        self.budget.run, self._started = run, started
        self._on_worker = True

    @cached_property
    def clients(self) -> Clients:
        project = self.inputs.project
        self.budget.cap = project.config.max_cost_usd
        self.budget.batch = project.config.batch if self._batch is None else self._batch
        if self._on_worker:
            self.budget.ledger = Ledger(project.work_folder() / "spending" / self.budget.run)
        return Clients(project, self.budget)

    @cached_property
    def judges(self) -> Judges:
        return Judges(self.inputs.project, self.clients)

    def sampler(
        self,
        model: str | None,
        entry: ModelConfig | None = None,
        *,
        cases: Sequence[Case] | None = None,
        refresh: bool = False,
        renew: bool = False,
        purpose: str = "",
        buys: bool = True,
    ) -> Sampler:
        """Of the baseline and a model, on all cases or some. With no model, of the baseline and itself.

        `entry` takes the place of what regress.yaml has for the model. Unless the sampler `buys`, its judges
        count what they would have to. `ReplySources` explains the rest.
        """
        project = self.inputs.project
        sources = ReplySources(
            project,
            self.inputs.golden,
            self.clients,
            None if model is None else Candidate(model, entry),
            people=self.inputs.rulings,
            cases=cases,
            refresh=refresh,
            renew=renew,
            purpose=purpose,
        )
        dry = partial(
            self.sampler, model, entry, cases=cases, refresh=refresh, renew=renew, purpose=purpose, buys=False
        )
        judges = self.judges if buys else Judges(project, self.clients, buys=False)
        return Sampler(self.inputs, sources, judges, dry)

    @cached_property
    def own(self) -> Sampler:
        """That of the partition, whose replies are those that are stored."""
        return self.sampler(self.inputs.partition.model)

    def lock(self) -> None:
        """Wait for any other run on the partition to end: the two would replace each other's files."""
        if self._locked:
            return
        project, version = self.inputs.project, self.inputs.version
        if self._drift:
            claim, other = project.version_folder(version) / "drift.claim", "the refresh"
        else:
            claim = project.run_file(self.inputs.partition, "verdict").with_suffix(".claim")
            other = self.inputs.model = self.inputs.partition.model
        waiting = f"Waiting for another run of {other} on {version} to end."
        self._held.enter_context(locked(claim, lambda: self.inputs.progress.say(waiting)))
        self._locked = True

    def begin(self) -> None:
        """Take the lock and withdraw the old verdict, so that none outlives a run that breaks."""
        if self.reports:
            return
        inputs = self.inputs
        try:
            project = inputs.project
        except RegressError:
            outline = read_outline(inputs.root, inputs.data)
            self._withdraw(inputs.dataset or outline.dataset, inputs.model or outline.candidate)
            raise
        names = inputs.version, None if self._drift else inputs.partition.model
        try:
            self.lock()
        finally:
            self._withdraw(*names)
        remember_outline(project)
        _ = self.clients  # A step that buys nothing must still know what the other workers spent.

    def finish(self, diff: Diff) -> Path:
        """Screen the diff in place, publish it and keep the run. Gives the folder of its reports."""
        assert self.reports is not None
        screened, replaced = self.inputs.screen.by_case(diff)
        vars(diff).update(vars(screened))
        if replaced:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in sorted(replaced.items()))
            diff.notes.append(f"Personal data is shown here as stand-ins: {kinds}.")
        record = self._record(diff)
        diff.run = ReportedRun(**dict(record), earlier=history.earlier_runs(self.inputs.data, record))
        files.publish(self.reports, diff)
        self._keep(diff, record)
        self.diff = diff
        return self.reports

    def fail(self, message: str) -> Diff:
        """Make the run's verdict `error`."""
        diff = self.broken(message)
        with suppress(RegressError):  # The disk may be the fault, and the first message says so.
            if self.reports:
                self.finish(diff)
        self.diff = diff
        return diff

    def broken(self, message: str) -> Diff:
        """The diff of a run that stopped before it could compare anything."""
        verdict: Verdict = "inconclusive" if self.budget.is_pending else "error"
        diff = Diff(verdict=verdict, reasons=self.inputs.screen(message).split("\n"), refresh=self._drift)
        diff.dataset, diff.candidate = self.inputs.dataset, self.inputs.model
        diff.baseline = self.inputs.project.config.baseline if self.inputs.is_open else None
        return diff

    def _withdraw(self, dataset: str | None, model: str | None) -> None:
        self.inputs.dataset, self.inputs.model = dataset, None if self._drift else model
        if dataset and (self.inputs.model or self._drift):
            self.reports = files.report_folder(self.inputs.data, dataset, self.inputs.model)
            files.withdraw(self.reports)

    def _keep(self, diff: Diff | None, record: RunRecord | None = None) -> None:
        keys = self.clients.store.read if self.inputs.is_open else set()
        history.keep_run(self.inputs.data, record or self._record(diff), keys, diff)

    def _record(self, diff: Diff | None) -> RunRecord:
        inputs, spend = self.inputs, self.budget.total()
        record = RunRecord(
            id=history.run_id(self._started, self.budget.run),
            time=self._started,
            kind=self._kind,
            dataset=inputs.dataset or inputs.version,
            candidate=inputs.model,
            commit=history.git_says(inputs.root, "rev-parse", "--verify", "HEAD"),
            inputs=inputs.hashes(),
            calls=spend.calls,
            cost_usd=spend.cost_usd,
            estimated_usd=spend.estimated,
            result=inputs.screen(self.result),
        )
        if diff:
            record.baseline, record.candidate, record.refresh = diff.baseline, diff.candidate, diff.refresh
            record.verdict, record.result = diff.verdict, " ".join(diff.reasons)
            record.regressed, record.fixed = len(diff.regressed_cases), len(diff.fixed_cases)
            record.passing = diff.min_ratio.candidate if diff.min_ratio and diff.verdict != "error" else None
        return record
