"""docs/reference.md names the whole public surface, and nothing that is gone."""

import re
import runpy

import regress_pipeline
from regress_pipeline.checks.catalog import check_types
from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.standalone import build_definitions
from regress_pipeline_tests.manual.pages import DOCS, code, table
from regress_pipeline_tests.projects import REPOSITORY, recorded_project

PAGE = DOCS / "reference.md"


def keys_of(model):
    return {field.alias or name for name, field in model.model_fields.items()}


def test_the_reference_is_what_the_code_gives():
    written = runpy.run_path(DOCS / "reference.py")["page"]()
    assert PAGE.read_text(encoding="utf-8") == written, "Run `make reference`."


def test_every_key_of_a_check_is_explained():
    text = "".join((DOCS / name).read_text(encoding="utf-8") for name in ("checks.md", "judges.md"))
    keys = set().union(*map(keys_of, check_types().values()))
    assert [key for key in keys if not re.search(rf"[`{{ ]{key}[`:]", text)] == []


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
    assert listed["Schedules and sensors"] == {
        one.name for one in (*definitions.schedules, *definitions.sensors)
    }
    assert listed["Python, in `regress_pipeline`"] == set(regress_pipeline.__all__)


def test_every_field_of_diff_json_is_listed():
    assert {name for names, _ in table(DOCS / "reports.md", "Field") for name in code(names)} | {
        "case_statuses",
        "remarks",
        "run",
    } == keys_of(Diff)
