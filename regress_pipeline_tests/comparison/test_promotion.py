import asyncio
import json
import random
import shutil
from collections import Counter

import pytest

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.project import load_project
from regress_pipeline.comparison.run import Run
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.report import markdown
from regress_pipeline.workflows.drift import measure_drift
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import (
    live_project,
    numbered_cases,
    recorded_project,
    write_lines,
)

CHECKS = [{"type": "equals", "value": "yes"}]


def routes(system):
    return {"default": {"system": system, "checks": CHECKS}}


def bought(server):
    """Calls by model since this was last asked."""
    counts = Counter(call.model for call in server.calls)
    server.calls.clear()
    return counts


def compare(root, model="new", version="v1"):
    run = Run(Inputs(root, version))
    return asyncio.run(run.sampler(model).compare())


def drift(root):
    return asyncio.run(measure_drift(Run(Inputs(root, "v1"))))


def record(root, version="v1"):
    return [json.loads(line) for line in (root / f"data/baselines/{version}.jsonl").read_text().splitlines()]


def as_a_fresh_clone(root):
    for folder in ("store", "work"):
        shutil.rmtree(root / "data" / folder, ignore_errors=True)


def test_a_worse_prompt_on_the_same_model_goes_red(regress, server, tmp_path):
    server.answer = lambda call: "no" if "Be curt" in json.dumps(call.body) and call.message < "q3" else "yes"
    live_project(tmp_path, server, 10, routes=routes("Be kind."))
    assert "Froze v1" in regress("promote", "old").out
    assert bought(server) == {"old": 60}

    live_project(tmp_path, server, 10, routes=routes("Be curt."))
    done = regress("compare", "old", "--json", "--refresh")
    assert (done.code, sorted(done.diff["regressed_cases"])) == (1, ["c0", "c1", "c2"])
    assert done.diff["baseline_of_record"] == "v1" and done.rate("equals")["confirmed"]
    assert not any("Be kind" in json.dumps(call.body) for call in server.calls)

    refused = regress("promote", "old")
    assert refused.code == 2 and "has not passed the gate (fail)" in refused.err
    assert regress("promote", "old", "--force").code == 2
    assert regress("promote", "old", "--force", "--reason", "Curt is wanted.").code == 0
    header = record(tmp_path)[0]
    assert (header["grounds"], header["reason"]) == ("it was forced", "Curt is wanted.")
    assert header["routes"]["default"]["system"] == "Be curt."


def test_a_candidate_needs_a_gate_that_it_passed_as_it_is_now(regress, server, tmp_path):
    live_project(tmp_path, server)
    assert "has not been compared" in regress("promote").err
    assert regress("compare").code == 0
    live_project(tmp_path, server, new={"params": {"temperature": 1}})
    assert "has not been compared" in regress("promote").err
    assert bought(server) == {"old": 3, "new": 3}

    live_project(tmp_path, server)
    assert "it passed the gate" in regress("promote").out
    assert bought(server) == {"new": 15}
    assert "nothing was compared" in " ".join(compare(tmp_path).notes)
    assert "already" in regress("promote").out and not bought(server)


def test_a_fresh_clone_pays_for_the_candidate_only_after_the_old_model_is_gone(regress, server, tmp_path):
    live_project(tmp_path, server, 20)
    regress("promote", "old")
    as_a_fresh_clone(tmp_path)
    server.answer = lambda call: Fail(404) if call.model == "old" else "no" if call.message == "q1" else "yes"
    live_project(tmp_path, server, 20, baseline="new", models={"new": server.entry("chat", "new")})
    bought(server)

    assert json.loads(regress("plan", "--json").out)["models"][0]["to_buy"] == 0
    diff = compare(tmp_path)
    assert (diff.verdict, diff.baseline, diff.regressed_cases) == ("fail", "old", {"c1": ["equals"]})
    assert bought(server) == {"new": 20 + 8}


def test_only_new_questions_of_an_extending_version_are_asked_with_the_saved_request(
    regress, server, tmp_path
):
    live_project(tmp_path, server, routes=routes("Then."))
    regress("promote", "old")
    more = [
        {"id": "c0", "input": "q0", "tags": ["kept"]},
        {"id": "c1", "input": "edited"},
        {"input": "added"},
    ]
    write_lines(tmp_path / "more.jsonl", more)
    versions = {"v1": {"file": "cases.jsonl"}, "v2": {"extends": "v1", "file": "more.jsonl"}}
    live_project(tmp_path, server, routes=routes("Now."), datasets=versions)
    listed = json.loads(regress("datasets", "--json").out)
    assert [(v["baseline_of_record"], v["record_from"]) for v in listed] == [("old", "v1")] * 2
    build_golden(load_project(tmp_path), "v2")
    bought(server)

    notes = " ".join(compare(tmp_path, version="v2").notes)
    asked = [(c.message, c.body["messages"][0]["content"]) for c in server.calls if c.model == "old"]
    assert sorted(asked) == [("added", "Then."), ("edited", "Then.")]
    assert "lacks 2 cases" in notes and "both the model and the prompt" in notes

    bought(server)
    assert regress("promote", "--saved").code == 0
    assert bought(server) == {"old": 2 * 5}
    header, *lines = record(tmp_path, "v2")
    assert (header["routes"]["default"]["system"], len(lines)) == ("Then.", 4)


