"""The repair of a partition's prompts: an asset beside the comparison, which withdraws no verdict."""

import textwrap

import dagster as dg

from regress_pipeline.orchestration import metadata
from regress_pipeline.orchestration.partitions import names_in
from regress_pipeline.orchestration.resources import ProjectResource
from regress_pipeline.orchestration.step import is_asked_for_alone, step
from regress_pipeline.workflows.fix.trials import MAX_REPLIES

_ASSET = "prompt_repair"
_SKIPPED = "Nothing was bought, as the run has other assets too. For a repair, launch the job `fix`."


class FixConfig(dg.Config):
    write: bool = False
    examples: bool | None = None
    writer: str | None = None
    no_writer: bool = False
    max_replies: int = MAX_REPLIES


def fix_asset(partitions: dg.MultiPartitionsDefinition) -> dg.AssetsDefinition:
    @dg.asset(name=_ASSET, deps=["diff"], partitions_def=partitions, group_name="repair")
    def prompt_repair(
        context: dg.AssetExecutionContext, config: FixConfig, project: ProjectResource
    ) -> dg.MaterializeResult[None]:
        """One row per route that regressed: a repaired prompt and its proof on sealed cases.

        It buys replies when it is materialized alone, and nothing in a run with other assets.
        """
        from regress_pipeline.workflows.fix.run import fix  # Every comparison loads these definitions.

        if not is_asked_for_alone(context):
            return dg.MaterializeResult(metadata={"skipped": _SKIPPED})
        run = project.run(project.inputs(*names_in(context.run)), "fix")
        with run, step(context, run, owns_verdict=False):
            writer = not config.no_writer and (config.writer or True)
            found = fix(
                run,
                writer=writer,
                max_replies=config.max_replies,
                write=config.write,
                examples=config.examples,
            )
        shown: metadata.Metadata = {
            "dagster/row_count": len(found.routes),
            "proven": not found.exit_code,
            "result": " ".join(found.closing()),
        }
        for route in found.routes:
            shown[f"{route.route}: result"] = " ".join([f"{route.status}.", route.reason, *route.notes])
            if route.diff:  # Indented, as a prompt may hold any fence.
                shown[f"{route.route}: diff"] = dg.MetadataValue.md(textwrap.indent(route.diff, "    "))
                shown[f"{route.route}: overhead"] = route.overhead()
            if table := route.table():
                shown[f"{route.route}: sealed cases"] = metadata.table(table)
        return dg.MaterializeResult(metadata=shown | metadata.of_run(found.spend))

    return prompt_repair


fix_job = dg.define_asset_job("fix", _ASSET, description="Repairs the prompts where the last run regressed.")
