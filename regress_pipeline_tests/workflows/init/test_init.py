"""`regress init` as a user runs it."""

import json

import pytest
import yaml

from regress_pipeline.comparison.entries import parse_model_name
from regress_pipeline.comparison.project import open_project
from regress_pipeline.storage.hub import NoModel
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import REPOSITORY, recorded_project, write_lines


def turns(count=6, **more):
    return [
        {"request_id": f"r{n}", "input": f"q{n}", "output": "yes", "model": "gpt-4o"} | more
        for n in range(count)
    ]


def config(root):
    return yaml.safe_load((root / "regress.yaml").read_text())


def files_in(root):
    return {path.relative_to(root).as_posix() for path in root.rglob("*")}


@pytest.fixture
def log(tmp_path):
    write_lines(tmp_path / "log.jsonl", turns())


@pytest.fixture(autouse=True)
def no_hub(monkeypatch):
    def refuse(model, name):
        raise NoModel("there is no network")

    monkeypatch.setattr("regress_pipeline.storage.hub._from_hub", refuse)


def test_two_commands_lead_from_logs_to_a_verdict(tmp_path, regress, server, monkeypatch):
    tool = {"name": "weather", "parameters": {"type": "object", "properties": {"day": {"type": "integer"}}}}
    logged = [
        turn
        | {"input": str(n), "output": "Sunny.", "system": "Be brief.\nBe kind.", "tools": [tool]}
        | {"tool_calls": [{"name": "weather", "args": {"day": n}, "result": "sun"}]}
        for n, turn in enumerate(turns(12))
    ]
    write_lines(tmp_path / "log.jsonl", logged)

    def answer(call):
        if "<reply_A" in call.message:
            return '{"reason": "So.", "acceptable": "neither"}'
        if "<call-" in call.message:
            return '{"result": "sun"}'
        day = call.message if call.model == "gpt-5.4" else int(call.message)
        return "Sunny." if call.results else Say(calls=[("weather", {"day": day})])

    server.answer = answer
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "test")

    made = regress("init", "log.jsonl", "--candidate", "gpt-5.4", "--no-names")
    assert made.out.endswith("Next: look over regress.yaml, then run `regress compare`.\n")
    assert not server.calls

    compared = regress("compare", "--verbose")
    assert compared.code == 1
    assert "FAIL: gpt-5.4 against gpt-4o" in compared.out
    assert "is not of type 'integer'" in compared.out
    assert server.calls[0].body["messages"][0]["content"] == "Be brief.\nBe kind."


def test_it_says_what_the_logs_lack_and_the_sketch_can_be_uncommented(tmp_path, regress):
    calls = [{"name": "look_up", "args": {"id": 7}}]
    write_lines(tmp_path / "log.jsonl", turns(model=None, tool_calls=calls))

    shown = regress("init", "log.jsonl", "--no-names").out

    for step in (
        "routes.default.system",
        "look_up under routes.default.tools",
        "YOUR-MODEL",
        "candidate: next",
    ):
        assert step in shown
    assert open_project(tmp_path).config.candidate is None
    path = tmp_path / "regress.yaml"
    text = path.read_text()
    for start in ("candidate:", "next:", "system:", "tools:", "  "):
        text = text.replace(f"# {start}", start)
    path.write_text(text)
    mended = open_project(tmp_path).config
    assert mended.candidate == "next"
    assert mended.route("default").tools[0].parameters["properties"] == {"id": {"type": "number"}}


