"""From real checks, through the stored results and diff.json, to causes."""

import asyncio
import json
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.check import PythonCheck, SqlCheck
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.gate.changes import shown_cases
from regress_pipeline.gate.evidence import read_rows
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.report.causes import causes, groups
from regress_pipeline_tests.report.diffs import diff_of


def calls(*names, **args):
    return Reply.of("", [ToolCall(name=name, args=args) for name in names])


def as_reply(answer):
    if isinstance(answer, Reply):
        return answer
    return Reply.of(answer if isinstance(answer, str) else json.dumps(answer))


def compared(checks, pairs, stored=list, **fields):
    """The diff of a case for each pair of answers. The first is production's, and the baseline's too."""
    listed = checks if isinstance(checks, list) else [checks]
    parsed = [parse_check(check) if isinstance(check, dict) else check for check in listed]
    cases, samples = [], []
    for number, pair in enumerate(pairs):
        old, new = map(as_reply, pair)
        expect = {"tools": [call.as_json() for call in old.tool_calls], "output": old.output}
        expect |= {"json": pair[0]} if isinstance(pair[0], dict) else {}
        cases.append(case := Case.model_validate({"id": f"c{number}", "input": "q", "expect": expect}))
        for side, reply in (("baseline", old), ("candidate", new)):
            samples.append(Sample(case, side, 0, side, reply))
    assignments = [Assignment(case, check, check.applies(case)) for case in cases for check in parsed]
    samples = stored(asyncio.run(evaluate(assignments, samples)))
    assessment = SimpleNamespace(cases=cases, rows=read_rows(samples), samples=samples, pairs={})
    diff = diff_of(shown_cases(assessment, {}, ()), **fields)
    return Diff.model_validate_json(diff.model_dump_json())


def labels(diff):
    return [(cause.label, len(cause.case_ids)) for cause in causes(diff)]


def moved(field, *moves):
    pairs = [({field: old}, {field: new}) for old, new in moves]
    return compared({"type": "fields", "value": [field]}, pairs)


def findings(diff):
    return [finding for change in diff.cases[0].checks for finding in change.candidate.findings]


@pytest.mark.parametrize("field", ["priority", "dc:title", "it's; a -> b", "v1.2"])
def test_the_same_two_values_make_a_cause_and_stragglers_share_one(field):
    moves = [("urgent", "high")] * 3 + [("low", "high")] * 2 + [("low", "none"), ("high", "low")]

    assert labels(moved(field, *moves)) == [
        (f"{field}: urgent to high", 3),
        (f"{field}: changed in various ways", 2),
        (f"{field}: low to high", 2),
    ]


@pytest.mark.parametrize(
    ("first", "second", "kind", "label"),
    [
        (("2026-05-13", "soon"), ("2026-05-14", "14/05/26"), "format", "format changed from a date to text"),
        ((5, "5"), (12, "12"), "format", "format changed from a number to a number in quotes"),
        (("a", ["a"]), ("b", ["b"]), "format", "format changed from text to a list"),
        (("a", None), ("b", None), "format", "format changed from text to null"),
        (("high", "High"), ("low" * 99, "LOW" * 99), "letter-case", "only letter case changed"),
        (("a", "a\n"), ("b c", " b  c"), "white-space", "only white space changed"),
        (("T-12", "T12"), ("T-13", "T 13"), "punctuation", "only punctuation changed"),
        (("a", ...), (2, ...), "missing", "left out"),
        ((..., True), (..., "b"), "added", "added"),
        (("-5", "5"), ("1.5", "15"), "changed", "changed in various ways"),
        (("it's; a -> b", "x"), ('"c"; d', "y"), "changed", "changed in various ways"),
    ],
)
def test_different_values_group_by_what_befell_them(first, second, kind, label):
    def booking(leg, day):
        return calls("book", legs=[{}] * leg + [{} if day is ... else {"day": day}])

    pairs = [[booking(leg, day) for day in move] for leg, move in enumerate([first, second])]
    diff = compared({"type": "tool-args"}, pairs)

    assert labels(diff) == [(f"book.legs[].day: {label}", 2)]
    assert [(f.kind, f.tool, f.path) for f in findings(diff)] == [(kind, "book", ("legs", 0, "day"))]


FIND = calls("find")
QUICK = Reply(latency_ms=1, cost_usd=0)
ENUM = {"properties": {"dc:type": {"enum": ["a"]}}}


