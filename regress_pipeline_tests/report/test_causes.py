import pytest
from hypothesis import given
from hypothesis import strategies as st

from regress_pipeline.formats.differences import ABSENT, Difference
from regress_pipeline.report.causes import causes
from regress_pipeline.report.groups import groups
from regress_pipeline_tests.report.diffs import case, change, diff_of


def grouped(*reasons):
    found = causes(diff_of(case(f"c{n}", change(str(reason))) for n, reason in enumerate(reasons)))
    return [(cause.label, len(cause.case_ids)) for cause in found]


def test_the_same_two_values_make_a_cause_and_stragglers_share_one():
    moves = [("urgent", "high")] * 3 + [("low", "high")] * 2 + [("low", "none"), ("high", "low")]

    assert grouped(*(Difference("priority", *move) for move in moves)) == [
        ("priority: urgent to high", 3),
        ("priority: changed in various ways", 2),
        ("priority: low to high", 2),
    ]


@pytest.mark.parametrize(
    ("first", "second", "label"),
    [
        (("2026-05-13", "yesterday"), ("2026-05-14", "14/05/26"), "format changed from a date to text"),
        ((5, "5"), (12, "12"), "format changed from a number to a number in quotes"),
        (("a", ["a"]), ("b", ["b"]), "format changed from text to a list"),
        (("a", None), ("b", None), "format changed from text to null"),
        (("high", "High"), ("low", "LOW"), "only letter case changed"),
        (("a", "a\n"), ("b c", " b  c"), "only white space changed"),
        (("T-12", "T12"), ("T-13", "T 13"), "only punctuation changed"),
        (("a", ABSENT), (2, ABSENT), "left out"),
        ((ABSENT, True), (ABSENT, "b"), "added"),
        (("-5", "5"), ("1.5", "15"), "changed in various ways"),
        (("it's; a -> b", "x"), ('"c"; d', "y"), "changed in various ways"),
    ],
)
def test_different_values_group_by_what_befell_them(first, second, label):
    reasons = Difference("book.legs[0].day", *first), Difference("book.legs[1].day", *second)

    assert grouped(*reasons) == [(f"book.legs[].day: {label}", 2)]


@pytest.mark.parametrize(
    ("reasons", "label"),
    [
        (["extra tool hold"] * 2, "tool added: hold"),
        (["missing tool find"] * 2, "tool dropped: find"),
        (["extra tool hold; missing tool find"] * 2, "tool swapped: find to hold"),
        (
            ["extra tool a; missing tool find", "extra tool b; missing tool find"],
            "tool swapped: find to others",
        ),
        (["the JSON is wrapped in a code fence"] * 2, "the JSON is wrapped in a code fence"),
        ([f"note: {n} words, at most 15 allowed" for n in (16, 40)], "note: over 15 words"),
        ([f"took {n} ms, at most 100 allowed" for n in (101.5, 900)], "slower than 100 ms"),
        ([f"not JSON: Extra data at character {n}" for n in (3, 9)], "not JSON: Extra data"),
        ([f"no 'sorry' in {text!r}" for text in ("a; b", "it's")], "no 'sorry' in the reply"),
        ([f"id: {text!r} does not match ^T$" for text in "ab"], "id: does not match ^T$"),
        ([f"similarity {n} is under 0.8" for n in (0.5, 0.61)], "similarity … is under …"),
        (["It's curt; it doesn't greet.", "The tone is wrong."], "various reasons"),
        ([""] * 2, "no reason given"),
    ],
)
def test_reasons_of_one_kind_make_one_cause(reasons, label):
    assert grouped(*reasons) == [(label, 2)]


def test_a_case_is_under_each_of_its_faults():
    assert grouped("a: 'x' -> 'y'; b: 1 -> 2; and 3 more", "b: 1 -> 2") == [
        ("b: 1 to 2", 2),
        ("a: x to y", 1),
    ]


def test_hundreds_of_pairs_of_values_stay_a_short_list():
    found = grouped(*(Difference("total", n // 2, -1) for n in range(600)))

    assert found[0] == ("total: changed in various ways", 576)
    assert len(found) == 13


def test_fixed_and_flaky_cases_have_no_cause():
    assert causes(diff_of([case("a", change("x", kind="fixed")), case("b", change("x", flaky=True))])) == []


def test_groups_join_causes_of_the_same_cases_and_lead_with_critical_ones():
    cases = [case(f"a{n}", change("long", "brevity", advisory=True)) for n in range(3)]
    cases += [case(f"b{n}", change("no text", "answered"), change("called", "tool-set")) for n in range(2)]

    found = groups(diff_of([*cases, case("c", change("wrong"))], critical_cases=["c"]))

    assert [[c.check for c in g.causes] for g in found] == [["fields"], ["answered", "tool-set"], ["brevity"]]


PIECES = ["; ", " -> ", ": ", "'", '"', "\\", "\n", "a", "1", "[", "absent", "extra tool x", "and 2 more"]


@given(st.lists(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), max_size=5))
def test_every_regressed_case_has_a_cause_whatever_its_reason(reasons):
    found = causes(diff_of(case(str(n), change(reason)) for n, reason in enumerate(reasons)))

    assert {int(case_id) for cause in found for case_id in cause.case_ids} == set(range(len(reasons)))
    assert all(cause.label for cause in found)
