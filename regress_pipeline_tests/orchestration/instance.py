"""A project's definitions on a real Dagster instance, in this process."""

import uuid

import dagster as dg
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill
from dagster._core.execution.plan.state import KnownExecutionState

from regress_pipeline.orchestration.standalone import build_definitions

GATE = dg.AssetCheckKey(dg.AssetKey("diff"), "gate")
NO_DRIFT = dg.AssetCheckKey(dg.AssetKey("baseline_drift"), "no_drift")


class Dagster:
    def __init__(self, root, instance):
        self.root, self.instance = root, instance

    def run(self, *only, model="new", job="compare", tags=None):
        """The definitions are loaded anew, as each run from the UI loads them."""
        definitions = build_definitions(self.root)
        job = definitions.resolve_job_def(job) if job else definitions.resolve_implicit_global_asset_job_def()
        return job.execute_in_process(
            instance=self.instance,
            partition_key=f"v1|{model}",
            asset_selection=[dg.AssetKey(name) for name in only] or None,
            raise_on_error=False,
            tags=tags,
        )

    def launch(self, job, **settings):
        """A job that has no partition, with the settings of its one op."""
        job = build_definitions(self.root).resolve_job_def(job)
        config = {"ops": {job.nodes[0].name: {"config": settings}}} if settings else None
        return job.execute_in_process(config, instance=self.instance, raise_on_error=False)

    def backfill(self, *assets):
        """The tags of a run that a backfill of these assets starts."""
        name, status = uuid.uuid4().hex, BulkActionStatus.REQUESTED
        keys = [dg.AssetKey(asset) for asset in assets]
        self.instance.add_backfill(PartitionBackfill(name, status, False, {}, 0.0, asset_selection=keys))
        return {"dagster/backfill": name}

    def tick(self):
        sensor = build_definitions(self.root).resolve_sensor_def("watch_verdicts")
        assert not sensor(dg.build_sensor_context(instance=self.instance)).run_requests

    def overview(self, asset="diff"):
        """What the asset's first page shows."""
        event = self.instance.get_latest_materialization_event(dg.AssetKey(asset))
        return {name: entry.value for name, entry in event.asset_materialization.metadata.items()}

    def to_retry(self, result):
        """The steps that Re-execute > From failure would run."""
        run = self.instance.get_run_by_id(result.run_id)
        return set(KnownExecutionState.build_resume_retry_reexecution(self.instance, run)[0])

    def history(self, key=GATE):
        return self.instance.event_log_storage.get_asset_check_execution_history(key, limit=20)

    @property
    def gate(self):
        return self.history()[0].evaluation

    def red_gates(self):
        """As the check's page counts them."""
        found = self.instance.event_log_storage.get_asset_check_partition_info([GATE])
        return [i.partition_key for i in found if i.is_current and i.latest_execution_status.name == "FAILED"]

    def failed(self, asset):
        """The partitions that a backfill of the failed ones would take."""
        keys = ["v1|new", "v1|old"]
        partitions = build_definitions(self.root).resolve_job_def("compare").partitions_def
        found = self.instance.get_status_by_partition(dg.AssetKey(asset), keys, partitions)
        return [key for key, status in found.items() if status and status.name == "FAILED"]
