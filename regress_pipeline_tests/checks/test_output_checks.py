import pytest

from regress_pipeline_tests.checks.running import NOT_APPLICABLE, PASSED, failed, judge


def test_equals_is_exact_and_falls_back_on_the_expected_output():
    assert judge({"type": "equals", "value": "Oslo"}, "Oslo ") == failed("'Oslo' -> 'Oslo '")
    assert judge({"type": "equals"}, "Oslo", expect={"output": "Oslo"}) == PASSED
    assert judge({"type": "equals", "value": ""}, "", expect={"output": "Oslo"}) == PASSED
    assert judge({"type": "equals", "value": 0}, "0") == PASSED
    assert judge({"type": "equals", "value": {"a": 1}}, '{"a": 2}') == failed("a: 1 -> 2")


def test_equals_with_nothing_to_compare_is_errored():
    status, reason = judge({"type": "equals"}, "")
    assert (status, reason.startswith("nothing to compare with")) == ("errored", True)


def test_long_texts_are_shown_where_they_part():
    _, reason = judge({"type": "equals", "value": "x" * 500 + "left"}, "x" * 500 + "right")
    assert "left" in reason
    assert "right" in reason


@pytest.mark.parametrize(
    "text", ['{"a": NaN}', "[1,]", "{'a': 1}", "", "{} {}", '"a\nb"', "[" * 5000, "\ufeff{}"]
)
def test_is_json_refuses_what_rfc_8259_does(text):
    assert judge({"type": "is-json"}, text)[0] == "failed"


@pytest.mark.parametrize("text", [" {}\n", "0", "null", "1e999", '"\\ud83d"'])
def test_is_json_accepts_any_value(text):
    assert judge({"type": "is-json"}, text) == PASSED


def test_a_fence_fails_only_the_strict_check():
    text = '```json\n{"p": "high"}\n```'
    assert judge({"type": "is-json"}, text) == failed("the JSON is wrapped in a code fence")
    assert judge({"type": "fields", "value": ["p"]}, text, expect={"json": {"p": "high"}}) == PASSED
    assert judge({"type": "fields", "value": ["p"]}, '{"p": "high"}', expect={"json": text}) == PASSED


@pytest.mark.parametrize(
    ("expected", "output", "outcome"),
    [
        ({"a": 1}, '{"a": 1.0, "other": 2}', PASSED),
        ({"a": 1}, '{"a": true}', failed("a: 1 -> true")),
        ({"a": 1}, '{"a": "1"}', failed("a: 1 -> '1'")),
        ({"a": [0]}, '{"a": [false]}', failed("a[0]: 0 -> false")),
        ({"a": None}, "{}", failed("a: null -> absent")),
        ({"a": 2**70}, f'{{"a": {2**70 + 1}}}', failed(f"a: {2**70} -> {2**70 + 1}")),
        ({"a": 1}, "sorry", failed("the reply holds no JSON: 'sorry'")),
        (None, "{}", NOT_APPLICABLE),
    ],
)
def test_fields_compare_as_json(expected, output, outcome):
    assert judge({"type": "fields", "value": ["a"]}, output, expect={"json": expected}) == outcome


def test_json_schema_names_the_place():
    check = {
        "type": "json-schema",
        "value": {"properties": {"p": {"enum": ["low"]}, "d": {"format": "date"}}},
    }
    assert judge(check, '{"p": "low", "d": "2026-01-31"}') == PASSED
    assert judge(check, '{"p": "Low"}') == failed("p: 'Low' is not one of ['low']")
    assert judge(check, '{"d": "2026-02-31"}') == failed("d: '2026-02-31' is not a 'date'")


def test_word_count_bounds_are_inclusive():
    check = {"type": "word-count", "value": {"min": 2, "max": 3}}
    assert judge(check, " één\u00a0twee\ndrie ") == PASSED
    assert judge(check, "a b c d") == failed("4 words, at most 3 allowed")
    assert judge(check, "") == failed("0 words, at least 2 needed")


def test_word_count_of_a_missing_field_fails():
    check = {"type": "word-count", "field": "a.b", "value": {"max": 1}}
    assert judge(check, '{"a": {"b": "one"}}') == PASSED
    assert judge(check, '{"a": {}}') == failed("a.b: absent")


def test_a_failed_call_is_errored_not_failed():
    assert judge({"type": "is-json"}, error="timed out") == ("errored", "timed out")
