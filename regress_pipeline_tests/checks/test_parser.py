import pytest

from regress_pipeline import RegressError, load_comparison
from regress_pipeline_tests.projects import numbered_cases, recorded_project


def parsed_project(root, code, checks, old, new, parser="app:clean"):
    (root / "app.py").write_text(code)
    cases = numbered_cases(len(old), expect={"tools": []})
    recorded_project(root, old, new, cases, routes={"default": {"parser": parser, "checks": checks}})


def candidate_results(root, case):
    rows = load_comparison(project=root).results.query("side == 'candidate' and case_id == @case")
    return {row.check: row.status if row.status == "passed" else row.reason for row in rows.itertuples()}


def test_every_check_but_is_json_sees_the_parsed_text(tmp_path, compare):
    checks = [
        {"type": "is-json"},
        {"type": "equals", "value": {"a": "x"}},
        {"type": "not-contains", "value": "Sure"},
        {"type": "starts-with", "field": "a", "value": "x"},
        {"type": "assert-set", "name": "set", "assert": [{"type": "not-contains", "value": "Sure"}]},
        {"type": "assert-set", "name": "raw set", "assert": [{"type": "is-json"}]},
        {"type": "tool-set"},
    ]
    code = "import json\ndef clean(text): return json.loads(text.removeprefix('Sure: '))"
    parsed_project(tmp_path, code, checks, ['{"a": "x"}'] * 2, ['Sure: {"a": "x"}', "No."])
    assert compare().verdict == "fail"

    cleaned, crashed = (candidate_results(tmp_path, case) for case in ("c0", "c1"))
    assert {check for check, found in cleaned.items() if found != "passed"} == {"is-json", "raw set"}
    assert crashed["tool-set"] == "passed"
    for check in ("equals", "not-contains", "starts-with", "set"):
        assert "the parser app:clean raised JSONDecodeError" in crashed[check]
    assert 'Sure: {"a": "x"}' in set(load_comparison(project=tmp_path).replies.output)


def test_an_edit_to_the_parser_makes_results_stale(tmp_path, regress, compare):
    parsed_project(tmp_path, "def clean(t): return t", [{"type": "equals", "value": "yes"}], ["yes"], ["YES"])
    assert compare().verdict == "fail"
    (tmp_path / "app.py").write_text("def clean(t): return t.lower()")
    assert load_comparison(project=tmp_path).stale
    assert "check_results is stale" in regress("gate").text
    assert compare().verdict == "pass"


@pytest.mark.parametrize(
    ("parser", "message"),
    [
        ("app.clean", r"regress.yaml:1: routes.default.parser.*module:function"),
        ("ap:clean", "there is no module ap"),
        ("app:celan", "The parser app:celan cannot be loaded"),
    ],
)
def test_a_parser_that_cannot_run_is_an_error(tmp_path, compare, parser, message):
    parsed_project(tmp_path, "clean = str", [{"type": "equals", "value": "yes"}], ["yes"], ["yes"], parser)
    with pytest.raises(RegressError, match=message):
        compare()
