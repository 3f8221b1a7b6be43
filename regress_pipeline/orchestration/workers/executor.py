"""Dagster's Celery executor, watched so that a lost worker fails the run. Alone, it would wait for ever."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import dagster as dg
from celery import signals, states
from celery.exceptions import WorkerLostError
from dagster._core.execution.retries import RetryMode
from dagster_celery.executor import CeleryExecutor
from dagster_celery.make_app import make_app
from kombu.exceptions import OperationalError
from redis import RedisError

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import project_root
from regress_pipeline.errors import RegressError
from regress_pipeline.orchestration import advice, gate
from regress_pipeline.orchestration.partitions import names_in, partition_of
from regress_pipeline.orchestration.step import compares
from regress_pipeline.orchestration.workers.broker import broker_url
from regress_pipeline.progress import PeriodicLines

LOST_AFTER_SECONDS = 20
_ASK_EVERY_SECONDS = 3
_LOST = "The run lost a worker or its broker, and has no verdict. What it bought is stored."


class WatchedExecutor(CeleryExecutor):
    def execute(self, plan_context: Any, execution_plan: Any) -> Iterator[dg.DagsterEvent]:
        progress = PeriodicLines(plan_context.log.info)
        run = Run(Inputs(project_root(), *names_in(plan_context.dagster_run), progress=progress))
        with run, _Watch(make_app(self.app_args())).running():
            owns_verdict = compares(plan_context.job.get_definition().asset_layer.selected_asset_keys)
            if owns_verdict:
                with suppress(RegressError):  # The first step reports it.
                    run.lock()  # Here, as no worker is there for the whole run.
            try:
                yield from super().execute(plan_context, execution_plan)  # type: ignore[no-untyped-call]
            except Exception:
                if owns_verdict:
                    _show_loss(plan_context.instance, plan_context.dagster_run, run)
                raise


def _show_loss(instance: dg.DagsterInstance, lost: dg.DagsterRun, run: Run) -> None:
    """Turn `gate` red, as a step whose worker was lost cannot."""
    if partition := partition_of(lost):
        more = {"next": f"To go on, {advice.to_resume(partition)}"}
        check, observation = gate.decided(instance, partition, run.broken(_LOST), None, more)
        kind = dg.DagsterEventType.ASSET_CHECK_EVALUATION.value
        instance.report_dagster_event(
            dg.DagsterEvent(kind, lost.job_name, event_specific_data=check), lost.run_id
        )
        instance.report_runless_asset_event(observation)


@dg.executor(name="celery", requirements=dg.multiple_process_executor_requirements())
def on_workers(_: dg.InitExecutorContext) -> dg.Executor:
    return WatchedExecutor(retries=RetryMode.ENABLED, broker=broker_url(), backend=broker_url())


class _Watch:
    def __init__(self, app: Any) -> None:
        self._app, self._over = app, threading.Event()
        self._last_seen: dict[str, float] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        signals.after_task_publish.connect(self._sent)
        threading.Thread(target=self._watch, daemon=True).start()
        try:
            yield
        finally:
            self._over.set()
            signals.after_task_publish.disconnect(self._sent)

    def _sent(self, headers: dict[str, str], **_: object) -> None:
        self._last_seen[headers["id"]] = time.monotonic()

    def _watch(self) -> None:
        while not self._over.wait(_ASK_EVERY_SECONDS):
            with suppress(
                OperationalError, RedisError
            ):  # The run's own polling reports a broker that is down.
                self._look()

    def _look(self) -> None:
        tasks = list(self._last_seen)
        answers = self._app.control.inspect().query_task(*tasks) or {}
        running = {task for answer in answers.values() for task in answer}
        for task in tasks:
            state = self._app.backend.get_state(task)
            if state in states.READY_STATES:
                del self._last_seen[task]
            elif state != states.STARTED or task in running:
                self._last_seen[task] = time.monotonic()
            elif time.monotonic() - self._last_seen[task] > LOST_AFTER_SECONDS:
                lost = WorkerLostError("Its worker was lost. What it bought is stored: run again to go on.")
                self._app.backend.mark_as_failure(task, lost)
