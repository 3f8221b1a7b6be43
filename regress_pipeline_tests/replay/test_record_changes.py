"""A baseline of record, after the project has changed around it."""

import pytest

from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.errors import RegressError
from regress_pipeline_tests.comparison.test_promotion import as_a_fresh_clone, bought, compare, record, routes
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, write_lines

pytestmark = pytest.mark.slow

VERSIONS = {"v1": {"file": "cases.jsonl"}, "v2": {"extends": "v1", "file": "more.jsonl"}}
PRICE = {"price": {"input": 1, "output": 2}}


def order(result, tool="look", **args):
    call = {"name": tool, "args": args, "result": result}
    return {"id": "c0", "input": "Where is it?", "expect": {"output": result, "tools": [call]}}


def agent(*tools):
    return {"default": {"tools": [{"name": name} for name in tools], "checks": [{"type": "equals"}]}}


def extend(root, server, more, cases, **config):
    write_lines(root / "more.jsonl", more)
    live_project(root, server, cases, datasets=VERSIONS, **config)
    build_golden(load_project(root), "v2")


@pytest.fixture
def promoted_agent(regress, server, tmp_path):
    """`old` repeats the tool's result. `new` says "shipped" whatever it is."""
    server.answer = lambda call: (
        Say(calls=[("look", {})])
        if not call.results
        else call.results[0]
        if call.model == "old"
        else "shipped"
    )
    live_project(tmp_path, server, [order("shipped")], routes=agent("look"))
    assert regress("promote", "old").code == 0


def test_a_case_whose_tool_result_changed_is_asked_again(promoted_agent, server, tmp_path):
    extend(tmp_path, server, [order("lost")], [order("shipped")], routes=agent("look"))
    diff = compare(tmp_path, version="v2")
    assert (diff.verdict, diff.regressed_cases) == ("fail", {"c0": ["equals"]})
    assert "`regress promote old --dataset v2`" in " ".join(diff.notes)


def test_a_case_that_expects_another_call_stays_on_record(promoted_agent, server, tmp_path):
    as_a_fresh_clone(tmp_path)
    extend(tmp_path, server, [order("lost", deep=True)], [order("shipped")], routes=agent("look"))
    bought(server)
    compare(tmp_path, version="v2")
    assert "old" not in bought(server)


def test_a_tool_that_the_record_lacks_is_not_blamed_on_the_route(promoted_agent, server, tmp_path):
    refund = order("done", "refund") | {"id": "c1"}
    extend(tmp_path, server, [refund], [order("shipped")], routes=agent("look", "refund"))
    with pytest.raises(RegressError, match=r"record was not offered: refund.*promote old --dataset v1"):
        compare(tmp_path, version="v2")


def test_a_price_given_later_applies_to_the_record_unless_it_is_another_models(regress, server, tmp_path):
    live_project(tmp_path, server)
    regress("promote", "old")
    gate = {"budgets": {"cost_usd": {"max_increase": 0.1}}}
    live_project(tmp_path, server, old=PRICE, new=PRICE, gate=gate)
    diff = compare(tmp_path)
    assert diff.verdict == "pass"
    assert [m.baseline for m in diff.metrics if m.metric == "cost_usd"] == [pytest.approx(0.00014)]

    live_project(tmp_path, server, old=PRICE | {"model": "dearer"}, new=PRICE, gate=gate)
    assert compare(tmp_path).verdict == "error"


def test_a_refresh_is_not_said_to_retime_the_record(regress, server, tmp_path):
    live_project(tmp_path, server, gate={"budgets": {"latency_ms": {"max": 0.001}}})
    regress("promote", "old")
    assert "--refresh retimes the candidate only" in compare(tmp_path).reasons[0]


def test_another_model_on_a_route_that_the_record_lacks_needs_the_gate(regress, server, tmp_path):
    live_project(tmp_path, server, routes=routes(None))
    regress("promote", "old")
    both = routes(None) | {"added": routes(None)["default"]}
    pinned = {"routes": {"default": {"model": "old"}}}
    extend(tmp_path, server, [{"input": "q", "route": "added"}], 3, routes=both, new=pinned)
    assert "has not been compared" in regress("promote", "new").err
    assert "it was the baseline" in regress("promote", "old").out


def test_promoting_again_buys_only_further_samples_and_keeps_the_reason(regress, server, tmp_path):
    live_project(tmp_path, server)
    regress("promote", "new", "--force", "--reason", "Cheaper.")
    as_a_fresh_clone(tmp_path)
    bought(server)
    live_project(tmp_path, server, promote={"samples": 8})
    assert regress("promote", "new").code == 0
    header, *lines = record(tmp_path)
    assert (header["reason"], [len(line["samples"]) for line in lines]) == ("Cheaper.", [8] * 3)
    assert bought(server) == {"new": 3 * 2}


def test_a_verdict_under_other_thresholds_ranks_as_stale(regress, server, tmp_path):
    gate = {"max_drop": 0.5, "critical": ["c0"], "budgets": {"latency_ms": {"max": 60_000}}}
    live_project(tmp_path, server, gate=gate)
    regress("compare", "--report-only", "--samples", "2")
    assert "stale" not in regress("rank").out
    live_project(tmp_path, server, gate=gate | {"max_drop": 0})
    assert "pass (stale)" in regress("rank").out


def test_a_broken_critical_case_never_passes_against_a_small_record(regress, server, tmp_path):
    server.answer = lambda call: "no" if (call.model, call.message) == ("new", "q1") else "yes"
    live_project(tmp_path, server, promote={"samples": 3})
    regress("promote", "old")
    live_project(tmp_path, server, gate={"critical": ["c1"]})
    assert compare(tmp_path).verdict == "fail"