@pytest.mark.parametrize(
    ("entry", "good", "bad", "kind", "label"),
    [
        ("tool-set", FIND, [calls("find", "hold")] * 2, "tool-added", "tool added: hold"),
        ("tool-set", calls("find", "hold"), [FIND] * 2, "tool-dropped", "tool dropped: hold"),
        ("tool-set", FIND, ["No.", "Sorry."], "no-tool-called", "tool dropped: find"),
        ("tool-set", FIND, [calls("hold")] * 2, "tool-swapped", "tool swapped: find to hold"),
        ("tool-set", FIND, [calls("a"), calls("b")], "tool-swapped", "tool swapped: find to others"),
        ("tool-set", "Hi.", [FIND] * 2, "tool-for-answer", "expected no tool, called find"),
        ("answered", "Hi.", [FIND, calls("b")], "tool-for-answer", "called a tool instead of answering"),
        ("answered", "Hi.", ["", " "], "empty", "the reply is empty"),
        ("tool-args", FIND, ["No.", calls("b")], "missing-call", "missing call to find"),
        (("tool-required", "find"), FIND, ["a", "b"], "missing-call", "did not call find"),
        (("tool-forbidden", "find"), "", [FIND] * 2, "forbidden-call", "called find, which is forbidden"),
        (("tool-count", 0), "", [FIND, calls("a", "b")], "too-many-calls", "too many calls"),
        (
            "is-json",
            {},
            ["```\n{}\n```", "```\n[]\n```"],
            "wrapped-json",
            "the JSON is wrapped in a code fence",
        ),
        ("is-json", {}, ["1 2", "12 3"], "invalid-json", "not JSON"),
        (("json-schema", ENUM), {}, ["a", "b"], "no-json", "the reply holds no JSON"),
        (
            ("json-schema", ENUM),
            {},
            [{"dc:type": t} for t in "bc"],
            "schema",
            'dc:type: does not fit {"enum": ["a"]}',
        ),
        (("contains", "sorry"), "sorry", ["a; b", "it's"], "text-missing", "no 'sorry' in the reply"),
        (("starts-with", "Hi"), "Hi", ["a", "b"], "wrong-start", "does not start with 'Hi'"),
        (("not-contains", "a"), "b", ["a", "aa"], "negated", "passes contains 'a', and must not"),
        (("number", 3), "3", ["4", "5"], "out-of-range", "is not 3"),
        (
            {"type": "latency", "threshold": 100},
            QUICK,
            [Reply(latency_ms=n) for n in (101.5, 900)],
            "too-slow",
            "slower than 100 ms",
        ),
        (
            {"type": "cost", "threshold": 0.5},
            QUICK,
            [Reply(cost_usd=n) for n in (1, 2)],
            "too-costly",
            "costs more than $0.5",
        ),
        (
            {"type": "word-count", "field": "dc:title", "value": {"max": 1}},
            {"dc:title": "a"},
            [{"dc:title": "a " * n} for n in (2, 3)],
            "too-many-words",
            "dc:title: over 1 words",
        ),
        (
            {"type": "regex", "field": "id", "value": "^T$"},
            {"id": "T"},
            [{"id": "a"}, {"id": "b"}],
            "pattern",
            "id: does not match ^T$",
        ),
        (
            {"type": "regex", "field": "id", "value": "^T$"},
            {"id": "T"},
            [{}, "text"],
            "missing",
            "id: left out",
        ),
        (
            {"type": "assert-set", "assert": [{"type": "equals"}]},
            "yes",
            ["Yes", "YES"],
            "letter-case",
            "the reply: only letter case changed",
        ),
    ],
)
def test_findings_of_one_kind_make_one_cause(entry, good, bad, kind, label):
    if not isinstance(entry, dict):
        entry = {"type": entry} if isinstance(entry, str) else {"type": entry[0], "value": entry[1]}

    diff = compared(entry, [(good, answer) for answer in bad])

    assert (labels(diff), [finding.kind for finding in findings(diff)]) == ([(label, 2)], [kind])


def test_a_case_is_under_each_of_its_findings():
    old = {"a": "x", "b": 1}
    diff = compared(
        {"type": "fields", "value": ["a", "b"]}, [(old, {"a": "y", "b": 2}), (old, old | {"b": 2})]
    )

    assert labels(diff) == [("b: 1 to 2", 2), ("a: x to y", 1)]
    assert findings(diff) == [
        Finding("changed", "a: 'x' -> 'y'", "x", "y", ("a",)),
        Finding("changed", "b: 1 -> 2", 1, 2, ("b",)),
    ]


