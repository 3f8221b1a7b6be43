"""One project's place in a code location: its folders, its names and its partitions."""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import dagster as dg
from msgspec import Struct

from regress_pipeline.comparison.outline import read_outline
from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import DataFolder, Partition

PROJECT, RUN = "project", "regress_run"
"""The resources: the project's settings, and the run that the steps towards a verdict share."""


class Check(NamedTuple):
    name: str
    description: str
    blocking: bool = False


class Scope(Struct, frozen=True, dict=True):
    """Every name that Dagster is given comes from here, so that two projects never share one."""

    root: Path
    data: DataFolder
    prefix: Sequence[str] = ()
    deps: Sequence[dg.AssetKey] = ()
    """The host's assets that write the logs."""
    unlisted: Sequence[str] = ()
    """Models that a command named, and that may have no entry in regress.yaml."""

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([*self.prefix, asset])

    def name(self, plain: str) -> str:
        """Of a job, op, group, resource, schedule or sensor."""
        return re.sub(r"\W", "_", "_".join([*self.prefix, plain]), flags=re.ASCII)

    @cached_property
    def partitions(self) -> dg.MultiPartitionsDefinition:
        """Dataset by model. They are static, because CI's Dagster instance is empty.

        Other faults in regress.yaml wait for a run, which can then report them on its partition.
        """
        outline = read_outline(self.root, self.data)
        if not (outline.datasets and outline.models):
            load_project(self.root, self.data)  # Raises, and says what is wrong.
        return dg.MultiPartitionsDefinition(
            {
                "dataset": dg.StaticPartitionsDefinition(outline.datasets),
                "model": dg.StaticPartitionsDefinition([*dict.fromkeys([*outline.models, *self.unlisted])]),
            }
        )

    def partition(self, key: str | None) -> Partition | None:
        """None for a key that is not ours, such as the day of the host's logs."""
        return Partition(*key.split("|")) if key and key in self.partitions.get_partition_keys() else None

    def partition_of(self, run: dg.DagsterRun) -> Partition | None:
        """That of a run, which its unpartitioned assets can see too."""
        return self.partition(run.tags.get("dagster/partition"))

    def names_in(self, run: dg.DagsterRun) -> tuple[str | None, str | None]:
        partition = self.partition_of(run)
        return (partition.dataset, partition.model) if partition else (None, None)

    def spec(
        self, name: str, group: str, *after: str | dg.AssetKey, partitioned: bool = True, **more: Any
    ) -> dg.AssetSpec:
        """An asset that comes `after` some of ours, or of the host's."""
        deps = [self.key(other) if isinstance(other, str) else other for other in after]
        partitions = self.partitions if partitioned else None
        return dg.AssetSpec(
            self.key(name), group_name=self.name(group), deps=deps, partitions_def=partitions, **more
        )

    def asset(
        self,
        name: str,
        group: str,
        *after: str | dg.AssetKey,
        check: Check | None = None,
        needs: str = RUN,
        can_skip: bool = False,
        **more: Any,
    ) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
        """Makes a function the asset of that `spec`. Only if it `can_skip` may a run leave out its check."""
        spec = self.spec(name, group, *after, **more)
        check_spec = partial(dg.AssetCheckSpec, asset=spec.key, partitions_def=spec.partitions_def)
        with warnings.catch_warnings(action="ignore", category=dg.PreviewWarning):
            checks = [check_spec(**check._asdict())] if check else []
        return dg.multi_asset(
            name=spec.key.to_python_identifier(),
            specs=[spec],
            check_specs=checks,
            required_resource_keys={self.name(needs)},
            can_subset=can_skip,
        )

    def job(self, name: str, assets: Iterable[dg.AssetKey], description: str, **more: Any) -> Any:
        """It has the very assets that are named, and none of the host's upstream of them."""
        return dg.define_asset_job(self.name(name), list(assets), description=description, **more)
