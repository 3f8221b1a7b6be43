"""What is inferred from a route's cases, and what is not."""

import json
import uuid
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.formats.commented import plain
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.init.inference.checks import infer_checks
from regress_pipeline.workflows.init.inference.evidence import Evidence
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals

FLOORS = ["no-new-refusal", "same-language", "no-repetition", "no-cut-off"]


def case(output="", calls=(), asked="q", **more):
    expect = {"tools": list(calls), "output": output if isinstance(output, str) else json.dumps(output)}
    return Case(input=asked, expect=expect | ({} if isinstance(output, str) else {"json": output}), **more)


def calling(values, **more):
    return [case(calls=[{"name": "t", "args": {"a": value}}], **more) for value in values]


def rows(cases, names_scrubbed=True):
    checks = plain(infer_checks(cases, SafeLiterals(names_scrubbed=names_scrubbed)).checks)
    return {entry.get("name", entry["type"]): entry for entry in checks}


def rule(cases, **options):
    return rows(cases, **options).get("arg-format", {}).get("rules", {}).get("t.a")


def held_out_turn(count):
    return next(
        each.turn for each in Evidence.of([case()] * count, lambda _: [0]).observations if each.held_out
    )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"2026-03-{n:02}" for n in range(1, 9)], {"type": "string", "format": "date"}),
        ([f"ORD-{n:05}" for n in range(30)], {"type": "string", "pattern": r"^ORD-\d{5}$"}),
        ([f"ORD-{n:05}" for n in range(10)], {"type": "string", "pattern": r"^[A-Z]+-\d+$"}),
        ([f"gift_card_{n**4}" for n in range(30)], {"type": "string", "pattern": r"^[a-z_]+_\d+$"}),
        (["low", "high"] * 10, {"type": "string", "enum": ["high", "low"]}),
        (["low", "high"] * 10 + ["rare"], {"type": "string"}),
        (["low", "high"] * 9, {"type": "string"}),
        (["only"] * 30, {"type": "string"}),
        ([f"2026-03-{n:02}" for n in range(1, 6)], {"type": "string"}),
        (range(30), {"type": "integer"}),
        (range(5), {"type": "number"}),
        ([1, 2], None),
    ],
)
def test_an_arguments_form_is_as_tight_as_the_evidence(values, expected):
    inferred = calling(values)

    assert rule(inferred) == expected
    assert rows(inferred)["tool-args"] == {"type": "tool-args"}


def test_a_contract_that_a_held_out_turn_breaks_is_loosened():
    codes = [f"ORD-{n:05}" for n in range(21)]
    codes[held_out_turn(21)] = "RET-7"
    texts = ["Just four words here."] * 20 + ["x."]
    texts[held_out_turn(21)] = "A longer reply, of eight words in all."

    assert rule(calling(codes))["pattern"] == r"^[A-Z]+-\d+$"
    assert rows([case(text, [{"name": "t", "result": 1}]) for text in texts])["length"]["value"]["max"] == 8


@pytest.mark.parametrize(
    "values",
    [
        ["marta.novak417@example.org", "jo.berg12@example.org"] * 15,
        ["Abbott", "Zoltan"] * 15,
        ["sk-FAKE3fa9c01b77de", "sk-FAKE0000aaaa1111"] * 15,
        [f"202-555-01{n:02}" for n in range(30)],
        [f"20255501{n:02}" for n in range(30)],
        [f"198.18.0.{n}" for n in range(1, 31)],
        ["{{input}}", "file://regress.yaml"] * 15,
    ],
)
def test_neither_a_stand_in_nor_a_template_becomes_a_form(values):
    assert rule(calling(values)) == {"type": "string"}


def test_where_names_were_left_in_no_capitalised_value_is_listed():
    cases = calling(["Ingrid", "Bartholomew"] * 15)

    assert "enum" in rule(cases)
    assert "enum" not in rule(cases, names_scrubbed=False)


def test_free_text_is_what_the_model_words_or_makes_up():
    random = Random(0)
    cases = [
        case(
            calls=[{"name": "t", "args": args}],
            asked=f"Hotels in New {place}?",
        )
        for place in ("York", "Delhi", "Haven", "Orleans")
        for args in [
            {
                "city": f"New {place}",
                "at": "2026-03-01 10:00",
                "search": {"words": f"good hotels {place}", "page": 1},
                "key": str(uuid.UUID(int=random.getrandbits(128))),
            }
        ]
    ]

    assert rows(cases)["tool-args"]["free_text"] == ["t.search.words", "t.key"]


def test_a_logged_schema_gives_the_rule_even_for_one_call():
    kind = {"type": "STRING", "enum": ["a b c", "d"], "description": "?", "format": "enum", "vendor": 1}
    tool = {"name": "t", "parameters": {"properties": {"a": {"$ref": "#/$defs/k"}}, "$defs": {"k": kind}}}
    inferred = rows(calling(["a b c"], tools=[tool]))

    assert inferred["arg-format"]["rules"] == {"t.a": {"type": "string", "enum": ["a b c", "d"]}}
    assert "free_text" not in inferred["tool-args"]


