"""Only a project with older data pays for the code that reads it."""

import shutil
import sys

import pytest

from regress_pipeline_tests.hardening.stored import RELEASES
from regress_pipeline_tests.projects import live_project

PACKAGE = "regress_pipeline.storage.migrations"


@pytest.fixture
def entered(monkeypatch):
    """Gives the package's modules that were imported since the test began."""
    for name in [name for name in sys.modules if name.startswith(PACKAGE)]:
        monkeypatch.delitem(sys.modules, name)
    return lambda: {name.removeprefix(PACKAGE) for name in sys.modules if name.startswith(PACKAGE)}


def test_a_new_project_never_enters_the_migrations(tmp_path, server, regress, entered):
    (tmp_path / "system.txt").write_bytes(b"Be kind.\r\nBe brief.")
    (tmp_path / "judge.py").write_text("def run(message): return {'pass': True, 'reason': 'It answers.'}")
    checks = [{"type": "equals", "value": "yes"}, {"type": "llm-rubric", "value": "Answers."}]
    live_project(
        tmp_path,
        server,
        routes={"default": {"system_file": "system.txt", "checks": checks}},
        judges={"default": {"provider": "python", "function": "judge:run"}},
    )

    assert [regress(command).code for command in ("compare", "promote", "compare", "gate")] == [0] * 4
    shutil.rmtree(tmp_path / "data/store")  # As in another clone.
    assert regress("compare").code == 0

    assert list(tmp_path.glob("data/baselines/verdicts/*")) and entered() == set()


@pytest.mark.parametrize("gone", ["store", "baselines"])
def test_an_older_store_or_record_is_each_enough(tmp_path, regress, entered, gone):
    shutil.copytree(RELEASES / "0.1.0-judged", tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "data" / gone)

    assert regress("plan").code == 0

    assert {".replies", ".grades"} <= entered()
