import pytest

from regress_pipeline_tests.projects import numbered_cases, recorded_project


def checks(*entries):
    return {"routes": {"default": {"checks": list(entries)}}}


def test_expected_output_is_compared_when_nothing_else_checks_the_case(tmp_path, regress):
    recorded_project(tmp_path, ["4"], ["5"], numbered_cases(1, expected_output=4), routes={})

    assert regress("compare", "--json").diff["regressed_cases"] == {"c0": ["equals"]}


@pytest.mark.parametrize(
    ("added", "regressed"),
    [
        ({"type": "word-count", "value": {"max": 9}}, {"c0": ["equals"]}),
        ({"type": "contains", "value": "Oslo"}, {"c0": ["equals"]}),
        ({"type": "python", "value": "short:check"}, {"c0": ["equals"]}),
        ({"type": "contains", "value": "{{expected}}", "advisory": True}, {"c0": ["equals"]}),
        ({"type": "contains", "value": "{{ expected_output }}"}, {}),
        ({"type": "python", "value": "within:check"}, {}),
    ],
)
def test_only_a_check_that_uses_the_expected_output_takes_the_place_of_equals(
    tmp_path, regress, added, regressed
):
    (tmp_path / "short.py").write_text("def check(output, context):\n    return len(output) < 99\n")
    (tmp_path / "within.py").write_text("def check(output, c):\n    return c['vars']['expected'] in output\n")
    cases = numbered_cases(1, expected_output="Oslo")
    recorded_project(tmp_path, ["Oslo"], ["Not Oslo"], cases, **checks(added))

    assert regress("compare", "--json").diff["regressed_cases"] == regressed


def test_checks_that_share_a_name_share_a_row(tmp_path, regress):
    own = [{"type": "word-count", "name": "shape", "value": {"max": 1}}]
    cases = numbered_cases(2, checks=own)
    recorded_project(
        tmp_path, ["1", "1"], ["[1, 2]", "x"], cases, **checks({"type": "is-json", "name": "shape"})
    )

    [rate] = regress("compare", "--json").diff["rates"]

    assert (rate["check"], rate["n"], rate["baseline"], rate["candidate"]) == ("shape", 2, 1, 0)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"type": "is-json", "advisory": True}, "No check gates 1 case"),
        ({"type": "tool-set"}, "No check gates 1 case"),
        ({"type": "fields", "value": ["prioirty"]}, "Did you mean 'priority'?"),
        ({"type": "is_json"}, "checks[0].type: 'is_json' is not a check type. Did you mean 'is-json'?"),
        ({"type": "tool-args", "freetext": []}, "checks[0].freetext: unknown key. Did you mean 'free_text'?"),
        ({"type": "json-schema", "value": {"type": "objet"}}, "checks[0].value: is not a valid JSON Schema"),
        ({"type": "word-count", "value": {"maxx": 1}}, "value.maxx: unknown key. Did you mean 'max'?"),
    ],
)
def test_a_check_that_could_not_fail_is_refused(tmp_path, regress, entry, message):
    cases = numbered_cases(1, expect={"json": {"priority": "low"}})
    recorded_project(tmp_path, ["{}"], ["{}"], cases, **checks(entry))

    outcome = regress("compare")

    assert outcome.code == 2
    assert message in outcome.err
