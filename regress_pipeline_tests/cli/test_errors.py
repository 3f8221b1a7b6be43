"""A run that cannot be trusted is `error`, whatever else is set, and leaves no older verdict."""

import pytest

from regress_pipeline_tests.projects import (
    materialize,
    numbered_cases,
    recorded_project,
    stored_diff,
    write_config,
    write_lines,
)

YES = {"id": "c0", "output": "yes"}
FAULTS = {
    "missing reply": ("new.jsonl", [YES], "new gave no reply to 1 case (c1): missing reply"),
    "empty set": ("cases.jsonl", [], "the dataset is empty"),
    "unchecked case": ("cases.jsonl", numbered_cases(2, route="x"), "No check gates 2 cases of route 'x'"),
    "duplicate id": ("cases.jsonl", numbered_cases(1) * 2, "cases.jsonl:2: duplicate case id 'c0'"),
    "malformed line": ("new.jsonl", [YES, '{"id": "c1", "out'], "new.jsonl:2: is not JSON"),
    "line without output": ("new.jsonl", [YES, {"id": "c1"}], "new.jsonl:2: output: is missing"),
    "hopeless baseline": (
        "old.jsonl",
        [{"id": f"c{n}", "output": "no"} for n in (0, 1)],
        "The baseline fails every check on every case",
    ),
    "broken yaml": ("regress.yaml", ["models: ["], "is not valid YAML"),
}


@pytest.fixture
def green(tmp_path, regress):
    recorded_project(tmp_path, ["yes", "yes"], ["yes", "yes"])
    assert regress("compare").code == 0
    return tmp_path


def verdicts_on_disk(root):
    return "".join(path.read_text() for path in (root / "data/reports").rglob("*.*")).lower()


@pytest.mark.parametrize(("file", "lines", "message"), FAULTS.values(), ids=FAULTS)
def test_fault_is_an_error_even_when_only_reporting(green, regress, file, lines, message):
    write_lines(green / file, lines)

    outcome = regress("compare", "--report-only", "--json")

    assert (outcome.code, outcome.diff["verdict"]) == (2, "error")
    assert message in outcome.err
    assert "Traceback" not in outcome.text
    assert '"verdict": "pass"' not in verdicts_on_disk(green)
    assert "## pass" not in verdicts_on_disk(green)


@pytest.mark.slow
def test_dagster_replaces_the_old_verdict_when_the_configuration_is_wrong(green):
    write_config(green, gate={"max_dorp": 0, "report_only": True})

    assert materialize(green, "v1|new").code == 1
    assert stored_diff(green)["verdict"] == "error"
    assert "Did you mean 'max_drop'?" in stored_diff(green)["reasons"][0]


def test_an_unknown_model_is_named_and_touches_no_report(green, regress):
    outcome = regress("compare", "neww")

    assert outcome.code == 2
    assert "Did you mean 'new'?" in outcome.err
    assert stored_diff(green)["verdict"] == "pass"


def test_building_the_set_leaves_the_verdict_alone(green, regress):
    assert regress("golden").code == 0
    assert stored_diff(green)["verdict"] == "pass"


def test_a_folder_with_no_project_says_so(regress):
    outcome = regress("golden")

    assert outcome.code == 2
    assert "regress.yaml: not found" in outcome.err
