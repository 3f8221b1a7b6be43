"""What every asset does around its work: begin the run, and turn a fault into an `error` verdict."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC

import dagster as dg

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import LeakError
from regress_pipeline.comparison.run import STOPPED, Run
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, metadata
from regress_pipeline.orchestration.scope import RUN, Scope
from regress_pipeline.orchestration.verdicts import ShownVerdict
from regress_pipeline.storage.tables import StaleError

COMPARISON = (*stages.OUTPUTS, stages.RESULTS, stages.FURTHER_RESULTS, "diff")
"""A run that has any of these assets owns its partition's verdict."""
_LEFT_OUT = "A run that left out `diff` made its inputs again, so the old reports were removed."


def is_asked_for_alone(context: dg.AssetExecutionContext) -> bool:
    """Dagster cannot leave an asset out of Materialize all, whose backfill may give it a run of its own."""
    backfill = context.instance.get_backfill(context.run.tags.get("dagster/backfill", ""))
    asked = {*_selection(context), *((backfill and backfill.asset_selection) or ())}
    return len(asked) == 1 and asked == context.selected_asset_keys


@contextmanager
def aside(run: Run) -> Iterator[Run]:
    """For work beside the comparison, whose fault withdraws no verdict."""
    try:
        with run:
            yield run
        return
    except Exception as error:
        reasons = run.broken(describe(error)).reasons
    raise failure(*reasons) from None


def failure(*lines: str) -> dg.Failure:
    """Raise it `from None`, so that Dagster stores no exception that may hold log text."""
    return dg.Failure("\n".join(lines), allow_retries=False)


@contextmanager
def step(scope: Scope, context: dg.AssetExecutionContext, *, begins: bool = True) -> Iterator[Run]:
    """One on the way from logs to a verdict. Steps that run side by side do not `begin`, which locks."""
    run: Run = getattr(context.resources, scope.name(RUN))
    partition = scope.partition_of(context.run)
    compares = any(scope.key(asset) in _selection(context) for asset in COMPARISON)
    gate = ShownVerdict(scope, context.instance, partition, context.run) if partition and compares else None

    def show(diff: Diff, *, resumable: bool) -> list[str]:
        """Turn the partition's `gate` red, if the run owns it. Gives what to do next."""
        if not (gate and partition):
            return []
        # A retry repeats only what its run selected, which may have left out what has to be bought.
        buys = scope.key("candidate_outputs") in _selection(context)
        how = advice.to_resume if resumable and buys and _reaches_diff(scope, context) else advice.to_compare
        next_step = f"To go on, {how(scope, partition)}"
        more = {"next": next_step} | metadata.of_run(run.budget.total())
        gate.replace(diff, run.reports if run.diff else None, more)
        return [next_step]

    try:
        require_partition(context)
        if _has_a_process_of_its_own(context):
            record = context.instance.get_run_record_by_id(context.run.run_id)
            assert record
            run.as_step_of(context.run.run_id, record.create_timestamp.astimezone(UTC))
        if gate and begins and not run.reports:
            run.begin()
            if not _reaches_diff(scope, context):
                gate.withdraw(_LEFT_OUT)
        yield run
        return
    except Exception as error:
        message, resumable = describe(error), not isinstance(error, StaleError | LeakError)
    except BaseException:
        show(run.broken(STOPPED), resumable=True)
        raise
    finally:
        run.inputs.progress.close()
    if gate and not begins:
        with suppress(RegressError):
            run.begin()
    # `run_stage` may have published a fuller `error` already.
    diff = run.diff if run.diff and run.diff.verdict == "error" else run.fail(message)
    raise failure(*diff.reasons, *show(diff, resumable=resumable)) from None


def require_partition(context: dg.AssetExecutionContext) -> None:
    if context.assets_def.partitions_def and not context.has_partition_key:
        raise RegressError(
            "This asset needs a partition. Pick a dataset and a model when you click Materialize, "
            "or add --partition 'DATASET|MODEL'."
        )


def run_stage(scope: Scope, context: dg.AssetExecutionContext, run: Run, stage: stages.Stage) -> stages.Made:
    """A stage that lacks a reply or a grade fails its own step, so that a retry starts there and buys it.

    Dagster then skips the later steps. So this one does their work first, to leave the full `error` diff.
    """
    made = run_sync(stage(run))
    if gap := next(filter(None, (sample.gap for sample in made.samples)), None):
        if _reaches_diff(scope, context):
            diff = run_sync(stages.run_after(run, stage))
            if diff.verdict != "error":  # The gate had no use for what is missing.
                return made
            run.finish(diff)
        raise RegressError(gap)
    return made


def _selection(context: dg.AssetExecutionContext) -> Collection[dg.AssetKey]:
    """The assets of the whole run."""
    return context.job_def.asset_layer.selected_asset_keys


def _reaches_diff(scope: Scope, context: dg.AssetExecutionContext) -> bool:
    steps, diff = context.run.step_keys_to_execute, scope.key("diff")
    return diff in _selection(context) and (not steps or diff.to_python_identifier() in steps)


def _has_a_process_of_its_own(context: dg.AssetExecutionContext) -> bool:
    """Whatever the executor, such a step is given a plan that has only part of the run."""
    here = context.get_step_execution_context().execution_plan.step_keys_to_execute
    return len(here) < len(context.run.step_keys_to_execute or context.job_def.nodes)
