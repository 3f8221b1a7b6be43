"""What every asset does around its work: begin the run, and turn a fault into an `error` verdict."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import dagster as dg

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.run import STOPPED, Run
from regress_pipeline.config.project import Partition
from regress_pipeline.errors import RegressError, describe
from regress_pipeline.eventloop import run_sync
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration import advice, gate, metadata
from regress_pipeline.orchestration.partitions import partition_of
from regress_pipeline.storage.tables import StaleError

_NO_COMPARISON = set(
    map(
        dg.AssetKey,
        (
            "production_logs",
            "scrubbed_logs",
            "golden_set",
            "baseline_drift",
            "suite_audit",
            "traffic",
            "prompt_repair",
        ),
    )
)
_FIRST_TO_BUY = dg.AssetKey("candidate_outputs")


class _Concluded(Exception):
    """The step has published the run's `error` verdict itself."""


def compares(selected: Collection[dg.AssetKey]) -> bool:
    """Whether a run of these assets owns its partition's verdict."""
    return not _NO_COMPARISON.issuperset(selected)


def selection(context: dg.AssetExecutionContext) -> Collection[dg.AssetKey]:
    """The assets of the whole run."""
    return context.job_def.asset_layer.selected_asset_keys


def is_asked_for_alone(context: dg.AssetExecutionContext) -> bool:
    """Dagster cannot leave an asset out of Materialize all, and a backfill may give it a run of its own."""
    return set(selection(context)) == {context.asset_key} and "dagster/backfill" not in context.run.tags


@contextmanager
def step(context: dg.AssetExecutionContext, run: Run, *, owns_verdict: bool | None = None) -> Iterator[None]:
    """By default, a step owns the partition's verdict, and `gate` with it, if its run compares anything."""
    gated = _gated(context) if owns_verdict is None else None
    message, resumable = None, True
    try:
        if context.assets_def.partitions_def and not context.has_partition_key:
            raise RegressError(
                "This asset needs a partition. Pick a dataset and a model when you click Materialize, "
                "or add --partition 'DATASET|MODEL'."
            )
        if (compares(selection(context)) if owns_verdict is None else owns_verdict) and not run.reports:
            run.begin()
            if gated and not _reaches_diff(context):
                _log(context, gate.withdrawn(context.instance, gated))
        yield
        return
    except _Concluded:
        pass
    except Exception as error:
        message, resumable = describe(error), not isinstance(error, StaleError)
    except BaseException:
        _show_error(context, run, run.broken(STOPPED), gated)
        raise
    finally:
        run.inputs.progress.close()
    if message is None:
        diff = run.diff
    else:
        diff = run.broken(message) if owns_verdict is False else run.fail(message)
    assert diff is not None
    said = [*diff.reasons, *filter(None, [_show_error(context, run, diff, gated, resumable=resumable)])]
    # Raised out here so that Dagster does not store the original exception, which may hold log text.
    raise dg.Failure("\n".join(said), allow_retries=False) from None


def run_stage(context: dg.AssetExecutionContext, run: Run, stage: stages.Stage) -> stages.Made:
    """A stage that lacks a reply or a grade fails its own step, so that a retry starts there and buys it.

    Dagster then skips the later steps. So this one does their work first, to leave the full `error` diff.
    """
    made = run_sync(stage(run))
    if gap := next(filter(None, (sample.gap for sample in made.samples)), None):
        if not _reaches_diff(context):
            raise RegressError(gap)
        diff = run_sync(stages.run_after(run, stage))
        if diff.verdict == "error":  # If not, the gate had no use for what is missing.
            run.finish(diff)
            raise _Concluded
    return made


def show_leak(context: dg.AssetExecutionContext, run: Run, message: str) -> None:
    """For `no_pii`, which ends the run by failing as a check, with no exception."""
    _show_error(context, run, run.fail(message), _gated(context), resumable=False)


def _show_error(
    context: dg.AssetExecutionContext,
    run: Run,
    diff: Diff,
    partition: Partition | None,
    *,
    resumable: bool = True,
) -> str | None:
    """Turn the partition's `gate` red, if there is one. Gives what to do next."""
    if partition is None:
        return None
    # A retry repeats only what its run selected, which may have left out what has to be bought.
    resumable = resumable and _FIRST_TO_BUY in selection(context) and _reaches_diff(context)
    next_step = f"To go on, {(advice.to_resume if resumable else advice.to_compare)(partition)}"
    more = {"next": next_step} | metadata.of_run(run.budget.total())
    _log(
        context,
        gate.decided(context.instance, partition, diff, run.reports if run.diff else None, more),
    )
    return next_step


def _gated(context: dg.AssetExecutionContext) -> Partition | None:
    return partition_of(context.run) if compares(selection(context)) else None


def _reaches_diff(context: dg.AssetExecutionContext) -> bool:
    steps = context.run.step_keys_to_execute
    return gate.GATE.asset_key in selection(context) and (not steps or "diff" in steps)


def _log(context: dg.AssetExecutionContext, events: gate.Events) -> None:
    for event in events:
        context.log_event(event)