def test_a_reply_that_is_wrong_everywhere_keeps_its_first_findings():
    diff = moved("items", ([0] * 50, [1] * 50))

    assert [finding.path for finding in findings(diff)] == [("items", n) for n in range(20)]
    assert diff.cases[0].checks[0].candidate.reason.endswith("; and 45 more")


def test_hundreds_of_pairs_of_values_stay_a_short_list():
    found = labels(moved("total", *((n // 2, -1) for n in range(600))))

    assert (found[0], len(found)) == (("total: changed in various ways", 576), 13)


class Short(PythonCheck):
    def findings(self, case, reply):
        return [Finding("other", f"{len(reply.output)} letters")] if reply.output else []


class ShortInSql(SqlCheck):
    sql = "select subject, text = '' as passed, length(text) || ' letters' as reason from subjects"


@pytest.mark.parametrize("kind", [Short, ShortInSql])
def test_a_check_that_gives_only_a_reason_is_grouped_by_it(kind):
    diff = compared(kind(type="short"), [("", text) for text in ("ab", "cd", "abc", "abcd")])

    assert labels(diff) == [("2 letters", 2), ("various reasons", 2)]
    assert findings(diff) == [Finding("other", "2 letters")]


def test_results_from_before_findings_are_grouped_by_reason_also_beside_newer_ones():
    def old(samples):
        return [replace(s, outcomes=tuple(replace(o, findings=()) for o in s.outcomes)) for s in samples]

    def mixed(samples):
        return old(samples[:4]) + samples[4:]

    pairs = [("a", "b")] * 2 + [("a", "c")] * 2

    assert labels(compared({"type": "equals"}, pairs, old)) == [("'a' -> 'b'", 2), ("'a' -> 'c'", 2)]
    assert labels(compared({"type": "equals"}, pairs, mixed)) == [("'a' -> 'b'", 2), ("the reply: a to c", 2)]


def test_fixed_and_flaky_cases_have_no_cause():
    diff = compared({"type": "equals", "value": "a"}, [("b", "a"), ("a", "b")])
    diff.cases[1].checks[0].flaky = True

    assert causes(diff) == []


def test_groups_join_causes_of_the_same_cases_and_lead_with_critical_ones():
    brevity = {"type": "word-count", "value": {"max": 1}, "advisory": True}
    checks = [brevity, {"type": "answered"}, {"type": "tool-set"}, {"type": "not-contains", "value": "!"}]
    pairs = [("a", "a b")] * 3 + [("a", FIND)] * 2 + [("a", "a!")]

    found = groups(compared(checks, pairs, critical_cases=["c5"]))

    assert [[cause.check for cause in group.causes] for group in found] == [
        ["not-contains"],
        ["answered", "tool-set"],
        ["word-count"],
    ]


TEXTS = st.lists(st.sampled_from(["; ", " -> ", ": ", "'", '"', "\\", "\n", "a", "1", "[0]", "{}", "."])).map(
    "".join
)
VALUES = st.dictionaries(TEXTS, TEXTS | st.integers() | st.none() | st.lists(TEXTS, max_size=2), max_size=3)


@settings(max_examples=10, deadline=None)
@given(st.lists(st.tuples(VALUES, VALUES), min_size=1, max_size=10))
def test_every_regressed_case_has_a_cause_whatever_its_keys_and_values(pairs):
    found = causes(
        compared({"type": "tool-args"}, [[calls("t", v=value) for value in pair] for pair in pairs])
    )

    differing = {f"c{n}" for n, (old, new) in enumerate(pairs) if old != new}
    assert {case_id for cause in found for case_id in cause.case_ids} == differing
    assert all(cause.label and "\n" not in cause.label for cause in found)


def test_small_causes_of_one_kind_become_one_across_tools_and_routes():
    pairs = [(calls(tool), calls(tool, unit="kg")) for tool in "abc"]
    pairs += [(calls(tool, city="Oslo"), calls(tool, city="oslo")) for tool in "abc"]
    pairs += [(calls(tool), "No.") for tool in "abcd"] + [(calls("e"), calls("e", page=1))] * 5
    diff = compared({"type": "tool-args"}, pairs)
    diff.cases[0].route = "other"

    assert [(cause.label, len(cause.case_ids), cause.route) for cause in causes(diff)] == [
        ("e.page: added", 5, "default"),
        ("stopped calling any tool", 4, "default"),
        ("an optional argument was added", 3, "2 routes"),
        ("only letter case changed", 3, "default"),
    ]
