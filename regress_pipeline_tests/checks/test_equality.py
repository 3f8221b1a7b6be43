"""What counts as the same value and the same call, for the checks, the tool loop and rulings."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference, differences
from regress_pipeline.formats.equality import Declared, Equality
from regress_pipeline.model.answers import answer_key, label_moved
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Transcript
from regress_pipeline_tests.checks.running import PASSED, call, failed, judge, refusal
from regress_pipeline_tests.projects import recorded_project

UUID = "3f2b8c1e-9d4a-4e6b-a7c0-5d1e2f3a4b5c"
LEG = {"properties": {"seats": {"default": 1}, "next": {"$ref": "#/$defs/leg"}}}
SCHEMA = {
    "$defs": {"leg": LEG},
    "required": ["must"],
    "properties": {
        "must": {"default": 0},
        "limit": {"default": 10},
        "open": {"type": "boolean", "default": False},
        "level": {"enum": ["low", "high"]},
        "levels": {"items": {"enum": ["low", "high"]}},
        "at": {"anyOf": [{"type": "string", "format": "date-time"}, {"type": "null"}], "default": None},
        "legs": {"items": {"$ref": "#/$defs/leg"}},
        "either": {"anyOf": [LEG, {"properties": {"seats": {"default": 2}}}]},
    },
}
ROUTE = RouteConfig(tools=[{"name": "t", "parameters": SCHEMA}], response_schema=SCHEMA)
CASE = Case(input="q")


def calling(args):
    return Reply.of("", [ToolCall(name="t", args=args)])


def passes(before, after, **keys):
    """By `tool-args`, `fields` and `equals`, which must agree."""
    case = Case(input="q", expect={"tools": [{"name": "t", "args": before}], "json": before})
    reply = Reply.of(json.dumps(after), calling(after).tool_calls)
    entries = [
        {"type": "tool-args"},
        {"type": "fields", "value": list(before | after)},
        {"type": "equals", "value": before},
    ]
    [passed] = {parse_check(entry | keys, route=ROUTE).assess(case, reply).passed for entry in entries}
    return passed


@pytest.mark.parametrize(
    ("before", "after", "equal"),
    [
        ({"a": 1, "b": 2}, {"b": 2.0, "a": 1}, True),
        ({}, {"limit": 10.0}, True),
        ({"at": None, "open": False}, {}, True),
        ({"legs": [{"next": {}}]}, {"legs": [{"seats": 1, "next": {"seats": 1}}]}, True),
        ({"at": "2026-03-01T00:30:00.50+01:00"}, {"at": "2026-02-28t23:30:00.5z"}, True),
        ({"id": [UUID]}, {"id": [UUID.upper()]}, True),
        ({}, {"limit": 11}, False),
        ({}, {"limit": None}, False),
        ({}, {"open": 0}, False),
        ({"must": 0}, {}, False),
        ({"either": {}}, {"either": {"seats": 1}}, False),
        ({"at": "2026-03-01T10:00:00Z"}, {"at": "2026-03-01T10:00:00"}, False),
        ({"at": "2026-03-01T10:00:00Z"}, {"at": "2026-03-01T10:00:00.0000001Z"}, False),
        ({"on": "2026-03-01T10:00:00Z"}, {"on": "2026-03-01T10:00:00+00:00"}, False),
        ({"a": "Oslo"}, {"a": "oslo"}, False),
        ({"a": 2**60}, {"a": 2**60 + 1}, False),
        ({"a": [1, 2]}, {"a": [2, 1]}, False),
    ],
)
def test_only_what_is_certainly_equal_passes_and_shares_a_key(before, after, equal):
    assert passes(before, after) is passes(after, before) is equal
    for as_reply in (calling, lambda value: Reply.of(json.dumps(value))):
        assert len({answer_key(CASE, ROUTE, as_reply(value)) for value in (before, after)}) == 2 - equal


@pytest.mark.parametrize(
    ("allowed", "before", "near", "far"),
    [
        ("letter-case", "Oslo", "OSLO", "Oslo "),
        ("white-space", "a b", " a\n b", "ab"),
        ("unicode-form", "caf\u00e9", "cafe\u0301", "cafe"),
        (["list-order", "letter-case"], ["a", "b", "b"], ["B", "a", "b"], ["a", "a", "b"]),
        ("null-or-absent", {"b": None}, {}, {"b": ""}),
        (0.1, 1, 1.1, 1.11),
        (["list-order", 1], [2, 1], [2, 3], [2, 4]),
    ],
)
def test_loosening_one_value_does_not_exempt_it_or_reach_another(allowed, before, near, far):
    def under(name, value):
        return passes({"rows": [{"a": before}]}, {"rows": [{"a": value}]}, loosen={name: allowed})

    assert (under("rows.a", near), under("rows.a", far), under("rows.b", near)) == (True, False, False)


def test_an_enum_keeps_its_case_and_a_misspelt_allowance_is_refused():
    assert passes({"a": "x"}, {"a": "X"}, loosen="letter-case")
    assert not passes({"level": "low"}, {"level": "LOW"}, loosen="letter-case")
    assert "Did you mean 'list-order'?" in refusal({"type": "tool-args", "loosen": {"a": "list_order"}})
    assert "tolerance of 0 or more" in refusal({"type": "tool-args", "loosen": {"a": -1}})


KEYS = st.sampled_from(
    [*SCHEMA["properties"], "seats", "next", "default", "$ref", "items", "anyOf", "properties"]
)
VALUES = st.recursive(
    st.sampled_from([None, False, 0, 1, 1.0, 10, "low", "#", UUID, UUID.upper()]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=4,
)


@given(VALUES, VALUES, st.just(SCHEMA) | VALUES)
def test_values_have_no_differences_exactly_if_their_canonical_forms_agree(before, after, schema):
    declared = Declared.by(schema)
    one, other = declared.canonical(before), declared.canonical(after)

    assert (not list(differences(before, after, (), Equality(declared)))) == jsontext.same(one, other)
    assert not list(differences(before, one, (), Equality(declared)))


def test_an_answers_key_never_changes_and_ignores_only_the_order_of_parallel_calls():
    def key(*calls):
        return answer_key(
            CASE, ROUTE, Transcript.of("Done.", [ToolCall(name=name, round=n) for name, n in calls])
        )

    assert key(("a", 0), ("b", 0)) == key(("b", None), ("a", None)) == "86d6426794cb9716"
    assert key(("a", 0), ("b", 1)) != key(("b", 0), ("a", 1))


@pytest.mark.parametrize(
    ("before", "after", "moved"),
    [
        (calling({"level": "low"}), calling({"level": "high"}), "t.level: 'low' -> 'high'"),
        (calling({}), calling({"open": True}), "t.open: absent -> true"),
        (calling({"x": [{"y": True}]}), calling({"x": [{"y": False}]}), "t.x[0].y: true -> false"),
        (calling({"levels": []}), calling({"levels": ["low"]}), 't.levels: [] -> ["low"]'),
        (Reply.of('{"rank": "urgent"}'), Reply.of('```\n{"rank": "high"}\n```'), "rank: 'urgent' -> 'high'"),
        (Reply.of("urgent"), Reply.of("not urgent"), "'urgent' -> 'not urgent'"),
        (Reply.of("urgent"), Reply.of("Urgent."), None),
        (Reply.of("It is on its way to you."), Reply.of("It will be with you soon."), None),
        (calling({"city": "NYC"}), calling({"city": "Manhattan", "level": "low"}), None),
        (calling({"levels": ["low", "high"]}), calling({"levels": ["high", "low"]}), None),
    ],
)
def test_a_label_that_moved_is_found(before, after, moved):
    found = label_moved(CASE, ROUTE, before.transcript, after.transcript)
    assert (found and str(found)) == moved


@pytest.mark.parametrize(
    ("before", "after", "ending"),
    [
        ("Malm\u00f6", "Malmo\u0308", " (U+00F6 -> U+006F U+0308)"),
        ("B-7", "B\u20137", " (U+002D -> U+2013)"),
        ("pay", "p\u0430y", " (U+0061 -> U+0430)"),
        ("ab", "a\u200bb", " (nothing -> U+200B)"),
        ("\u5317\u4eac", "\u4e0a\u6d77", "'"),
    ],
)
def test_texts_that_look_alike_are_shown_with_their_code_points(before, after, ending):
    assert str(Difference((), before, after)).endswith(ending)


def test_a_call_without_args_leaves_them_free_and_takes_no_other_calls_partner():
    check, expect = {"type": "tool-args"}, {"tools": [{"name": "t"}, call("t", n=1)]}

    assert judge(check, calls=[call("t", n=1), call("t", n=2)], expect=expect) == PASSED
    assert judge(check, calls=[call("t", n=1)], expect=expect) == failed("missing call to t")
    assert judge(check, calls=[call("t", n=1)], expect={"tools": [call("t")]}) == failed("t.n: absent -> 1")


def test_a_call_written_as_text_is_no_answer_unless_production_wrote_one():
    for text in ("<tool_call>{}</tool_call>", "[TOOL_CALLS] []", '{"name": "pay", "parameters": {}}'):
        status, reason = judge({"type": "answered"}, text, expect={"tools": []})
        assert (status, reason.partition(":")[0]) == ("failed", "a tool call is written as text")
        assert judge({"type": "answered"}, text, expect={"tools": [], "output": text}) == PASSED


def test_extra_calls_fail_unless_their_tool_is_read_only(tmp_path, regress):
    logged = [call("get", n=1), call("pay", n=1)]
    extras = [call("pay", n=1), call("pay", n=2), call("get", n=2), call("search")]
    old, new = (
        [
            {"id": f"c{n}", "output": "", "tool_calls": logged + [extra] * times}
            for n, extra in enumerate(extras)
        ]
        for times in (0, 1)
    )
    cases = [{"id": f"c{n}", "input": "q", "expect": {"tools": logged}} for n in range(4)]
    route = {"checks": [{"type": "tool-set"}, {"type": "tool-args"}]}
    writes = {"c0": ["tool-args"], "c1": ["tool-args"]}

    recorded_project(tmp_path, old, new, cases, routes={"default": route})
    assert regress("compare", "--json").diff["regressed_cases"] == writes | {
        "c2": ["tool-args"],
        "c3": ["tool-set"],
    }

    recorded_project(tmp_path, old, new, cases, routes={"default": route | {"read_only": ["get", "search"]}})
    assert "stale" in regress("gate").text
    assert regress("compare", "--json").diff["regressed_cases"] == writes


def test_an_argument_that_a_tool_declares_is_not_taken_for_a_typo(tmp_path, regress):
    tools = [{"name": "pay", "parameters": {"properties": {"note": {}}}}]
    cases = [
        {"id": "c0", "input": "q", "expect": {"tools": [call("get", n=1)]}},
        {"id": "c1", "input": "q", "tools": tools, "expect": {"tools": []}},
    ]
    checks = [{"type": "answered"}, {"type": "tool-args", "free_text": ["pay.note", "pay.nots"]}]
    recorded_project(tmp_path, ["a"] * 2, ["a"] * 2, cases, routes={"default": {"checks": checks}})

    [note] = [note for note in regress("compare", "--json").diff["notes"] if "argument" in note]
    assert note.endswith("'pay.nots'. Did you mean 'pay.note'?")
