"""A check type, a log format and a provider are one file each: those that docs/architecture.md shows."""

import re
import shutil

import pytest

from regress_pipeline_tests.projects import REPOSITORY, numbered_cases, run, write_config, write_lines

FILES = dict(
    re.findall(r"```python\n# (\S+)\n(.*?)```", (REPOSITORY / "docs/architecture.md").read_text(), re.S)
)


@pytest.fixture
def regress_with(tmp_path, tmp_path_factory):
    """The command, from a copy of the package that has one more file."""

    def command(file, *arguments):
        package = tmp_path_factory.mktemp("installed") / "regress_pipeline"
        shutil.copytree(REPOSITORY / "regress_pipeline", package)
        (package / file).write_text(FILES[file])
        return run(tmp_path, "regress", *arguments, PYTHONPATH=str(package.parent))

    return command


@pytest.mark.slow
def test_a_check_type_is_one_file(tmp_path, regress_with):
    write_config(tmp_path, routes={"default": {"checks": [{"type": "ends-with", "value": "."}]}})
    write_lines(tmp_path / "cases.jsonl", numbered_cases(1))
    write_lines(tmp_path / "old.jsonl", [{"id": "c0", "output": "Yes."}])
    write_lines(tmp_path / "new.jsonl", [{"id": "c0", "output": "Yes"}])

    done = regress_with("checks/types/ends_with.py", "compare", "--json")

    assert (done.code, done.diff["regressed_cases"]) == (1, {"c0": ["ends-with"]})
    assert "does not end with" in done.out


@pytest.mark.slow
@pytest.mark.parametrize("named", ["auto", "chatlog"])
def test_a_log_format_is_one_file(tmp_path, regress_with, named):
    logs = {"paths": "log.jsonl", "format": named}
    write_config(tmp_path, logs=logs, pii={"names": False}, datasets={"v1": {"per_route": 5}})
    write_lines(tmp_path / "log.jsonl", [{"asked": "Is it open?", "answered": "Until six."}])

    done = regress_with("logs/formats/chatlog.py", "golden")

    assert done.code == 0, done.text
    case = (tmp_path / "data/datasets/golden-v1.jsonl").read_text()
    assert "Is it open?" in case and "Until six." in case


@pytest.mark.slow
def test_a_provider_is_one_file(tmp_path, regress_with, server, monkeypatch):
    monkeypatch.setenv("ACME_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("ACME_API_KEY", "a-synthetic-key")
    write_config(tmp_path, models={"old": {"provider": "acme"}, "new": {"provider": "acme"}})
    write_lines(tmp_path / "cases.jsonl", numbered_cases(2))

    done = regress_with("replay/providers/acme.py", "compare", "--json")

    assert done.code == 0 and done.rate("equals")["candidate"] == 1
    assert {call.model for call in server.calls} == {"old", "new"}

    write_config(tmp_path, models={"old": {"provider": "acne"}, "new": {"provider": "acme", "api": "chat"}})
    refused = regress_with("replay/providers/acme.py", "datasets").err
    assert "models.old.provider: is not a known value. Did you mean 'acme'?" in refused
    assert "models.new.api: has no meaning for provider `acme`" in refused
