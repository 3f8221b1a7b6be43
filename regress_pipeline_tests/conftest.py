import os
import shutil
import sys

import pytest
from hypothesis import settings

from regress_pipeline.cli.main import main
from regress_pipeline_tests.comparison.fixtures import compare  # noqa: F401
from regress_pipeline_tests.loopback import Loopback
from regress_pipeline_tests.projects import REFERENCE, Outcome

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_environment(monkeypatch):
    """No test may reach the developer's project, Dagster instance or vendor account."""
    for name in list(os.environ):
        if (
            name.startswith(("REGRESS_", "OPENAI_", "ANTHROPIC_", "AZURE_", "AWS_BEARER", "VERTEX_"))
            or name == "DAGSTER_HOME"
        ):
            monkeypatch.delenv(name)


@pytest.fixture
def regress(tmp_path, monkeypatch, capsys):
    """The `regress` command in `tmp_path`, in this process so that Dagster is imported once."""
    monkeypatch.chdir(tmp_path)

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["regress", *arguments])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return command


@pytest.fixture
def server(monkeypatch):
    """A model that says yes until its `answer` is replaced. Retries against it wait next to no time."""
    monkeypatch.setattr("regress_pipeline.replay.client.cached.FIRST_WAIT", 0.001)
    with Loopback(lambda call: "yes") as running:
        yield running


@pytest.fixture
def sonnet_upgrade(tmp_path):
    source = REFERENCE / "sonnet-upgrade"
    if not source.is_dir():
        pytest.skip("the reference data is not beside the repository")
    for file in source.iterdir():
        shutil.copyfile(file, tmp_path / file.name)
    return tmp_path


@pytest.fixture(scope="module")
def browser():
    from regress_pipeline_tests.browser import chromium_page  # Playwright is slow to import.

    with chromium_page() as first:
        yield first.context.browser