def test_a_prompt_that_varies_stays_with_its_case(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", [turn | {"system": f"It is {turn['input']}."} for turn in turns()])

    assert "system prompt" not in regress("init", "log.jsonl", "--no-names").out
    assert "system" not in config(tmp_path)["routes"]["default"]
    assert "It is q3." in (tmp_path / "data/datasets/golden-v1.0.0.jsonl").read_text()


def test_files_folders_and_globs_outside_the_project(tmp_path, regress, monkeypatch):
    for number, name in enumerate(["a [1].jsonl", "more/b.jsonl", "c1.jsonl", "c2.jsonl"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write_lines(tmp_path / name, turns(4)[number : number + 1])
    monkeypatch.setenv("REGRESS_PROJECT", str(tmp_path / "new" / "project"))

    made = regress("init", "a [1].jsonl", "more", str(tmp_path / "c*.jsonl"), "--no-names")

    assert "Drew 4 cases from 4 turns in 4 files" in made.out
    assert open_project(tmp_path / "new" / "project").config.logs.paths[1] == f"{tmp_path}/more/*.jsonl"


def test_lines_with_an_input_and_an_output_need_no_id(tmp_path, regress):
    write_lines(tmp_path / "log.jsonl", [{"input": f"Why {n}?", "output": "Because."} for n in range(3)])

    done = regress("init", "log.jsonl", "--no-names")

    assert done.code == 0 and "Drew 3 cases" in done.text


def test_a_tables_usual_columns_are_found_and_others_can_be_named(tmp_path, regress):
    (tmp_path / "log.csv").write_text("Question,said,area\nWhy?,Because.,faq\n")

    assert "--column" in regress("init", "log.csv", "--no-names").err
    assert (
        regress("init", "log.csv", "--no-names", "--column", "output=said", "--route-field", "area").code == 0
    )
    assert config(tmp_path)["logs"]["columns"] == {"input": "question", "output": "said"}
    assert list(config(tmp_path)["routes"]) == ["faq"]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["log.jsonl"], "--no-names"),
        (["bad.jsonl", "--no-names"], "no usable turn"),
        (["log.jsonl", "absent.jsonl", "--no-names"], "absent.jsonl: matches no file"),
        (["log.jsonl", "--format", "otell"], "otel"),
        (["log.jsonl", "--column", "inptu=q"], "Did you mean 'input'?"),
        (["--candidate", "gpt-5.4"], "Name your logs"),
    ],
)
def test_a_failure_leaves_nothing_and_a_second_try_works(tmp_path, regress, log, arguments, said):
    (tmp_path / "bad.jsonl").write_text("not a log\n")
    before = files_in(tmp_path)

    failed = regress("init", *arguments)

    assert failed.code == 2
    assert said in failed.err
    assert files_in(tmp_path) == before
    assert regress("init", "log.jsonl", "--no-names").code == 0


def test_a_file_that_cannot_be_written_takes_the_others_with_it(tmp_path, regress, log):
    (tmp_path / ".github").write_text("a file, where a folder is needed")
    before = files_in(tmp_path)

    assert regress("init", "log.jsonl", "--no-names", "--ci").code == 2
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("regress.yaml", ["log.jsonl", "--no-names"]),
        ("data/datasets/golden-v1.0.0.jsonl", ["log.jsonl", "--no-names"]),
        ("data/logs/production.jsonl", []),
    ],
)
def test_a_project_file_is_never_replaced(tmp_path, regress, log, name, arguments):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = files_in(tmp_path)

    assert "exists already" in regress("init", *arguments).err
    assert ((tmp_path / name).read_text(), files_in(tmp_path)) == ("mine", before)


def test_the_other_files_are_kept_where_they_exist(tmp_path, regress, log):
    kept = {".gitignore": "/data/store\n", "workspace.yaml": "mine"}
    for name, text in kept.items():
        (tmp_path / name).write_text(text)

    shown = regress("init", "log.jsonl", "--no-names", "--ci").out

    assert {name: (tmp_path / name).read_text() for name in kept} == kept
    assert "Add these lines to it: data/private/ data/reports/ data/work/\n" in shown
    assert "workspace.yaml was kept" in shown
    assert (tmp_path / "dagster.yaml").read_text() == (REPOSITORY / "dagster.yaml").read_text()
    assert "jobs" in yaml.safe_load((tmp_path / ".github/workflows/regress.yml").read_text())


def test_no_personal_data_is_written_and_names_from_logs_stay_text(tmp_path, regress):
    personal = ["sam.lee@corp-mail.com", "ana.diaz@corp-mail.com", "536-22-1478"]
    odd = "x\nbaseline: [red]evil\x1b[2J # {{y}}"
    logged = [
        turn
        | {"route": odd, "model": odd, "system": f"Escalate to {personal[0]}."}
        | {"output": json.dumps({"to": personal[n % 2], personal[1]: 1, odd: "a"})}
        | {"tool_calls": [{"name": odd, "args": {"who": personal[n % 3], odd: 1}}]}
        for n, turn in enumerate(turns(30))
    ]
    write_lines(tmp_path / "log.jsonl", logged)

    made = regress("init", "log.jsonl", "--no-names")

    assert made.code == 0
    assert "\x1b" not in made.text
    assert list(open_project(tmp_path).config.routes) == [odd]
    written = [p.read_bytes() for p in tmp_path.rglob("*") if p.is_file() and p.name != "log.jsonl"]
    assert not [
        value for value in personal for text in [*written, made.text.encode()] if value.encode() in text
    ]
    assert "@" not in json.dumps(config(tmp_path)["routes"][odd]["checks"])


@pytest.mark.slow
def test_with_no_logs_it_writes_the_example_which_runs(tmp_path, regress):
    assert "regress compare good" in regress("init").out
    assert "data/private/" in (tmp_path / ".gitignore").read_text()
    assert regress("compare", "good").code == 0


