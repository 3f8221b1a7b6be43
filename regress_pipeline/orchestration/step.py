"""What every asset does around its work: begin the run, and turn a fault into an `error` verdict."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import dagster as dg

from regress_pipeline.comparison.engine import Engine
from regress_pipeline.errors import RegressError, describe

_NO_COMPARISON = set(
    map(dg.AssetKey, ("production_logs", "scrubbed_logs", "golden_set", "baseline_drift", "suite_audit"))
)


def compares(selected: Collection[dg.AssetKey]) -> bool:
    """Whether a run of these assets owns its partition's verdict."""
    return not _NO_COMPARISON.issuperset(selected)


@contextmanager
def step(
    context: dg.AssetExecutionContext, engine: Engine, *, owns_verdict: bool | None = None
) -> Iterator[None]:
    """By default, a step owns the verdict if its run compares anything."""
    try:
        if context.assets_def.partitions_def and not context.has_partition_key:
            raise RegressError("This asset needs a partition. Add --partition 'DATASET|MODEL'.")
        if (
            compares(context.job_def.asset_layer.selected_asset_keys)
            if owns_verdict is None
            else owns_verdict
        ):
            engine.begin()
        yield
        return
    except Exception as error:
        message = describe(error)
    finally:
        engine.budget.progress.close()
    if owns_verdict is not False:
        engine.fail(message)
    # Raised out here so that Dagster does not store the original exception, which may hold log text.
    raise dg.Failure(message, allow_retries=False) from None
