"""The schedule and the sensor under a real daemon. Much of the time goes on waiting for the minute."""

import json
import random
import time
from collections import Counter

import pytest

from regress_pipeline_tests.orchestration.serving import graphql, serving
from regress_pipeline_tests.projects import live_project, stored_diff
from regress_pipeline_tests.servers import wait_until

pytestmark = pytest.mark.slow

HERE = 'repositoryLocationName: "regress", repositoryName: "__repository__"'
SENSOR = f'sensorSelector: {{{HERE}, sensorName: "compare_new"}}'
SCHEDULE = f'scheduleSelector: {{{HERE}, scheduleName: "baseline_refresh"}}'
CHANGED = [f"c{n}" for n in range(95, 100)]


class FlakyModel:
    """Wrong three times in ten on twelve cases. Each case has its own seed, whatever the order of calls."""

    def __init__(self):
        self.dice = {f"q{n}": random.Random(n) for n in range(12)}
        self.changed, self.said = [], Counter()

    def __call__(self, call):
        slips = call.model == "old" and call.message in self.dice and self.dice[call.message].random() < 0.3
        self.said["slip"] += slips
        return "no" if slips or call.message.replace("q", "c") in self.changed else "yes"


def runs(ui, job):
    fields = "runId status creationTime tags {key value}"
    found = graphql(
        ui, f'{{runsOrError(filter: {{pipelineName: "{job}"}}) {{... on Runs {{results {{{fields}}}}}}}}}'
    )
    return [run | {tag["key"]: tag["value"] for tag in run["tags"]} for run in reversed(found["results"])]


def finished(ui, job, since=0):
    ended = (run for run in runs(ui, job) if run["status"] in ("SUCCESS", "FAILURE"))
    return next((run for run in ended if run["creationTime"] > since), None)


def check_of(ui, run):
    query = 'assetCheckExecutions(assetKey: {path: ["baseline_drift"]}, checkName: "no_drift", limit: 20)'
    return next(
        e["status"] for e in graphql(ui, f"{{{query} {{runId status}}}}") if e["runId"] == run["runId"]
    )


def test_the_schedule_bears_flakiness_and_catches_drift_and_the_sensor_compares_a_new_model(
    tmp_path, server, regress
):
    model = server.answer = FlakyModel()
    every_minute = {"cases": 100, "schedule": {"cron": "* * * * *", "timezone": "Europe/Berlin"}}
    live_project(tmp_path, server, **every_minute)
    assert regress("promote", "old").code == 0
    record = (tmp_path / "data/baselines/v1.jsonl").read_bytes()
    model.said.clear()

    with serving(tmp_path) as ui:
        graphql(ui, f"mutation {{startSchedule({SCHEDULE}) {{__typename}}}}")
        graphql(ui, f"mutation {{startSensor({SENSOR}) {{__typename}}}}")
        ticks = f"{{sensorOrError({SENSOR}) {{... on Sensor {{sensorState {{ticks {{skipReason}}}}}}}}}}"
        wait_until(lambda: "Now watching" in str(graphql(ui, ticks)), "the sensor's first look")
        models = {name: server.entry("chat", name) for name in ("old", "new", "newer")}
        live_project(tmp_path, server, models=models, **every_minute)
        graphql(ui, 'mutation {reloadRepositoryLocation(repositoryLocationName: "regress") {__typename}}')

        calm = wait_until(lambda: finished(ui, "refresh_baseline"), "the schedule")
        compared = wait_until(lambda: finished(ui, "compare"), "the sensor")
        assert (calm["dagster/schedule_name"], calm["status"]) == ("baseline_refresh", "SUCCESS")
        assert check_of(ui, calm) == "SUCCEEDED" and model.said["slip"]
        assert (compared["status"], stored_diff(tmp_path, model="newer")["verdict"]) == ("SUCCESS", "pass")

        model.changed, since = CHANGED, time.time()
        drifted = wait_until(lambda: finished(ui, "refresh_baseline", since), "the next refresh")
        found = json.loads((tmp_path / "data/drift/v1/diff.json").read_text())
        assert (drifted["status"], check_of(ui, drifted)) == ("FAILURE", "FAILED")
        assert found["verdict"] == "fail" and set(CHANGED) <= set(found["regressed_cases"])
        assert [run["dagster/partition"] for run in runs(ui, "compare")] == ["v1|newer"]

    assert (tmp_path / "data/baselines/v1.jsonl").read_bytes() == record
