import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline_tests.checks.running import assert_outcomes, judge, refusal

ANY_OBJECT = {"type": "contains-json"}


def fits(schema):
    return {"type": "is-json", "value": schema}


def test_schemas_as_people_write_them():
    defined = {"$defs": {"n": {"type": "integer"}}, "items": {"$ref": "#/$defs/n"}}
    assert_outcomes(
        [
            (fits({"required": ["a"]}), "{}", "'a' is a required property"),
            (fits('{"required": ["a"]}'), '{"a": null}', True),
            (fits("enum: [no, 2026-01-31]"), '"2026-01-31"', True),
            (fits(defined), '[1, "2"]', "[1]: '2' is not of type 'integer'"),
            (fits({"items": [{"type": "string"}], "additionalItems": False}), '["a", 1]', False),
            (fits({"dependencies": {"a": ["b"]}}), '{"a": 1}', False),
            (fits({"type": "string", "nullable": True, "x-order": 1}), "null", True),
            (fits({"properties": {"$schema": {"type": "null"}, "format": {}}}), '{"$schema": 1}', False),
            (fits({"patternProperties": {"^a$": {}}, "additionalProperties": False}), '{"a": 1}', True),
            (fits({"patternProperties": {"^a$": {}}, "additionalProperties": False}), '{"a\\n": 1}', False),
            (fits({"format": "date-time"}), '"2026-01-31T09:30:00Z"', True),
            (fits({"format": "date-time"}), '"tomorrow"', False),
            (fits({"format": "hostname"}), '"a-1.example"', True),
            (fits({"format": "hostname"}), '"a-.example"', False),
            (fits({"format": "duration"}), '"P1DT5M"', True),
            (fits({"format": "duration"}), '"PT"', False),
            (fits({"format": "int32"}), "1", True),
            (fits({"format": "uri"}), '"no address"', False),
            (fits({"format": "email"}), '"a.b@corp.example"', True),
            (fits({"format": "email"}), '"ask @support"', False),
        ]
    )


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"requird": ["b"]}}}, "Did you mean 'required'?"),
        ({"city": "string"}, "A field goes under `properties`."),
        ({"format": "datetime"}, "Did you mean 'date-time'?"),
        ({"format": "postcode"}, "cannot be checked"),
        ({"type": "text"}, "not a valid JSON Schema at $.type"),
        ({"$schema": []}, "not a valid JSON Schema"),
        ({"items": {"$ref": "#/$defs/gone"}}, "is not in the schema"),
        ({"items": {"$ref": "other.json"}}, "is not in the schema"),
        ("{a: [", "neither JSON nor YAML"),
        (["a"], "should be a JSON Schema"),
    ],
)
def test_a_schema_that_would_check_nothing_is_refused(schema, cause):
    assert cause in refusal(fits(schema))


def test_a_remote_reference_is_never_fetched():
    asked = []

    class Recorder(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Recorder) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        remote = {"$ref": f"http://127.0.0.1:{server.server_port}/schema.json"}
        try:
            assert "Nothing is fetched" in refusal(fits(remote))
            hidden = {"$ref": "#/components/a", "components": {"a": remote}}
            assert judge({"type": "not-is-json", "value": hidden}, "{}")[0] == "errored"
        finally:
            server.shutdown()
    assert asked == []


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "object", "allOf": [{"not": {"$ref": "#"}}]}])
def test_a_schema_that_never_ends_is_an_error(schema):
    status, reason = judge({"type": "not-is-json", "value": schema}, "{}")
    assert (status, "goes too deep" in reason) == ("errored", True)


def test_a_schema_that_refers_to_itself_follows_the_deepest_json_allowed():
    assert judge(fits({"type": "array", "items": {"$ref": "#"}}), "[" * 100 + "]" * 100)[0] == "passed"


def test_json_is_found_in_prose_and_never_repaired():
    with_b = ANY_OBJECT | {"value": {"required": ["b"]}}
    assert_outcomes(
        [
            (ANY_OBJECT, 'A 5" disk {or so}: {"a": "} \\" {"} done', True),
            (ANY_OBJECT, '{"a": 1,}', False),
            (ANY_OBJECT, '{"a": 1', False),
            (ANY_OBJECT, "[1, 2]", "no JSON object in '[1, 2]'"),
            (ANY_OBJECT, "{" * 50_000, False),
            (with_b, '{"a": 1} and {"b": 2}', True),
            (with_b, '{"a": {"b": 2}}', "'b' is a required property"),
        ]
    )


@given(st.text('a "\\\n'), st.dictionaries(st.text('a"{}\\'), st.text('a"{}\\'), max_size=3))
def test_an_object_is_found_after_any_prose(prose, value):
    check = parse_check(ANY_OBJECT | {"value": {"const": value}})
    assert check.assess(Case(input="q"), Reply.of(prose + json.dumps(value) + prose)).passed
