"""A component's automation condition, held to the one comparison that regress.yaml asks for."""

import warnings
from collections.abc import Collection

import dagster as dg

from regress_pipeline.comparison.outline import read_outline
from regress_pipeline.config.project import Partition
from regress_pipeline.orchestration.scope import Scope

_ABOUT = "Applies the automation condition, to the candidate on the current dataset version. It spends money."


class IsCurrent(dg.AutomationCondition[dg.AssetKey]):
    """Alone, a condition would buy the replies of every model on every version."""

    def __init__(self, scope: Scope) -> None:
        self._scope = scope

    @property
    def name(self) -> str:
        return "is_the_candidate_on_the_current_dataset"

    def evaluate(self, context: dg.AutomationContext[dg.AssetKey]) -> dg.AutomationResult[dg.AssetKey]:
        outline = read_outline(self._scope.root, self._scope.data)
        keys = (
            {Partition(outline.dataset, outline.candidate).key}
            if outline.dataset and outline.candidate
            else set()
        )
        return dg.AutomationResult(
            context, context.candidate_subset.compute_intersection_with_partition_keys(keys)
        )


def automated(
    scope: Scope,
    definitions: dg.Definitions,
    keys: Collection[dg.AssetKey],
    condition: dg.AutomationCondition[dg.AssetKey],
) -> dg.Definitions:
    def with_condition(spec: dg.AssetSpec) -> dg.AssetSpec:
        if spec.key not in keys:
            return spec
        return spec.replace_attributes(
            automation_condition=condition & IsCurrent(scope) if spec.partitions_def else condition
        )

    with warnings.catch_warnings(action="ignore", category=dg.BetaWarning):
        sensor = dg.AutomationConditionSensorDefinition(
            scope.name("automation"),
            target=list(keys),
            default_status=dg.DefaultSensorStatus.RUNNING,
            description=_ABOUT,
            use_user_code_server=True,  # The daemon itself evaluates only Dagster's own conditions.
        )
    with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
        return dg.Definitions.merge(
            definitions.map_asset_specs(func=with_condition), dg.Definitions(sensors=[sensor])
        )
