"""Each project is compared once, and its policies are then tried with `regress gate`."""

import pytest

from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project, write_config

EQUALS = {"type": "equals", "value": "yes"}


@pytest.fixture
def under(tmp_path, regress):
    """Of 100 cases, four are `vip`. The candidate is slow on those, breaks c0 among them, and fixes c99."""
    cases = numbered_cases(4, tags=["vip"]) + numbered_cases(100)[4:]
    old = [{"id": f"c{n}", "output": "no" if n == 99 else "yes", "latency_ms": 100} for n in range(100)]
    new = [
        {"id": f"c{n}", "output": "yes" if n else "no", "latency_ms": 600 if n < 4 else 90}
        for n in range(100)
    ]
    recorded_project(tmp_path, old, new, cases)
    assert regress("compare").code == 0

    def decide(gate=None, route=None, check=None):
        routes = {"default": {"checks": [EQUALS | {"gate": check}], "gate": route}}
        write_config(tmp_path, gate=gate, routes=routes)
        outcome = regress("gate", "--json")
        return outcome.code, " ".join(outcome.diff["reasons"])

    return decide


def test_floors_and_critical_cases(under):
    assert under({"min_pass_rate": 0.99})[0] == 0
    assert under({"min_pass_rate": 1}) == (1, "1 check fell short of min_pass_rate: default/equals at 99.0%.")
    assert under({"min_pass_rate": 1}, route={"min_pass_rate": 0.5})[0] == 0
    assert under(route={"min_pass_rate": 0.5}, check={"min_pass_rate": 1})[0] == 1

    assert under({"critical": ["c1"]})[0] == 0
    assert (
        under({"critical": ["vip", "c99"]})
        == under(check={"critical": "c0"})
        == (1, "1 critical case regressed: c0.")
    )
    assert under({"critical": ["vips"]}) == (
        2,
        "regress.yaml: gate.critical: no case has the id or tag 'vips'. Did you mean 'vip'?",
    )


def test_budgets_and_slices(under):
    assert under({"budgets": {"latency_ms": {"max": 110.4}, "latency_p95_ms": {"max_increase": 0}}})[0] == 0
    assert under(route={"budgets": {"latency_ms": {"max_increase": 0.1}}}) == (
        1,
        "latency_ms on default is 110.4, over its budget of 110.",
    )
    assert under({"budgets": {"cost_usd": {"max": 1}}})[0] == 2

    assert under({"slices": {"vip": {"max_drop": 0.25, "min_ratio": 0.75}}})[0] == 0
    assert under({"slices": {"vip": {"max_drop": 0.2}}}) == (
        1,
        "1 check dropped by more than max_drop: default [vip]/equals.",
    )
    assert under({"slices": {"vip": {"min_ratio": 0.8}}})[0] == 1
    assert (
        "default [vip] is 600"
        in under(route={"slices": {"vip": {"budgets": {"latency_ms": {"max": 500}}}}})[1]
    )
    assert under({"slices": {"nobody": {"max_drop": 0}}})[0] == 2


def test_asking_for_more_evidence(under):
    assert under({"min_cases": 100})[0] == 0
    assert under(route={"min_cases": 120}) == (
        3,
        "Route default has 100 cases, and min_cases is 120. Add 20 more.",
    )
    assert under({"min_cases": 120, "report_only": True})[0] == 0
    assert under({"min_cases": 120, "min_pass_rate": 1})[0] == 1

    assert under({"prove": True, "max_drop": 0.05})[0] == 0
    code, reason = under({"prove": True})
    assert (code, "more cases like these would rule that out" in reason) == (3, True)


def test_a_critical_case_is_confirmed_before_it_fails(tmp_path, server, regress):
    once = iter(["no"])
    replies = {"q0": lambda: "no", "q1": lambda: next(once, "yes")}
    server.answer = lambda call: replies[call.message]() if call.model == "new" else "yes"
    live_project(tmp_path, server, 2, gate={"max_drop": 1, "min_ratio": 0, "critical": ["c0", "c1"]})

    diff = regress("compare", "--json").diff

    assert (diff["verdict"], diff["critical_cases"], diff["flaky_cases"]) == (
        "fail",
        ["c0"],
        {"c1": ["equals"]},
    )


def test_latencies_from_different_runs_are_marked(tmp_path, server, regress):
    live_project(tmp_path, server, 2)
    regress("compare", "old")

    assert "timed apart" in regress("compare").out
    assert "timed apart" not in regress("compare", "--refresh").out
