"""Dagster's Celery executor, with real Redis, Postgres and worker processes."""

import os
import signal
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import dagster as dg
import pytest

from regress_pipeline_tests.orchestration.instance import GATE
from regress_pipeline_tests.orchestration.serving import graphql, serving
from regress_pipeline_tests.projects import BIN, live_project, materialize, run, stored_diff
from regress_pipeline_tests.servers import server_url, wait_until

pytestmark = pytest.mark.slow

CASES, CONCURRENCY = 60, 3
INSTANCE = """
storage: {postgres: {postgres_url: {env: TEST_POSTGRES_URL}}}
run_monitoring: {enabled: true, max_runtime_seconds: 7200, poll_interval_seconds: 2}
telemetry: {enabled: false}
"""
LAUNCH = """mutation {launchRun(executionParams: {
    selector: {repositoryLocationName: "regress", repositoryName: "__repository__", jobName: "compare"},
    executionMetadata: {tags: [{key: "dagster/partition", value: "v1|new"}]}
}) {... on LaunchRunSuccess {run {runId}}}}"""
WORKER = (
    "-A dagster_celery.app worker -Q dagster --concurrency 1 --prefetch-multiplier 1 --max-tasks-per-child 1"
)


class Model:
    """`new` gets five cases wrong. Until `open` is set, it answers only each shard's first try."""

    def __init__(self):
        self.open, self._lock = threading.Event(), threading.Lock()
        self.in_flight, self.most = Counter(), Counter()

    def __call__(self, call):
        with self._lock:
            self.in_flight[call.model] += 1
            self.most[call.model] = max(self.most[call.model], self.in_flight[call.model])
        self.open.wait(200 * (call.message not in ("q0", "q1")))
        time.sleep(0.05)
        with self._lock:
            self.in_flight[call.model] -= 1
        return "no" if call.model == "new" and int(call.message[1:]) < 5 else "yes"


@pytest.fixture
def model(server):
    server.answer = Model()
    yield server.answer
    server.answer.open.set()


@pytest.fixture
def workers(tmp_path, server, monkeypatch):
    server_url("POSTGRES")
    (tmp_path / "dagster.yaml").write_text(INSTANCE)
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    monkeypatch.setenv("REGRESS_BROKER", server_url("REDIS"))
    project(tmp_path, server)
    broker = dict.fromkeys(["CELERY_BROKER_URL", "CELERY_RESULT_BACKEND"], server_url("REDIS"))
    started = [
        subprocess.Popen(
            [BIN / "celery", *WORKER.split(), "-n", name],
            cwd=tmp_path,
            env=os.environ | broker,
            start_new_session=True,
        )
        for name in "ab"
    ]
    yield started
    for worker in started:
        kill(worker)


def project(root, server, **config):
    entry = {"concurrency": CONCURRENCY, "price": {"input": 10_000, "output": 0}}  # A dollar a call.
    live_project(root, server, CASES, old=entry, new=entry, shards=2, **config)


def kill(worker):
    """With its children, as when its host is lost."""
    with suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()


def last_gate():
    with dg.DagsterInstance.get() as instance:
        return instance.event_log_storage.get_asset_check_execution_history(GATE, limit=1)[0].evaluation


def both_shards_are_buying(root):
    """One shard alone claims no more than both models' concurrency."""
    return len(list((root / "data/store/claims").glob("*"))) > 2 * CONCURRENCY


def test_a_run_that_loses_a_host_fails_and_its_retry_buys_only_the_calls_in_flight(
    tmp_path, server, model, workers, monkeypatch
):
    with serving(tmp_path) as ui, dg.DagsterInstance.get() as instance:
        lost = graphql(ui, LAUNCH)["run"]["runId"]
        wait_until(lambda: both_shards_are_buying(tmp_path), "both shards", every=0.01)
        model.open.set()
        wait_until(lambda: len(server.calls) > CASES // 2, "half of the calls", every=0.01)
        most = dict(model.most)
        kill(workers[0])
        instance.add_run_tags(lost, {"dagster/max_runtime": "1"})  # As if the instance's limit had come.
        wait_until(lambda: "loses a worker" in str(last_gate()), "a red gate")
        assert instance.get_run_by_id(lost).is_finished and not last_gate().passed
    assert most == {"old": CONCURRENCY, "new": CONCURRENCY}
    assert not (tmp_path / "data/reports/v1/new/diff.json").exists()

    assert materialize(tmp_path, "v1|new").code == 1
    retried = stored_diff(tmp_path)
    assert (retried["verdict"], list(retried["regressed_cases"])) == ("fail", [f"c{n}" for n in range(5)])
    stored, calls = len(list((tmp_path / "data/store/replies").glob("*/*.json"))), len(server.calls)
    assert stored >= 2 * CASES and calls - stored <= 2 * CONCURRENCY

    monkeypatch.delenv("REGRESS_BROKER")
    monkeypatch.delenv("DAGSTER_HOME")
    assert run(tmp_path, "regress", "compare", "--json").diff == retried
    assert len(server.calls) == calls


def test_the_cost_cap_holds_across_workers(tmp_path, server, model, workers):
    project(tmp_path, server, max_cost_usd=30)
    with ThreadPoolExecutor() as pool:
        done = pool.submit(materialize, tmp_path, "v1|new")
        wait_until(lambda: both_shards_are_buying(tmp_path) or done.done(), "both shards", every=0.01)
        model.open.set()
    diff = stored_diff(tmp_path)
    assert diff["verdict"] == "error" and "max_cost_usd (30)" in diff["reasons"][0]
    assert 30 <= len(server.calls) <= 30 + 2 * CONCURRENCY
    assert diff["rates"] and diff["reasons"][0] in last_gate().description
    assert last_gate().metadata["total_bought_in_this_run"].value.startswith(f"{len(server.calls)} calls")
