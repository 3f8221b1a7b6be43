import json
import re
from pathlib import Path

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.privacy.presidio import is_iban
from regress_pipeline.privacy.scrubber import MAYBE_PII_IN_NAME, Leak, Scrubber

VALUES = {
    "email": "sam@example.com",
    "phone": "(415) 555-2671",
    "card": "4111 1111 1111 1111",
    "iban": "GB82 WEST 1234 5698 7654 32",
    "ssn": "536-22-1478",
    "ip": "203.0.113.7",
    "secret": "sk-" + "a1B2" * 8,
    "employee": "EMP-204817",
}
FRAGMENTS = [
    *VALUES.values(),
    *["+44 20 7946 0958", "020 7946 0958", "4155552671", "4012888888881881", "536221478", "2a02:c7f::7334"],
    *["phone", "card", "ssn", "IBAN", "order", "password=", "Bearer", "https://u:", "12", "2026-09-11", "x9"],
]
texts = st.lists(
    st.tuples(st.sampled_from(FRAGMENTS), st.sampled_from([" ", " ", "", *'-.,:@/_\n"', "%20"])).map("".join),
    max_size=6,
).map("".join)


def scrubber(**config):
    return Scrubber(
        b"key", PiiConfig(**{"names": False, "patterns": {"employee": r"EMP-\d{6}"}} | config), Path()
    )


def scrub(record, **config):
    return scrubber(**config).scrub([record])[0].row


@settings(max_examples=200)
@given(texts, texts)
def test_what_was_just_scrubbed_raises_no_alarm(text, other):
    record = scrub(
        {"input": text, "output": json.dumps({"a": other}), "tool_calls": [{"args": {"tel": other}}]}
    )

    assert scrubber().leaks([record]) == []
    assert list(json.loads(record["output"])) == ["a"]


@pytest.mark.parametrize(("kind", "value"), VALUES.items())
def test_a_value_put_in_beside_stand_ins_is_a_leak(kind, value):
    clean = scrub({"input": ", ".join(VALUES.values())})
    planted = clean | {"tool_calls": [{"result": json.dumps({"note": value})}]}

    assert scrubber().leaks([clean, planted]) == [Leak(1, "tool_calls", kind)]


def test_an_allowed_value_is_kept_in_any_layout_and_is_no_leak():
    allow = ["Help@corp.io", 4155552671]
    kept = "help@corp.io or +1 415-555-2671 or (415) 555-2671"

    assert scrub({"input": kept}, allow=allow) == {"input": kept}
    assert scrubber(allow=allow).leaks([{"input": kept}, {"input": "selfhelp@corp.io"}]) == [
        Leak(1, "input", "email")
    ]


def test_stand_ins_still_pass_format_checks():
    result = scrub({"iban": VALUES["iban"], "who": "EMP-204817", "password": 20481793})

    assert is_iban(result["iban"])
    assert re.fullmatch(r"EMP-(?!204817)\d{6}", result["who"])
    assert type(result["password"]) is int
    assert result["password"] != 20481793


@pytest.mark.parametrize("source", ["Project Falcon", "(?i)falcon|eagle", r"Falcon \d"])
def test_a_pattern_that_spells_its_value_is_replaced_too(source):
    record = scrub({"input": "on Project Falcon 9"}, patterns=[source])

    assert "Falcon 9" not in record["input"]
    assert scrubber(patterns=[source]).leaks([record]) == []


@pytest.mark.parametrize(
    ("source", "cause"), [("(", "not a regular"), (r"\d*", "empty"), ("\bA", "backspace")]
)
def test_a_bad_pattern_is_refused_at_load(source, cause):
    with pytest.raises(ValidationError, match=cause):
        PiiConfig(patterns={"id": source})


@pytest.mark.parametrize("kind", ["email", "phone", "card", "ssn", "secret"])
@pytest.mark.parametrize("form", ["{}", "req:{}:7", "logs/{}.json.gz"])
def test_an_identifier_loses_what_is_clearly_personal(kind, form):
    name = scrubber().scrub_name(form.format(VALUES[kind]))

    assert VALUES[kind] not in name
    assert re.fullmatch(form.format(".+"), name)
    assert name == scrubber().scrub_name(form.format(VALUES[kind])) == scrubber().scrub_name(name)


@pytest.mark.parametrize(
    "name",
    [
        "40128888-8888-1881-8888-401288888888",
        "chatcmpl-9aB3dE5fG7hI9jK1lM3nO5pQ",
        "4012888888881881",
        "call-4155552671",
        "task-0123456789abcdef0123",
        "2026-09-11T10:30:00+02:00",
        "support@v2",
    ],
)
def test_an_ordinary_identifier_is_unchanged(name):
    assert scrubber().scrub_name(name) == name


@given(texts)
def test_duckdb_selects_every_identifier_that_would_change(name):
    (selected,) = duckdb.execute("SELECT regexp_matches(?, ?)", [name, MAYBE_PII_IN_NAME]).fetchone()

    assert selected or scrubber().scrub_name(name) == name
