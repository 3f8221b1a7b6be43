"""The partitions that regress.yaml names, read even when the rest of the file is wrong.

A run with a broken configuration must still find the verdict that it has to withdraw.
"""

import os
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.config.project import DATASET_VARIABLE, read_source
from regress_pipeline.config.schema import is_partition_key
from regress_pipeline.errors import RegressError


@dataclass(frozen=True)
class Outline:
    datasets: list[str]
    models: list[str]
    dataset: str | None
    """The current version, or None if the file leaves that unclear; likewise `candidate`."""
    candidate: str | None


def read_outline(root: Path) -> Outline:
    try:
        data = read_source(root).data
    except RegressError:
        data = None
    data = data if isinstance(data, dict) else {}
    datasets, models = _names(data.get("datasets")), _names(data.get("models"))
    dataset = os.environ.get(DATASET_VARIABLE) or data.get("dataset") or (datasets[-1] if datasets else None)
    candidate = data.get("candidate")
    return Outline(
        datasets, models, dataset if dataset in datasets else None, candidate if candidate in models else None
    )


def _names(section: object) -> list[str]:
    return [name for name in section if is_partition_key(name)] if isinstance(section, dict) else []
