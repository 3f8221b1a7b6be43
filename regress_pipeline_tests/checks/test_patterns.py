from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.checks import patterns
from regress_pipeline_tests.checks.running import assert_outcomes, judge_all, refusal


@pytest.mark.parametrize(
    ("source", "text", "found"),
    [
        (r"^\d+$", "12\n", False),
        (r"(?m)^\d+$", "12\nx", True),
        (r"\d", "٣", False),
        (r"^\w+$", "é", False),
        (r"\bcaf\b", "café", True),
        (r"a\sb", "a\u00a0b", True),
        (r"^[\s\S]+$", "a\n\ufeff\x85", True),
        (r"a.b", "a\rb", False),
        (r"a[^]b", "a\nb", True),
        (r"[\w-.]+@", "a-b.c@", True),
        (r"[[a]", "[", True),
        (r"[$.]", "$", True),
        (r"(?<=\$\d+\.)\d\d(?!\d)", "$120.50", True),
        (r"(?<q>['\"]).*\k<q>", "'a'", True),
        (r"^(a)?b\1$", "b", True),
        (r"^(a)?b\1$", "ab", False),
        (r"^\S$", "\ufeff", False),
        (r".*?b|c", "c", True),
        (r"(?:cat){e}", "cut", False),
        (r'{"a": \d{1,2}}', '{"a": 12}', True),
        (r"\ud83d\ude00\u{1F600}\u00e9", "😀😀é", True),
        (r"(?i)^\p{L}slo", "ØSLO", True),
    ],
)
def test_a_pattern_has_javascripts_meaning(source, text, found):
    assert patterns.pattern(source).found_in(text) is found


@given(st.text(r"\()[]{}?*+|^$.<>-,:!=01adkpuc", max_size=12))
def test_any_pattern_is_refused_or_runs(source):
    compiled = None
    with suppress(ValueError):
        compiled = patterns.Pattern(source)
    assert compiled is None or compiled.found_in("a1 {d}") in (True, False)


@pytest.mark.parametrize(
    "source",
    [
        "(",
        "a**",
        "[z-a]",
        "\\",
        "((a{999}){999}){999}",
        "(" * 5000,
        "[" * 50_000,
        "(" * 30 + "a" + ")+" * 30,
        r"\2",
    ],
    ids=lambda s: s[:20],
)
def test_a_pattern_that_cannot_run_is_refused_at_load(source):
    assert refusal({"type": "regex", "value": source}).startswith("value: ")
    assert "not a valid JSON Schema at $.pattern" in refusal(
        {"type": "is-json", "value": {"pattern": source}}
    )


def test_a_needless_start_does_not_run_out_of_time_on_a_long_reply():
    assert not patterns.pattern(r"[\s\S]*(zebra|yak)[\s\S]*").found_in("a lazy dog " * 10_000)


def test_a_failure_shows_the_pattern():
    check = {"type": "regex", "value": r"^A\d"}
    assert_outcomes([(check, "A1", True), (check, "B", r"'B' does not match ^A\d")])


def test_a_runaway_pattern_is_an_error_wherever_it_stands(monkeypatch):
    monkeypatch.setattr(patterns, "SECONDS", 0.02)
    runaway, text = r"^(a|a|aa)+\1$", "a" * 80 + "!"
    draft = {"$schema": "http://json-schema.org/draft-07/schema#"}
    schemas = [
        ({"pattern": runaway}, f'"{text}"'),
        ({"patternProperties": {runaway: {}}, "additionalProperties": False}, f'{{"{text}": 1}}'),
        ({"propertyNames": {"pattern": runaway}}, f'{{"{text}": 1}}'),
        ({"properties": {"enum": draft | {"pattern": runaway}}}, f'{{"enum": "{text}"}}'),
        (draft | {"items": {"$ref": "#"}, "not": {"type": "string", "pattern": runaway}}, f'["{text}"]'),
    ]
    pairs = [({"type": "not-is-json", "value": schema}, reply) for schema, reply in schemas]
    for status, reason in judge_all([({"type": "not-regex", "value": runaway}, text), *pairs]):
        assert (status, "was given up" in reason) == ("errored", True)
