from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project


def files_of(root):
    return {
        path: path.read_bytes()
        for folder in ("reports", "work/runs")
        for path in (root / "data" / folder).rglob("*.*")
        if path.is_file()
    }


def test_prompt_work_replays_only_the_regressions_and_gives_no_verdict(tmp_path, regress, compare, server):
    def answer(call):
        if "outage" in str(call.body):
            return Fail(400, "broken")
        wrong = call.model == "new" and call.message in ("q1", "q2")
        return "no" if wrong and f"mind {call.message}" not in str(call.body) else "yes"

    def with_prompt(system):
        cases = numbered_cases(6)
        cases[5] |= {"route": "other", "tags": ["vip"], "expected_output": "yes"}
        routes = {"default": {"system": system}, "other": {"system": "Be brief."}}
        gate = {"critical": ["c0"], "slices": {"vip": {"max_drop": 0}}}
        live_project(tmp_path, server, cases, new={"routes": routes}, gate=gate)

    server.answer = answer
    with_prompt("first")
    assert compare().verdict == "fail"
    reports = files_of(tmp_path)
    server.calls.clear()

    with_prompt("mind q1")
    half = regress("compare", "--only-failing")
    assert half.code == 1 and "PARTIAL, not a verdict: 1 of 2 replayed cases still regressed" in half.out
    assert "No longer regressed: c1" in half.out and "Not replayed: 4 cases" in half.out
    assert regress("compare", "--only-failing", "--report-only").code == 0

    with_prompt("outage")
    broken = regress("compare", "--only-failing", "--json", "--report-only")
    assert broken.code == 2 and broken.diff["errors"] and not broken.diff["no_longer_regressed"]

    with_prompt("mind q1, mind q2")
    mended = regress("compare", "--only-failing", "--json")
    assert (mended.code, mended.diff["partial"], mended.diff["no_longer_regressed"]) == (
        0,
        True,
        ["c1", "c2"],
    )
    assert not {"verdict", "rates", "regressed_cases"} & (mended.diff.keys() | broken.diff.keys())
    assert {call.message for call in server.calls} == {"q1", "q2"}
    assert files_of(tmp_path) == reports


def test_a_case_that_now_fails_on_both_sides_is_pointed_out(tmp_path, regress, compare):
    recorded_project(tmp_path, ["yes", "yes"], ["no", "no"])
    compare()
    recorded_project(tmp_path, ["no", "yes"], ["no", "yes"])
    assert "the baseline passes only 50% of these cases" in regress("compare", "--only-failing").out


def test_with_nothing_to_replay_it_is_green_only_after_a_pass(tmp_path, regress, compare):
    recorded_project(tmp_path, ["yes", "no"], ["yes", "no"], gate={"min_pass_rate": 0.9})
    never = regress("compare", "--only-failing", "--json")
    assert never.code == 2 and "has not been compared" in never.diff["errors"][0]
    assert compare().verdict == "fail"
    assert "No case to replay: the last verdict was fail" in regress("compare", "--only-failing").err
    assert "need a full run" in regress("compare", "--only-failing", "--refresh").err

    recorded_project(tmp_path, ["yes", "no"], ["yes", "no"])
    compare()
    passed = regress("compare", "--only-failing")
    assert passed.code == 0 and "none was replayed" in passed.out