def test_a_new_version_gets_its_record_before_it_is_current(regress, server, tmp_path):
    write_lines(tmp_path / "next.jsonl", [{"input": "later"}])
    versions = {"v1": {"file": "cases.jsonl"}, "v2": {"file": "next.jsonl"}}
    live_project(tmp_path, server, datasets=versions, dataset="v1", promote={"samples": 3})
    assert regress("promote", "old", "--dataset", "v2").code == 0
    listed = json.loads(regress("datasets", "--json").out)
    assert [(v["state"], v["baseline_of_record"]) for v in listed] == [("not built", None), ("frozen", "old")]
    (line,) = record(tmp_path, "v2")[1:]
    assert (len(line["replies"]), len(line["samples"])) == (1, 3)


def test_an_outage_promotes_and_freezes_nothing(regress, server, tmp_path):
    server.answer = lambda call: Fail(500) if call.message == "q1" else "yes"
    live_project(tmp_path, server, old={"max_retries": 0})
    done = regress("promote", "old")
    assert done.code == 2 and "Nothing was promoted" in done.err
    assert not (tmp_path / "data/baselines").exists() and "draft" in regress("datasets").out


def test_a_record_holds_no_credential_and_a_damaged_one_is_refused(regress, server, tmp_path):
    url = server.entry("chat", "old")["base_url"].replace("//", "//me:hush1@") + "?api-key=hush2"
    live_project(tmp_path, server, old={"base_url": url, "headers": {"X-Token": "hush3"}})
    assert regress("promote", "old").code == 0
    path = tmp_path / "data/baselines/v1.jsonl"
    whole = path.read_text()
    assert "hush" not in whole

    for damaged, cause in [
        (whole[:-20], "v1.jsonl:4: is not JSON"),
        ("".join(whole.splitlines(keepends=True)[:-1]), "has 2 lines for its 3 cases"),
        (whole.replace('"format":', '"format":9'), "Upgrade regress-pipeline"),
    ]:
        path.write_text(damaged)
        done = regress("plan")
        assert done.code == 2 and cause in done.err
    path.write_bytes(b"\xef\xbb\xbf" + whole.replace("\n", "\r\n").encode())
    assert compare(tmp_path).verdict == "pass"


def test_recorded_replies_are_promoted_whole_and_their_file_may_go(regress, tmp_path):
    call = {"name": "look", "args": {"big": 2**70, "none": None, "flag": True}}
    old = [{"id": "c0", "output": "yes", "tool_calls": [call]}, {"id": "c0", "output": "no"}]
    recorded_project(tmp_path, old, ["no"], cases=numbered_cases(1))
    build_golden(load_project(tmp_path), "v1")
    before = compare(tmp_path)
    assert regress("promote", "old").code == 0
    (tmp_path / "old.jsonl").unlink()
    assert compare(tmp_path).model_dump(include={"rates", "cases"}) == before.model_dump(
        include={"rates", "cases"}
    )


def test_a_refresh_goes_red_on_drift_and_only_promote_adopts_it(regress, server, tmp_path):
    dice, changed = random.Random(0), set()
    server.answer = lambda c: (
        "no" if c.message in changed or (c.message == "q9" and dice.random() < 0.3) else "yes"
    )
    live_project(tmp_path, server, 20, old={"concurrency": 1})
    build_golden(load_project(tmp_path), "v1")
    with pytest.raises(Exception, match="no baseline of record"):
        drift(tmp_path)
    regress("promote", "old")
    assert "no complete refresh" in regress("promote", "--refreshed").err
    promoted = record(tmp_path)

    assert drift(tmp_path).verdict == "pass"
    changed |= {"q1", "q2"}
    found = drift(tmp_path)
    assert found.verdict == "fail" and {"c1", "c2"} <= found.regressed_cases.keys()
    assert "regress show" not in markdown.render(found)
    assert record(tmp_path) == promoted and compare(tmp_path, "old").verdict == "pass"

    assert "a refresh was adopted" in regress("promote", "--refreshed").out
    bought(server)
    assert "nothing was compared" in " ".join(compare(tmp_path, "old").notes) and not bought(server)
    assert drift(tmp_path).verdict == "pass" and bought(server)["old"] >= 20


def test_a_fresh_clone_has_only_the_candidate_judged(regress, server, tmp_path):
    verdict = json.dumps({"reason": "Fine.", "pass": True, "score": 1})
    server.answer = lambda call: verdict if call.model == "judge" else f"{call.model} on {call.message}"
    checks = [{"type": "llm-rubric", "value": "Is polite."}]
    judges = {"default": server.entry("chat", "judge")}
    pairwise = {"type": "pairwise", "value": "Is clearer."}
    live_project(tmp_path, server, judges=judges, routes={"default": {"checks": [*checks, pairwise]}})
    done = regress("promote", "old")
    assert "data/baselines/verdicts/" in done.out and "lacks" not in done.out
    assert bought(server) == {"old": 18, "judge": 3}

    as_a_fresh_clone(tmp_path)
    live_project(tmp_path, server, judges=judges, routes={"default": {"checks": checks}})
    assert compare(tmp_path).verdict == "pass"
    assert bought(server) == {"new": 3, "judge": 3}
