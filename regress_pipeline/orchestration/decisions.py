"""The jobs that change the project: promoting a model, and drafting the next dataset version.

They have no asset, so that no Materialize all, backfill or automation ever takes a decision.
"""

import re
from collections.abc import Callable

import dagster as dg
from pydantic import Field

from regress_pipeline.comparison import promotion
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.eventloop import run_sync
from regress_pipeline.orchestration import advice, watch
from regress_pipeline.orchestration.resources import new_run
from regress_pipeline.orchestration.scope import PROJECT, Scope
from regress_pipeline.orchestration.step import aside


class UpdateConfig(dg.Config):
    dataset: str | None = Field(default=None, description="The dataset version. Default: the current one.")


class PromoteConfig(UpdateConfig):
    model: str | None = Field(default=None, description="Its name under `models`. Default: the candidate.")
    force: bool = Field(default=False, description="Without a passed gate. Needs `reason`.")
    reason: str | None = Field(default=None, description="Why. It is kept in the record.")
    refreshed: bool = Field(default=False, description="Adopt the last scheduled refresh.")
    saved: bool = Field(default=False, description="Add new cases, with the saved request.")


def decision_jobs(scope: Scope) -> list[dg.JobDefinition]:
    @_job(scope, "promote", "record_baseline", PromoteConfig())
    def promote(context: dg.OpExecutionContext, config: PromoteConfig) -> None:
        """Makes a model the baseline of record."""
        asked = config.model_dump(exclude={"dataset", "model"})
        with aside(new_run(scope, context, config.dataset, config.model, kind="promote")) as run:
            try:
                done = run_sync(promotion.promote_as_asked(run, **asked))
            except RegressError as error:
                raise _with_settings(error) from None
        project = run.inputs.project
        for line in (*run.inputs.screen(done.notes), *done.closing(project)):
            context.log.info(line)
        watch.follow_refresh(scope, context.instance, project)
        for partition in watch.gated_partitions(scope, context.instance):
            watch.follow_gate(scope, context.instance, project, partition)

    @_job(scope, "update", "draft_version", UpdateConfig())
    def update(context: dg.OpExecutionContext, config: UpdateConfig) -> None:
        """Drafts the next version from what is new in the logs."""
        from regress_pipeline.workflows.update import draft_update  # Every step loads this module.

        with aside(new_run(scope, context, config.dataset)) as run:
            done = draft_update(run.inputs)
        drafted = (
            f"Drafted {done.version}, with {plural(done.added, 'new case')}. Look over regress.yaml, click "
            f"Catalog > Reload definitions, and then {advice.to_materialize(scope, 'compare')}."
        )
        closing = drafted if done.version else "There is nothing to add."
        for line in (*done.traffic.changes, done.traffic.headline, *done.edits, closing):
            context.log.info(line)

    return [promote, update]


def _job(scope: Scope, name: str, step: str, defaults: dg.Config) -> Callable[..., dg.JobDefinition]:
    """Makes a function the one step of a job, whose Launchpad opens with every setting in view."""

    def define(work: Callable[..., None]) -> dg.JobDefinition:
        needs = {scope.name(PROJECT)}
        op = dg.op(name=scope.name(step), out=dg.Out(dg.Nothing), required_resource_keys=needs)(work)
        config = {"ops": {op.name: {"config": defaults.model_dump()}}}
        graph = dg.GraphDefinition(scope.name(name), description=work.__doc__, node_defs=[op])
        return graph.to_job(config=config)

    return define


def _with_settings(error: RegressError) -> RegressError:
    """The advice of an error names flags, which the Launchpad has as settings."""
    flags = re.findall(r"--(force|reason|refreshed|saved)\b", str(error))
    named = ", ".join(f"`{flag}`" for flag in dict.fromkeys(flags))
    return RegressError(f"{error}\nIn the Launchpad, these are settings: {named}.") if flags else error
