"""docs/configuration.md names the whole public surface, and nothing that is gone."""

import re
from typing import get_args, get_origin

import typer
from pydantic import BaseModel

import regress_pipeline
from regress_pipeline.checks.catalog import check_types
from regress_pipeline.cli.main import app
from regress_pipeline.config.policy import CheckGate
from regress_pipeline.config.schema import Config
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.manual.pages import DOCS, code, table
from regress_pipeline_tests.projects import REPOSITORY, recorded_project

PAGE = DOCS / "configuration.md"


def keys_of(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def sections(kind, place=()):
    """Each section of regress.yaml, at each place where it may stand."""
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        yield ".".join(place), keys_of(kind)
        for name, field in kind.model_fields.items():
            yield from sections(field.annotation, (*place, name))
    for inner in get_args(kind):
        yield from sections(inner, (*place, "*") if get_origin(kind) in (dict, list) else place)


def test_every_key_of_regress_yaml_is_listed_in_its_place():
    real = dict(sections(Config))
    real["routes.*.checks.*"] = set().union(*map(keys_of, check_types().values()))
    real["routes.*.checks.*.gate"] = keys_of(CheckGate)
    real["gate.budgets.*"] = real["gate.budgets.cost_usd"]

    listed = {place: set(code(keys)) for places, keys, _ in table(PAGE, "Under") for place in code(places)}
    listed[""] = {key for keys, _ in table(PAGE, "At the top") for key in code(keys)}

    assert listed == {place: real.get(place) for place in listed}
    assert [place for place, keys in real.items() if keys not in listed.values()] == []


def test_every_key_is_on_a_page_that_its_row_links():
    for _, keys, see in table(PAGE, "Under"):
        text = "".join(
            (DOCS / name).read_text(encoding="utf-8") for name in re.findall(r"\(([\w-]+\.md)", see)
        )
        assert [key for key in code(keys) if not re.search(rf"[`{{. ]{key}[`:,}}]", text)] == [], see


def test_every_command_is_listed_with_its_flags():
    real = {
        name: {
            flag
            for parameter in command.params
            for flag in parameter.opts + parameter.secondary_opts
            if flag.startswith("-")
        }
        for name, command in typer.main.get_command(app).commands.items()
    }
    assert {code(usage)[0].split()[1]: set(code(flags)) for usage, flags, _ in table(PAGE, "Command")} == real


def test_every_variable_of_ours_is_listed():
    source = "".join(path.read_text(encoding="utf-8") for path in REPOSITORY.glob("regress_pipeline/**/*.py"))
    listed = "".join(names for names, _ in table(PAGE, "Variable"))
    assert set(re.findall(r"REGRESS_\w+", listed)) == set(re.findall(r'"(REGRESS_\w+)"', source))


def test_the_names_in_dagster_and_python_are_those_listed(tmp_path):
    recorded_project(tmp_path, ["yes"], ["yes"])
    definitions = build_definitions(tmp_path)
    graph = definitions.resolve_asset_graph()

    listed = {what: set(code(names)) for what, names in table(PAGE, "What")}

    assert listed["Assets"] == {key.to_user_string() for key in graph.get_all_asset_keys()}
    assert listed["Asset checks"] == {key.name for key in graph.asset_check_keys}
    assert listed["Jobs"] == {job.name for job in definitions.jobs}
    assert listed["Schedule and sensor"] == {
        one.name for one in (*definitions.schedules, *definitions.sensors)
    }
    assert {name.removeprefix("regress_pipeline.") for name in listed["Python"]} == set(
        regress_pipeline.__all__
    )


def test_every_field_of_diff_json_is_listed():
    assert {name for names, _ in table(DOCS / "gate.md", "Field") for name in code(names)} | {
        "case_statuses",
        "remarks",
        "run",
    } == keys_of(Diff)
