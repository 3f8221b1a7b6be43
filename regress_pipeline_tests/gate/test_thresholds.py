import pytest

from regress_pipeline_tests.projects import numbered_cases, recorded_project

EQUALS = {"type": "equals", "value": "yes"}


def answers(total, wrong):
    return ["no"] * wrong + ["yes"] * (total - wrong)


@pytest.mark.parametrize(("wrong", "code", "status"), [(6, 0, "noise"), (7, 1, "regressed")])
def test_a_drop_of_exactly_max_drop_passes(tmp_path, regress, wrong, code, status):
    recorded_project(tmp_path, answers(300, 0), answers(300, wrong))

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.rate("equals")["status"]) == (code, status)
    assert len(outcome.diff["regressed_cases"]) == wrong


def test_a_route_can_be_stricter(tmp_path, regress):
    routes = {"default": {"checks": [EQUALS], "gate": {"max_drop": 0}}}
    recorded_project(tmp_path, answers(100, 0), answers(100, 1), routes=routes)

    assert regress("compare").code == 1


@pytest.mark.parametrize(("wrong", "code"), [(5, 0), (6, 1)])
def test_min_ratio_holds_when_no_single_row_drops_too_far(tmp_path, regress, wrong, code):
    recorded_project(tmp_path, answers(100, 0), answers(100, wrong), gate={"max_drop": 0.5})

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["min_ratio"]["passed"]) == (code, code == 0)


def test_an_advisory_check_is_shown_and_does_not_gate(tmp_path, regress):
    checks = [{"type": "word-count", "value": {"min": 1}}, EQUALS | {"advisory": True}]
    recorded_project(tmp_path, ["yes"], ["no"], routes={"default": {"checks": checks}})

    outcome = regress("compare", "--json")

    assert (outcome.code, outcome.diff["regressed_cases"]) == (0, {})
    assert outcome.rate("equals")["status"] == "regressed"


def test_report_only_keeps_the_verdict_and_exits_0(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["no"])

    outcome = regress("compare", "--json", "--report-only")

    assert (outcome.code, outcome.diff["verdict"]) == (0, "fail")


def test_equal_rates_do_not_hide_a_swap(tmp_path, regress):
    shuffled = [{"id": "c1", "output": "yes"}, {"id": "c0", "output": "nope"}]
    recorded_project(tmp_path, ["yes", "no"], shuffled)

    diff = regress("compare", "--json").diff

    assert (diff["regressed_cases"], diff["fixed_cases"]) == ({"c0": ["equals"]}, {"c1": ["equals"]})
    shown = [(case["baseline"]["output"], case["candidate"]["output"]) for case in diff["cases"]]
    assert shown == [("yes", "nope"), ("no", "yes")]


def test_a_case_with_more_samples_weighs_no_more(tmp_path, regress):
    lines = [{"input": "q0", "output": text, "latency_ms": 10} for text in ("yes", "no", "no", "no")]
    lines.append({"input": "q1", "output": "yes", "latency_ms": 30})
    recorded_project(tmp_path, ["yes", "yes"], lines)

    outcome = regress("compare", "--json")

    assert outcome.rate("equals")["candidate"] == (0.25 + 1) / 2
    means = {m["metric"]: (m["baseline"], m["candidate"]) for m in outcome.diff["metrics"]}
    assert means == {"latency_ms": (None, 20), "latency_p95_ms": (None, 30), "cost_usd": (None, None)}


def test_a_missing_reply_stays_in_the_denominator(tmp_path, regress):
    recorded_project(tmp_path, ["yes", "no"], ["yes"], numbered_cases(2))

    outcome = regress("compare", "--json")

    assert (outcome.rate("equals")["n"], outcome.rate("equals")["candidate"]) == (2, 0.5)
    assert (outcome.code, outcome.diff["errors"]) == (2, {"baseline": 0, "candidate": 1})
