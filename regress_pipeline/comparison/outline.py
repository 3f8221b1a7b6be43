"""The partitions and the schedule that regress.yaml names, known even when the file is wrong.

A run with a broken configuration must still find the one verdict that it has to withdraw.
"""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from regress_pipeline.config.project import DATASET_VARIABLE, DataFolder, Project, read_source
from regress_pipeline.config.schema import ScheduleConfig, is_partition_key
from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1


class Outline(BaseModel, defer_build=True):
    format: int = FORMAT
    datasets: list[str]
    models: list[str]
    dataset: str | None
    """The current version, or None if the file leaves that unclear; likewise `candidate`."""
    candidate: str | None
    schedule: ScheduleConfig = ScheduleConfig()


def read_outline(root: Path, data: DataFolder) -> Outline:
    """What cannot be read is as it was when the file was last right."""
    outline, source = _outline({}), {}
    with suppress(RegressError):
        outline = _outline(source := read_source(root).data)
    if not (outline.datasets and outline.models):
        outline = _remembered(data) or outline
    else:
        try:
            outline.schedule = ScheduleConfig.model_validate(source.get("schedule"))
        except ValidationError:
            outline.schedule = (_remembered(data) or outline).schedule
    if asked := os.environ.get(DATASET_VARIABLE):
        outline.dataset = asked if asked in outline.datasets else None
    return outline


def remember_outline(project: Project) -> None:
    outline = _outline(project.source.data).model_copy(update={"schedule": project.config.schedule})
    if outline != _remembered(project.data):
        project.work_folder()  # Keeps it out of Git.
        write_text(_file(project.data), outline.model_dump_json())


def _outline(data: object) -> Outline:
    data = data if isinstance(data, dict) else {}
    datasets, models = _names(data.get("datasets")), _names(data.get("models"))
    dataset, candidate = data.get("dataset") or (datasets[-1] if datasets else None), data.get("candidate")
    return Outline(
        datasets=datasets,
        models=models,
        dataset=dataset if dataset in datasets else None,
        candidate=candidate if candidate in models else None,
    )


def _names(section: object) -> list[str]:
    return [name for name in section if is_partition_key(name)] if isinstance(section, dict) else []


def _remembered(data: DataFolder) -> Outline | None:
    return read_stored(_file(data), Outline, FORMAT, expendable=True)


def _file(data: DataFolder) -> Path:
    return data / "work" / "outline.json"
