import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.model.reply import Reply
from regress_pipeline_tests.checks.running import assert_outcomes, refusal


def check(kind, value, **keys):
    return {"type": kind, "value": value, **keys}


def test_looking_for_text():
    assert_outcomes(
        [
            (check("contains", "Oslo"), "", "no 'Oslo' in ''"),
            (check("contains", "Oslo"), "oslo", False),
            (check("contains", "09:30"), "at 09:30", True),
            (check("contains", "a, b"), "a b", False),
            (check("contains", 0), "0", True),
            (check("contains", 0.00001), "0.00001", True),
            (check("starts-with", 100.0), "100 kr", True),
            (check("contains", "%_"), "ab", False),
            (check("icontains", "ÉTÉ"), "un été", True),
            (check("contains-any", '"2,500",refund'), "2 or 500", "none of '2,500', 'refund' in '2 or 500'"),
            (check("contains-any", ["a", 7]), "7", True),
            (check("contains-all", "a, b"), "a", "no 'b' in 'a'"),
            (check("icontains-all", ["A", "b"]), "B a", True),
            (check("icontains-any", "X,Y"), "y", True),
            (check("starts-with", "Yes"), "Yes.", True),
            (check("starts-with", "Yes"), " Yes", 'starts with " Yes", not "Yes"'),
            (check("levenshtein", "kitten", threshold=3), "sitting", True),
            (check("levenshtein", "kitten", threshold=2), "sitting", False),
            (check("levenshtein", "é😀", threshold=1), "é😁", True),
            (check("levenshtein", "a"), "abcdef", True),
            (check("levenshtein", "a"), "abcdefg", False),
            (check("word-count", "3"), "a\vb\ufeffc", True),
        ]
    )


@pytest.mark.parametrize(
    ("text", "terms"),
    [
        (" a ,, b c,", ["a", "b c"]),
        ('" a, ",b', [" a, ", "b"]),
        ('"a\\"b", "c""d", "e\\\\", "f\\n"', ['a"b', 'c"d', "e\\", "f\\n"]),
        ('5" disk,\nline\nbreak', ['5" disk', "line\nbreak"]),
    ],
)
def test_terms_are_split_at_commas_outside_quotes(text, terms):
    assert parse_check(check("contains-any", text)).value == terms


@given(st.lists(st.text('ab,"\\ \n', min_size=1), min_size=1, max_size=4))
def test_any_terms_can_be_quoted(terms):
    text = ", ".join('"' + term.replace("\\", "\\\\").replace('"', '""') + '"' for term in terms)
    assert parse_check(check("contains-all", text)).value == terms


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (check("not-contains", ""), "is empty"),
        (check("contains-all", []), "at least 1"),
        (check("contains-all", " , "), "at least 1"),
        (check("contains-any", '"a, b'), "has a quote"),
        (check("contains", ["a"]), "should be text"),
        (check("not-contians", "a"), "Did you mean 'not-contains'?"),
        (check("javascript", "true"), "'javascript' is not a check type"),
        (check("number", "many"), "decimal"),
        (check("number", 1, tolerence=1), "Did you mean 'tolerance'?"),
        (check("tool-count", {"min": 2, "max": 1}), "Swap them"),
        ({"type": "latency"}, "threshold: is missing"),
    ],
)
def test_a_check_that_says_nothing_is_refused(entry, cause):
    assert cause in refusal(entry)


def test_numbers_compare_in_decimals():
    assert_outcomes(
        [
            (check("number", 1, tolerance=0.1), " 1.1\n", True),
            (check("number", 1, tolerance=0.1), "1.11", "1.11 is not 1 ± 0.1"),
            (check("number", -200, relative_tolerance=0.01), "-202", True),
            (check("number", 0), "-0e5", True),
            (check("number", 10**40), str(10**40 + 1), False),
            (check("number", 5, op="<"), "5", "5 is not < 5"),
            (check("number", 5, op=">=", tolerance=1), "4", True),
            (check("number", 5, op=">"), "1e9999", True),
            (check("number", 5, op="<"), "NaN", "not a number: 'NaN'"),
            (check("number", 1), "1,000", False),
            (check("number", 0), "", False),
        ]
    )


def test_a_field_keeps_its_json_type():
    reply = '<think>{"p": "low"}</think>```json\n{"p": "high", "n": "1", "items": [{"price": 9.5}]}\n```'
    assert_outcomes(
        [
            (check("equals", "high", field="p"), reply, True),
            (check("contains", "low", field="p"), reply, "p: no 'low' in 'high'"),
            (check("starts-with", "hi", field="p"), reply, True),
            (check("number", 9.5, field="items.0.price"), reply, True),
            (check("equals", 1, field="n"), reply, "n: 1 -> '1'"),
            (check("json-schema", {"type": "string"}, field="p"), reply, True),
            (check("json-schema", {"type": "integer"}, field="n"), reply, False),
        ]
    )


def test_an_unknown_latency_or_cost_is_an_error():
    slow, dear = {"type": "latency", "threshold": 500}, {"type": "cost", "threshold": 0.001}
    unknown = "the {} of this reply is unknown{}, or remove the check."
    assert_outcomes(
        [
            (slow, Reply(latency_ms=500), True),
            (slow, Reply(latency_ms=500.5), "took 500.5 ms, at most 500 allowed"),
            (slow, Reply(), ("errored", unknown.format("latency", " (a batch gives none). Record it"))),
            (dear, Reply(cost_usd=0), True),
            (dear, Reply(cost_usd=0.002), "cost $0.002, at most $0.001 allowed"),
            (dear, Reply(), ("errored", unknown.format("cost", ". Give the model a `price`"))),
        ]
    )
