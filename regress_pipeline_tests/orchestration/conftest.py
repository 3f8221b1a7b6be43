import dagster as dg
import pytest

from regress_pipeline_tests.orchestration.instance import Dagster


@pytest.fixture
def dagster(tmp_path):
    with dg.DagsterInstance.ephemeral() as instance:
        yield Dagster(tmp_path, instance)


@pytest.fixture
def at_home(tmp_path, tmp_path_factory, monkeypatch):
    """An instance on disk, which the `regress` command finds too."""
    home = tmp_path_factory.mktemp("dagster")
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    with dg.DagsterInstance.get() as instance:
        yield Dagster(tmp_path, instance)