def test_a_schema_that_production_ignores_gives_way_to_the_values():
    tool = {"name": "t", "parameters": {"properties": {"a": {"type": "integer"}}}}

    assert rule(calling(["x", "y", "z"], tools=[tool])) == {"type": "string"}


def test_json_fields_are_compared_only_where_one_value_is_right():
    cases = [
        case(
            {
                "label": "ab"[n % 2],
                "order": {"total": 100.5 + n},
                "stars": n % 5,
                "sure": n / 31,
                "why": f"because of reason {n}",
                "tags": ["x", "y"],
                "spare": "",
                f"id{n}": 1,
            }
            | ({"aside": f"an optional remark {n}"} if n % 2 else {}),
            asked=f"I paid {100.5 + n:.2f}",
        )
        for n in range(30)
    ]
    inferred = rows(cases)
    schema = inferred["json-schema"]["value"]

    assert inferred["fields"]["value"] == ["label", "order.total", "stars"]
    assert schema["required"] == ["label", "order", "stars", "sure", "why", "tags", "spare"]
    assert inferred["why-length"]["value"] == {"min": 2, "max": 7}
    assert schema["properties"]["aside"] == {"type": "string", "maxLength": 42}
    assert "advisory" not in inferred["is-json"]


def test_json_with_several_shapes_must_have_one_of_them():
    cases = [case({"error": "none"} if n % 3 else {"a": 1, "b": 2}) for n in range(30)]

    assert rows(cases)["json-schema"]["value"]["anyOf"] == [{"required": ["a", "b"]}, {"required": ["error"]}]


def test_five_json_replies_are_compared_but_give_no_tight_contract():
    inferred = rows([case({"label": label, "why": f"it is {label} today"}) for label in "abcde"])

    assert [row for row in inferred if row not in FLOORS] == ["is-json", "json-schema", "fields"]
    assert inferred["fields"] == {"type": "fields", "value": ["label"]}
    assert inferred["json-schema"]["value"] == {
        "type": "object",
        "properties": {"label": {"type": "string"}, "why": {"type": "string"}},
    }


def test_text_routes():
    prose = [case(f"This is the answer to question {n}.") for n in range(30)]

    assert list(rows([case("not spam"), case("spam")] * 4)) == ["answered", "equals"]
    assert list(rows(prose)) == ["answered", "length", "formatting", "style", *FLOORS]
    assert list(rows(prose[:5])) == ["answered", *FLOORS]
    assert infer_checks(prose, SafeLiterals(names_scrubbed=True)).checks[-1].suggested
    assert infer_checks([case("")] * 9, SafeLiterals(names_scrubbed=True)).kind == "no replies"


def test_text_without_spaces_is_prose_and_is_measured_in_characters():
    cases = [case(f"这是第{n}个问题的完整回答，请查收。") for n in range(30)]
    inferred = rows(cases)
    length = parse_check(inferred["length"])

    assert "equals" not in inferred
    assert length.assess(cases[0], Reply.of(cases[0].expect.output)).passed
    assert not length.assess(cases[0], Reply.of(cases[0].expect.output * 2)).passed


_TEXT = st.text(max_size=8) | st.sampled_from(["a", "b", "a.b", "{{x}}", "0"])
_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | _TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_TEXT, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=30)
@given(st.lists(st.dictionaries(_TEXT, _JSON, max_size=3), min_size=1, max_size=4), st.integers(1, 5))
@example([{"a": {"b": None}, "a.b": []}], 3)
def test_whatever_production_did_the_checks_load_and_it_passes_them(values, times):
    cases = [case(value, [{"name": "t", "args": value}]) for value in values * times]

    for entry in plain(infer_checks(cases, SafeLiterals(names_scrubbed=True)).checks):
        check = parse_check(entry, None, {})
        if isinstance(check, PythonCheck) and not getattr(check, "field", None):
            passed = {check.assess(c, Reply.of(c.expect.output, c.expect.tools)).passed for c in cases}
            assert passed == {not check.negated}


@pytest.mark.parametrize(("refereed", "judged"), [(False, ["llm-rubric", "pairwise"]), (True, [])])
def test_a_judged_check_is_suggested_only_where_no_referee_reads_the_prose(refereed, judged):
    cases = [case(f"This is the answer to question {n}.", retrieval_context=["A fact."]) for n in range(8)]
    checks = infer_checks(cases, SafeLiterals(names_scrubbed=True), refereed=refereed).checks

    assert [check.value["type"] for check in checks if check.suggested] == judged
    assert "pairwise" not in [entry["type"] for entry in plain(checks)]
