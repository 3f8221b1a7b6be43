"""The repair of a partition's prompts: an asset beside the comparison, which withdraws no verdict."""

import textwrap
from typing import TYPE_CHECKING

import dagster as dg

from regress_pipeline.config.project import Partition
from regress_pipeline.orchestration import advice, metadata
from regress_pipeline.orchestration.metadata import Metadata, Results
from regress_pipeline.orchestration.resources import new_run
from regress_pipeline.orchestration.scope import PROJECT, Check, Scope
from regress_pipeline.orchestration.step import aside, is_asked_for_alone, require_partition
from regress_pipeline.workflows.fix import MAX_REPLIES

if TYPE_CHECKING:
    from regress_pipeline.workflows.fix.result import Fix

_ASSET = "prompt_repair"
_WIDTH = 56
_PROVEN = Check("proven", "Red when a route has no proven repair.")


class FixConfig(dg.Config):
    write: bool = False
    examples: bool | None = None
    writer: str | None = None
    no_writer: bool = False
    max_replies: int = MAX_REPLIES


def fix_definitions(scope: Scope) -> dg.Definitions:
    @scope.asset(_ASSET, "repair", "diff", check=_PROVEN, needs=PROJECT, can_skip=True)
    def prompt_repair(context: dg.AssetExecutionContext, config: FixConfig) -> Results:
        """One row per route that regressed: a repaired prompt and its proof on sealed cases.

        It buys replies when it is materialized alone, and nothing in a run with other assets.
        """
        from regress_pipeline.workflows.fix.run import fix  # Every step loads this module.

        if is_asked_for_alone(context):
            with aside(new_run(scope, context, *scope.names_in(context.run), kind="fix")) as run:
                require_partition(context)
                found = fix(run, **config.model_dump())
            shown = _shown(scope, found, run.inputs.partition)
        else:
            shown = _as_it_stands(scope, context)
        if context.selected_asset_keys:  # A backfill would wait for ever for an asset that is not made.
            yield dg.MaterializeResult(metadata=shown)
        if "proven" in shown:
            said: Metadata = {name: shown[name] for name in ("result", "next") if name in shown}
            yield dg.AssetCheckResult(passed=shown["proven"], description=shown["result"], metadata=said)

    writing = {"ops": {prompt_repair.op.name: {"config": {"write": True}}}}
    jobs = [
        scope.job("fix", prompt_repair.keys, "Repairs the prompts where the last run regressed."),
        scope.job("write_fix", prompt_repair.keys, "Adds a proven repair to regress.yaml.", config=writing),
    ]
    return dg.Definitions(assets=[prompt_repair], jobs=jobs)


def _shown(scope: Scope, found: "Fix", partition: Partition) -> Metadata:
    """The diffs come last, as they are long."""
    statuses = [f"{route.route}: {route.status}." for route in found.routes]
    shown: Metadata = {
        "proven": len(found.proven) == len(found.routes),
        "result": " ".join([*statuses, *found.summary()]),
        "next": _next(scope, found, partition),
        "dagster/row_count": len(found.routes),
        **metadata.of_run(found.spend),
    }
    for route in found.routes:
        shown[f"{route.route}: result"] = " ".join([f"{route.status}.", route.reason, *route.notes])
        if route.diff:
            shown[f"{route.route}: overhead"] = route.overhead()
    for route in found.routes:
        if table := route.table():
            shown[f"{route.route}: sealed cases"] = metadata.table(table)
        if route.diff:
            shown[f"{route.route}: diff"] = dg.MetadataValue.md(_code_block(route.diff))
    return shown


def _code_block(diff: str) -> str:
    """Indented, as a prompt may hold any fence, and wrapped, as a long line would widen the whole page."""
    lines = (
        part for line in diff.splitlines() for part in textwrap.wrap(line, _WIDTH, subsequent_indent=line[:1])
    )
    return textwrap.indent("\n".join(lines), "    ")


def _next(scope: Scope, found: "Fix", partition: Partition) -> str:
    if found.written:
        comparing = advice.to_compare(scope, Partition(partition.dataset, found.written))
        return f"{found.written} is in regress.yaml. Click Catalog > Reload definitions, and then {comparing}"
    if found.withheld:
        return (
            f"Nothing was changed. If those messages may ship, launch {scope.name('write_fix')} with "
            "`examples: true` in its Launchpad. With `false`, it looks for a repair without them."
        )
    if found.proven:
        writing = advice.to_materialize(scope, "write_fix", partition)
        return f"To add the repair as a model, which buys nothing more, {writing}."
    return f"Nothing was changed. After a change of your own, {advice.to_compare(scope, partition)}"


def _as_it_stands(scope: Scope, context: dg.AssetExecutionContext) -> Metadata:
    """The partition's last repair, which a run that makes none must not hide."""
    partition = scope.partition_of(context.run)
    made = dg.AssetRecordsFilter(scope.key(_ASSET), asset_partitions=[partition.key] if partition else None)
    shown: Metadata = {}
    for last in context.instance.fetch_materializations(made, limit=1).records:
        assert last.asset_materialization
        entries = last.asset_materialization.metadata.items()
        shown = {name: e if isinstance(e, dg.MarkdownMetadataValue) else e.value for name, e in entries}
    again = advice.to_materialize(scope, "fix", partition)
    return metadata.unspent(shown) | {"skipped": f"This run bought nothing. For a new repair, {again}."}
