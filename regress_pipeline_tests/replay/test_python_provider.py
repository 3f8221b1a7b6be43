import sys

import pytest

from regress_pipeline_tests.projects import numbered_cases, recorded_project


@pytest.fixture
def agent(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(code, cases=None, baseline=("yes",), entry=None, **config):
        sys.modules.pop("my_agent", None)
        (tmp_path / "my_agent.py").write_text(code)
        models = {
            "old": {"provider": "recorded", "path": "old.jsonl"},
            "new": {"provider": "python", "function": "my_agent:run", **(entry or {})},
        }
        recorded_project(tmp_path, baseline, [], cases, models=models, **config)

    yield write
    sys.modules.pop("my_agent", None)


def test_a_falsy_answer_is_an_answer_and_prints_do_not_spoil_json(agent, regress):
    agent(
        "def run(question):\n print(question)\n return 0",
        numbered_cases(1, expected_output="0"),
        ["0"],
        routes={},
    )

    assert regress("compare", "--json").diff["verdict"] == "pass"


def test_an_async_agent_reports_the_tools_that_it_ran(agent, regress):
    code = (
        "async def run(message, *, route, params):\n"
        " return {'output': 'yes', 'tool_calls': [{'name': 'get', 'args': params | {'q': message + route}}]}"
    )
    expected = {"name": "get", "args": {"n": 1, "q": "q0default"}}
    agent(
        code,
        numbered_cases(1, expect={"tools": [expected]}),
        entry={"params": {"n": 1}},
        routes={"default": {"checks": [{"type": "tool-args"}, {"type": "equals", "value": "yes"}]}},
    )

    assert {rate["candidate"] for rate in regress("compare", "--json").diff["rates"]} == {1}


def test_editing_the_module_or_a_watched_file_asks_again(agent, regress, tmp_path):
    code = "def run(text):\n open('calls', 'a').write('.')\n return open('prompt.txt').read()"
    (tmp_path / "prompt.txt").write_text("yes")
    for edit, calls in (("", "."), ("", "."), ("\n# edited", "..")):
        agent(code + edit, entry={"watch": ["*.txt"]}, gate={"samples": 1})
        assert (regress("compare").code, (tmp_path / "calls").read_text()) == (0, calls)

    (tmp_path / "prompt.txt").write_text("no")
    assert regress("compare").code == 1


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("import sys\ndef run(text): sys.exit(0)", "my_agent:run raised SystemExit"),
        ("import os\ndef run(text): raise ValueError(os.environ['MY_KEY'])", "ValueError: [MY_KEY]"),
        ("def run(text): return object()", "neither text nor JSON"),
        ("import pydantic\ndef run(text): return pydantic.RootModel(object())", "neither text nor JSON"),
        ("def run(text, answer): return answer", "takes `answer`"),
        ("def walk(): ...", "my_agent:run cannot be loaded"),
    ],
)
def test_an_agent_that_breaks_is_an_error(agent, regress, monkeypatch, code, message):
    monkeypatch.setenv("MY_KEY", "sk-never-shown")
    agent(code)

    outcome = regress("compare")

    assert outcome.code == 2
    assert message in outcome.text
