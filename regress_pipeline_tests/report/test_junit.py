from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from regress_pipeline.model.diff import Diff, Metric
from regress_pipeline.report import junit
from regress_pipeline_tests.report.diffs import case, change, diff_of, hostile_diff, rate


def parsed(diff):
    return ElementTree.fromstring(junit.render(diff).encode())


def outcomes(diff):
    tests = parsed(diff).iter("testcase")
    return {t.get("name"): t[0].tag.replace("system-out", "passed") for t in tests}


def test_failures_are_kept_apart_from_errors():
    rates = [
        rate("dropped"),
        rate("outage", "error", errored=3),
        rate("steady", "unchanged"),
        rate("wobbled", "noise"),
        rate("low", "unchanged", below_floor=True, min_pass_rate=0.95),
        rate("hint", advisory=True),
        rate("idle", "unscored"),
    ]
    budgets = {"latency_ms": "exceeded", "cost_usd": "unknown", "latency_p95_ms": "kept"}
    metrics = [
        Metric(route="triage", metric=m, baseline=1, candidate=2, budget=b) for m, b in budgets.items()
    ]
    diff = diff_of(verdict="error", rates=rates, metrics=metrics)

    assert outcomes(diff) == {
        **dict.fromkeys(["dropped", "low", "latency_ms budget"], "failure"),
        **dict.fromkeys(["verdict", "outage", "cost_usd budget"], "error"),
        **dict.fromkeys(["steady", "wobbled", "latency_p95_ms budget"], "passed"),
        **dict.fromkeys(["hint", "idle"], "skipped"),
    }
    assert [parsed(diff).get(n) for n in ("tests", "failures", "errors", "skipped")] == ["11", "3", "3", "2"]


@pytest.mark.parametrize(
    ("verdict", "enforced", "report_only"),
    [
        ("pass", "passed", "passed"),
        ("fail", "failure", "skipped"),
        ("inconclusive", "failure", "skipped"),
        ("error", "error", "error"),
    ],
)
def test_the_verdict_is_red_exactly_when_the_command_is(verdict, enforced, report_only):
    assert outcomes(diff_of(verdict=verdict))["verdict"] == enforced
    assert outcomes(diff_of(verdict=verdict, report_only=True))["verdict"] == report_only


def test_a_broken_run_is_one_error():
    assert outcomes(Diff(verdict="error", reasons=["No key."])) == {"verdict": "error"}


def test_a_failure_names_its_cases_and_a_slice_only_its_own():
    cases = [case("a", change("too low"), tags=["vip"]), case("b", change("too high"))]

    _, row, vip = parsed(diff_of(cases, slices=[rate(tag="vip")])).iter("failure")

    assert row.text.split("\n")[1:] == ["a: too low", "b: too high"]
    assert vip.text.split("\n")[1:] == ["a: too low"]


@settings(max_examples=30)
@example("]]></failure><x a='\"'>&amp;\x00\x1b\uffff")
@given(st.text(min_size=1))
def test_any_text_leaves_the_xml_well_formed(text):
    assert len(list(parsed(hostile_diff(text)).iter("failure"))) == 2
