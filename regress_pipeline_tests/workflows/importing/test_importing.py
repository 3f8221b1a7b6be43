"""`regress import` writes a project that runs, and says what it left behind."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.project import open_project
from regress_pipeline.datasets.casefile import read_cases
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.yaml_writing import yaml_text
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.replay.target import resolve
from regress_pipeline.workflows.importing.project import import_config

ECHOED = {"type": "contains", "value": "{{city}}"}
SCRIPT = {"type": "javascript", "value": "output.length < 9"}
OSLO = {"vars": {"city": "Oslo"}, "assert": [ECHOED]}


def write(folder, files=(), **keys):
    config = {"providers": ["openai:a", "openai:b"], "prompts": ["Say {{city}}"], "tests": [OSLO]} | keys
    for name, text in {"promptfooconfig.yaml": json.dumps(config), **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / "promptfooconfig.yaml"


class Made:
    """An imported project, loaded as a run loads it."""

    def __init__(self, root, files=(), folder=".", **keys):
        self.notes = str(import_config(write(root / folder, files, **keys), root).notes)
        self.project = open_project(root)
        self.config, golden = self.project.config, build_golden(self.project, "v1")
        self.cases = golden.cases
        self.rows = [assignment.check.row for assignment in build_suite(self.project, golden).assignments]
        self.text = (root / "regress.yaml").read_text()

    def request(self, model, case=0):
        return resolve(self.project, model, "default").request(self.cases[case])


def test_an_imported_project_runs_and_finds_the_regression(tmp_path, regress, server):
    def answer(call):
        if call.model == "grader":
            return '{"pass": true, "reason": "fine"}'
        return "no idea" if call.model == "new" else call.message

    def served(model):
        return {
            "id": f"openai:chat:{model}",
            "config": {"apiBaseUrl": f"{server.url}/v1", "temperature": 0.3},
        }

    server.answer = answer
    default = {
        "assert": [{"type": "llm-rubric", "value": "Polite"}, SCRIPT],
        "options": {"provider": served("grader")},
    }
    write(
        tmp_path, providers=[served("old"), served("new")], defaultTest=default, evaluateOptions={"repeat": 2}
    )

    imported = regress("import", "promptfooconfig.yaml")
    assert (imported.code, server.calls) == (0, [])
    assert "defaultTest: an assertion is left out: the assertion type 'javascript'" in imported.out
    compared = regress("compare", "--json")

    assert compared.code == 1
    assert (compared.rate("contains")["status"], compared.rate("llm-rubric")["status"]) == (
        "regressed",
        "unchanged",
    )
    asked = [(call.message, call.body["temperature"]) for call in server.calls if call.model == "new"]
    assert asked == [("Say Oslo", 0.3)] * 2


SLIPPED = {"vars": {"city": "Rome", "assert": [ECHOED]}}


@pytest.mark.parametrize(
    ("tests", "code", "said"),
    [
        ([{"vars": {"city": "Rome"}, "assert": [SCRIPT]}], 3, "Any text passes 1 case"),
        ([OSLO, {"vars": {"city": "Rome"}}], 3, "Any text passes 1 case"),
        ([OSLO, OSLO | {"vars": {"city": "Bern"}}, {"vars": {"city": "Rome"}}], 0, "no assertion gates it"),
        ([SLIPPED], 1, "`assert` is indented under `vars`"),
    ],
)
def test_a_suite_that_lost_its_assertions_is_no_pass(
    tmp_path, regress, server, monkeypatch, tests, code, said
):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    server.answer = lambda call: "Paris" if (call.model, call.message) == ("b", "Say Rome") else call.message
    write(tmp_path, tests=tests)

    imported, compared = regress("import"), regress("compare")

    assert compared.code == code
    assert said in " ".join((imported.out + compared.out).split())


def test_a_dataset_with_assertions_among_its_variables_is_refused(tmp_path):
    (tmp_path / "tests.jsonl").write_text(json.dumps(SLIPPED))
    with pytest.raises(RegressError, match=r"tests\.jsonl:1: `assert` is indented under `vars`"):
        read_cases(tmp_path / "tests.jsonl")


@pytest.mark.parametrize("name", ["regress.yaml", "regress-cases.jsonl"])
def test_no_file_is_replaced(tmp_path, regress, name):
    write(tmp_path, {name: "mine"})

    outcome = regress("import")

    assert outcome.code == 2
    assert f"{name}: exists already" in outcome.err
    assert {path.name for path in tmp_path.iterdir()} == {name, "promptfooconfig.yaml"}
    assert (tmp_path / name).read_text() == "mine"


def test_each_provider_gets_each_prompt_and_the_pair_differs_in_one_thing(tmp_path):
    chat = '[{"role": "system", "content": "Be brief."}, {"role": "user", "content": {{ city | dump }}}]'
    files = {"p.txt": "One {{city}}{# aside #}\r\n---\r\nTwo {{city}}\r\n", "chat.json": chat}
    made = Made(tmp_path, files, prompts=[{"id": "file://chat.json", "label": "chat"}, "file://p.txt"])

    assert (made.config.baseline, made.config.candidate, len(made.config.models)) == ("a+chat", "b+chat", 6)
    requests = [made.request(name) for name in ("b+chat", "b+prompt-2", "b+prompt-3")]
    assert [(r.model, r.system or None, r.message) for r in requests] == [
        ("b", "Be brief.", "Oslo"),
        ("b", None, "One Oslo"),
        ("b", None, "Two Oslo"),
    ]


def test_earlier_messages_with_variables_move_into_the_cases(tmp_path):
    chat = "- role: system\n  content: You live in {{city}}.\n- role: user\n  content: Where?\n"
    made = Made(
        tmp_path, {"chat.yaml": chat}, providers=["openai:a"], prompts=["file://chat.yaml", "Say {{city}}"]
    )

    request = made.request("a+prompt-1")
    assert ([m.content for m in request.history], request.message) == (["You live in Oslo."], "Where?")
    assert made.config.models["a+prompt-2"].provider == "recorded"


@pytest.mark.parametrize(
    ("provider", "entry"),
    [
        ("openai:chat:ft:gpt-4o:acme", {"provider": "openai", "model": "ft:gpt-4o:acme"}),
        (
            {"anthropic:messages:m": {"config": {"max_tokens": 9, "maxRetries": 1}}},
            {"provider": "anthropic", "model": "m", "params": {"max_tokens": 9}, "max_retries": 1},
        ),
        (
            {"id": "openai:responses:m", "config": {"max_output_tokens": 9, "reasoning_effort": "low"}},
            {
                "provider": "openai",
                "model": "m",
                "api": "responses",
                "params": {"max_output_tokens": 9, "reasoning": {"effort": "low"}},
            },
        ),
        (
            "ollama:chat:m:8b",
            {
                "provider": "openai",
                "model": "m:8b",
                "base_url": "http://localhost:11434/v1",
                "params": {"store": None},
            },
        ),
        *(
            (provider, {"provider": "recorded", "path": "promptfoo-results.json", "column": 1})
            for provider in (
                "file://agent.py",
                "openai:assistant:a1",
                {"id": "openai:m", "transform": "output.trim()"},
                {"id": "openai:m", "config": {"apiBaseUrl": "{{env.GATEWAY}}"}},
            )
        ),
    ],
)
def test_providers(tmp_path, provider, entry):
    made = Made(tmp_path, providers=[provider])

    assert made.config.models[made.config.baseline].model_dump(exclude_unset=True) == entry
    assert ("promptfoo eval -o" in made.notes) == (entry["provider"] == "recorded")


def test_no_credential_is_copied_and_no_call_moves_to_the_vendor(tmp_path):
    config = {"apiKey": "hush-1", "headers": {"X-Token": "hush-2", "X-Team": "{{ env.TEAM }}"}}
    made = Made(
        tmp_path,
        providers=[{"id": "openai:m", "config": config}, "http://127.0.0.1:1/?key=hush-3"],
        env={"OPENAI_BASE_URL": "http://127.0.0.1:1/v1", "OTHER_KEY": "hush-4"},
    )

    model = made.config.models["m"]
    assert "hush" not in made.text + made.notes
    assert (model.base_url, model.api_key_env) == ("http://127.0.0.1:1/v1", "M_API_KEY")
    assert model.headers == {"X-Token": "${M_X_TOKEN}", "X-Team": "${TEAM}"}


@pytest.mark.parametrize(
    ("test", "named"),
    [
        ({"assert": [SCRIPT]}, "'javascript'"),
        ({"assert": [{"type": "rouge-n", "value": "x"}]}, "'rouge-n'"),
        ({"assert": [{"type": "python", "value": "len(output) < 9"}]}, "inline code"),
        ({"assert": [{"type": "regex", "value": "("}]}, "`regex` is left out"),
        ({"assert": [{"type": "equals", "value": "{{unset}}"}]}, "`equals` is left out"),
        ({"assert": [ECHOED | {"transform": "output.trim()"}]}, "`transform`"),
        ({"assert": [ECHOED], "options": {"transform": "output.trim()"}}, "`transform`"),
        (
            {"assert": [{"type": "assert-set", "threshold": 0.5, "assert": [ECHOED, SCRIPT]}]},
            "members that are left",
        ),
        ({"assert": [ECHOED, SCRIPT], "threshold": 0.5}, "assertions that are left"),
        ({"assert": [{"type": "assert-set", "transform": "x", "assert": [ECHOED]}]}, "`assert-set` is left"),
        ({"asserts": [ECHOED]}, "`asserts` has no counterpart"),
        ({"provider": "echo"}, "the test is left out"),
        ({"vars": {"city": "file://city.js"}}, "the test is left out"),
        ({}, "any text passes"),
    ],
)
def test_what_is_left_behind_is_named_with_its_place(tmp_path, test, named):
    made = Made(tmp_path, tests=[OSLO, {"vars": {"city": "Rome"}} | test])

    assert named in made.notes
    assert "# - tests[1]: " in made.text


def test_a_transform_on_every_test_keeps_the_assertions_for_promptfoo_s_replies(tmp_path):
    made = Made(tmp_path, defaultTest={"options": {"transform": "output.trim()"}})

    assert ({model.provider for model in made.config.models.values()}, made.rows) == (
        {"recorded"},
        ["contains"],
    )


def test_a_tests_file_that_loads_as_it_is_stays_the_dataset(tmp_path):
    files = {
        "t.csv": "city,__expected\nOslo,contains: Oslo\n",
        "ok.py": "def get_assert(output, context): ...",
    }
    default = {"assert": [{"type": "python", "value": "file://ok.py"}]}
    made = Made(tmp_path, files, folder="evals", tests="file://t.csv", defaultTest=default)

    assert (made.config.datasets["v1"].file, made.rows) == ("evals/t.csv", ["python", "contains"])
    assert not (tmp_path / "regress-cases.jsonl").exists()


def test_a_file_of_variables_is_found_from_its_tests_file(tmp_path):
    files = {"tests/all.yaml": "- vars: ../vars/*.yaml", "vars/city.yaml": "city: Rome"}
    [case] = Made(tmp_path, files, tests=["file://tests/all.yaml"]).cases
    assert case.variables == {"city": "Rome"}


def test_instructions_for_the_responses_api_become_the_system_prompt(tmp_path):
    providers = [{"id": "openai:responses:a", "config": {"instructions": text}} for text in ("Old", "New")]
    made = Made(tmp_path, providers=providers)
    assert [made.request(model).system for model in made.config.models] == ["Old", "New"]
    assert "instructions" not in made.notes


def test_defaults_scenarios_references_and_unset_variables(tmp_path):
    apart = OSLO | {"options": {"disableDefaultAsserts": True}}
    scenario = {
        "config": [{"vars": {"city": c, "to": "{{city}}!"}} for c in "AB"],
        "tests": [{"vars": {"tone": "dry"}}],
    }
    made = Made(
        tmp_path,
        prompts=["{{tone}} {{city}} {{to}}"],
        tests=[apart],
        scenarios=[scenario],
        defaultTest={"vars": {"tone": "warm"}, "assert": [{"$ref": "#/assertionTemplates/json"}]},
        assertionTemplates={"json": {"type": "is-json"}},
    )

    assert [made.request("a", n).message for n in range(3)] == ["warm Oslo ", "dry A A!", "dry B B!"]
    assert made.rows == ["contains", "is-json", "is-json"]


def test_a_null_hides_a_default_from_a_file_too_and_is_otherwise_nothing(tmp_path):
    tests = [
        {"vars": "vars.yaml"},
        {"vars": [None, {"city": "Rome"}]},
        {"path": None, "vars": {"city": "Bern"}},
    ]
    default = {"vars": {"tone": "warm"}, "assert": [ECHOED]}
    files = {"vars.yaml": "{city: Oslo, tone: null}"}
    made = Made(tmp_path, files, prompts=["{{tone}} {{city}}"], tests=tests, defaultTest=default)

    assert [made.request("a", n).message for n in range(3)] == [" Oslo", "warm Rome", "warm Bern"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"providers": []}, "providers: is empty"),
        ({"providers": [7]}, r"providers\[0\]: should be a mapping"),
        ({"tests": None, "redteam": {"plugins": ["pii"]}}, "redteam: its attacks are not generated"),
        ({"prompts": ["file://gone.txt"]}, "gone.txt matches no file in "),
        ({"tests": "file://gone.csv"}, "matches no file"),
        ({"tests": "file://make.py:tests"}, "has no test that can be carried over"),
        ({"tests": [{"$ref": "#/tests/0"}]}, "leads back to itself"),
        ({"tests": [{"$ref": "#/nowhere"}]}, "points at nothing"),
        ({"evaluateOptions": {"repeat": "many"}}, "repeat: should be a whole number"),
    ],
)
def test_a_broken_configuration_names_its_cause_and_writes_nothing(tmp_path, keys, cause):
    with pytest.raises(RegressError, match=cause):
        import_config(write(tmp_path, **keys), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["promptfooconfig.yaml"]


@given(st.text() | st.text(" \n\r\t#:-'{}a\x85") | st.sampled_from(["1e3", "no", "09:30", "1.10", "~", "<<"]))
def test_any_text_survives_being_written_as_yaml(text):
    data = {text: [text, {"prompt": text}]}
    assert parse_yaml(None, yaml_text(data)).data == data