@pytest.mark.parametrize(
    ("name", "vendor", "model"),
    [
        ("claude-sonnet-5", "anthropic", "claude-sonnet-5"),
        ("o4-mini", "openai", "o4-mini"),
        ("ft:gpt-4o:acme::1", "openai", "ft:gpt-4o:acme::1"),
        ("anthropic/claude-sonnet-5", "anthropic", "claude-sonnet-5"),
        ("gemini-2.5-pro", "google", "gemini-2.5-pro"),
        ("ollama:llama3:8b", "ollama", "llama3:8b"),
        ("gpt-oss-20b", None, "gpt-oss-20b"),
        ("meta-llama/Llama-3.2-3B", None, "meta-llama/Llama-3.2-3B"),
    ],
)
def test_the_vendor_follows_from_a_models_name(name, vendor, model):
    assert (parse_model_name(name).vendor, parse_model_name(name).id) == (vendor, model)


def tool_turns(calls, tools):
    return [
        turn | {"output": "", "tools": tools, "tool_calls": [{"name": name, "args": args}]}
        for turn, (name, args) in zip(turns(len(calls)), calls, strict=True)
    ]


@pytest.fixture
def openai(server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    return server


@pytest.mark.parametrize("flags", [(), ("--no-judge",)])
def test_a_referee_is_set_up_and_reads_what_one_turn_cannot_exempt(tmp_path, regress, flags):
    calls = [("get_hours", {"place": "the old town hall"}), ("get_or_create_user", {})]
    write_lines(tmp_path / "log.jsonl", tool_turns(calls, [{"name": name} for name, _ in calls]))

    outcome = regress("init", "log.jsonl", "--no-names", "--baseline", "groq:llama", *flags)

    written, text = open_project(tmp_path).config, (tmp_path / "regress.yaml").read_text()
    assert ("free_text" in text, "stronger third" in outcome.out) == (bool(flags), not flags)
    assert written.referee_of("default") == (None if flags else "default")
    endpoint = ("llama", written.models["llama"].base_url)
    assert [(judge.model, judge.base_url) for judge in written.judges.values()] == [endpoint] * (not flags)
    assert written.route("default").read_only == ["get_hours"] * (not flags)


@pytest.mark.parametrize(
    ("referee", "error"), [("defualt", "Did you mean 'default'?"), ("near", "Name a chat model.")]
)
def test_a_referee_is_a_chat_model_under_judges(tmp_path, regress, referee, error):
    judges = {"default": {"provider": "openai"}, "near": {"provider": "local"}}
    for keys in ({"referee": referee}, {"routes": {"default": {"referee": referee}}}):
        recorded_project(tmp_path, ["yes"], ["yes"], judges=judges, **keys)
        assert error in regress("compare").err


def test_many_tools_stay_out_of_the_file_and_their_schemas_still_hold(tmp_path, regress, openai):
    parameters = {"type": "object", "properties": {"n": {"type": "integer"}, "unused": {"type": "string"}}}
    tools = [
        {"name": f"tool_{n}", "description": "Does it. " * 9, "parameters": parameters} for n in range(32)
    ]
    write_lines(tmp_path / "log.jsonl", tool_turns([(tool["name"], {"n": 1}) for tool in tools], tools))
    openai.answer = lambda call: Say(
        calls=[
            (f"tool_{call.message[1:]}", {"n": "1" if (call.model, call.message) == ("gpt-5", "q3") else 1})
        ]
    )

    regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "gpt-5")
    diff = regress("compare", "--json").diff

    assert "tool_7" not in (tmp_path / "regress.yaml").read_text()
    assert diff["regressed_cases"] == {"r3": ["arg-format", "tool-args"]}
    assert len(openai.calls[0].body["tools"]) == 32


def test_a_logged_call_to_a_tool_that_was_not_offered_is_taken_as_wrong(tmp_path, regress, openai):
    calls = [("add", {"n": 1}), ("python", {"code": "1"}), ("python", {"code": "2"})]
    tools = [
        {"name": "add", "parameters": {"properties": {"n": {"type": "integer"}, "m": {"type": "integer"}}}}
    ]
    write_lines(tmp_path / "log.jsonl", tool_turns(calls, tools))
    answers = {"gpt-4o": [calls[0], calls[1], calls[0]], "gpt-5": [calls[0]] * 3}
    openai.answer = lambda call: Say(calls=[answers[call.model][int(call.message[1:])]])

    started = regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "gpt-5")
    outcome = regress("compare", "--json")

    assert "Define" not in started.out
    assert (outcome.code, outcome.diff["fixed_cases"]) == (0, {"r1": ["tool-offered"]})
    notes = " ".join(outcome.diff["notes"])
    assert "In 2 cases (r1, r2), production called a tool that its request did not offer: python" in notes
    assert "Did you mean" not in notes
