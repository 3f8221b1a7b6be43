import pytest

from regress_pipeline.checks.results import make_results
from regress_pipeline.comparison.project import open_project
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.gate.compare import make_diff
from regress_pipeline.gate.confirmations import make_confirmations
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.outputs import make_outputs
from regress_pipeline.report.files import publish


@pytest.fixture
def compare(tmp_path):
    """The stages of `regress compare` in `tmp_path`, without the second that Dagster takes."""

    def run(model=None):
        project = open_project(tmp_path)
        partition = project.partition(None, model)
        golden = build_golden(project, partition.dataset)
        for stage in (make_outputs, make_results, make_confirmations):
            stage(project, partition, golden, Budget())
        diff = make_diff(project, partition, golden)
        publish(tmp_path, partition, diff)
        return diff

    return run
