"""Which dataset versions have a baseline of record."""

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.catalogue import Version
from regress_pipeline.errors import RegressError
from regress_pipeline.replay.baseline.file import promoted_baseline


def with_record(project: Project, version: Version) -> Version:
    try:
        record = promoted_baseline(project, version.version)
    except RegressError as error:
        return version.model_copy(update={"problem": version.problem or str(error)})
    found = (
        {"baseline_of_record": record.header.model, "record_from": record.header.dataset} if record else {}
    )
    return version.model_copy(update=found)
