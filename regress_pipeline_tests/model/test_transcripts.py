"""A reply keeps each round's text and calls, with the tool results that it was served."""

import shutil
import sys

import pytest

from regress_pipeline.comparison.sample_files import read_replies
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.stored import reply_in, reply_row
from regress_pipeline.storage.tables import read_table
from regress_pipeline_tests.hardening.stored import KEY_VARIABLE, RELEASES
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, recorded_project

FIND = {"name": "find", "args": {"city": "Oslo"}, "result": {"id": 7}, "round": 0}
BOOK = {"name": "book", "args": {"id": 7}, "result": None, "round": 1}
ROUTES = {
    "default": {"tools": [{"name": "find"}, {"name": "book"}], "checks": [{"type": "equals", "value": "yes"}]}
}


def rounds(*pairs):
    return [{"text": text, "tool_calls": calls} for text, calls in pairs]


def rows(root, side):
    return read_table(root / f"data/work/runs/v1/new/{side}_outputs.parquet").to_pylist()


def transcript(root, side):
    return [each.as_json() for each in reply_in(rows(root, side)[0]).transcript.rounds]


def test_a_live_reply_keeps_what_it_was_served_also_once_promoted(tmp_path, server, regress):
    def answer(call):
        booking = ("book", {"id": 7 if call.model == "old" else 8})
        return [Say("Looking.", [("find", FIND["args"])]), Say("Booking.", [booking]), "yes"][
            len(call.results)
        ]

    server.answer = answer
    cases = [{"id": "c0", "input": "q0", "expect": {"tools": [FIND, BOOK]}}]
    live_project(tmp_path, server, cases, routes=ROUTES, gate={"samples": 1})
    assert regress("promote", "old").code == 0
    shutil.rmtree(tmp_path / "data/store")
    server.calls.clear()

    regress("compare")

    assert {call.model for call in server.calls} == {"new"}
    found, booked = (call | {"result_from": "turn"} for call in (FIND, BOOK))
    assert transcript(tmp_path, "baseline") == rounds(
        ("Looking.", [found]), ("Booking.", [booked]), ("yes", [])
    )
    unserved = {"name": "book", "args": {"id": 8}, "round": 1}
    assert transcript(tmp_path, "candidate") == rounds(("Looking.", [found]), ("Booking.", [unserved]))


def test_recorded_replies_and_functions_give_what_they_know(tmp_path, regress, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    reply = {"output": "yes", "tool_calls": [FIND, BOOK]}
    (tmp_path / "booking_agent.py").write_text(f"def run(message):\n    return {reply!r}")
    models = {
        "old": {"provider": "recorded", "path": "old.jsonl"},
        "new": {"provider": "python", "function": "booking_agent:run"},
    }
    recorded_project(tmp_path, [{"id": "c0", **reply}], [], models=models)

    assert regress("compare").code == 0

    known = rounds(("", [FIND]), ("", [BOOK]), ("yes", []))
    assert transcript(tmp_path, "baseline") == transcript(tmp_path, "candidate") == known


def test_a_plain_reply_stores_nothing_more():
    sample = Sample(Case(input="q"), "candidate", 0, "new", Reply.of("yes"))
    assert reply_row(sample)["transcript"] is None
    assert reply_in(reply_row(sample)) == sample.reply


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    return shutil.copytree(RELEASES / "0.1.0", tmp_path, dirs_exist_ok=True)


def test_the_first_releases_outputs_are_read_though_they_have_no_transcript(released):
    path = released / "data/work/runs/v1/new/candidate_outputs.parquet"
    old = read_table(path)

    samples = read_replies([path], {name: Case(id=name, input="q") for name in old["case_id"].to_pylist()})

    assert "transcript" not in old.column_names
    assert [sample.reply.output for sample in samples] == old["output"].to_pylist()
    assert [[call.name for call in s.reply.tool_calls] for s in samples] == old["tool_names"].to_pylist()


def test_promoting_the_first_releases_baseline_again_leaves_its_file_alone(released, regress):
    path = released / "data/baselines/v1.jsonl"
    before = path.read_bytes()
    assert regress("promote", "old").code == 0
    assert path.read_bytes() == before
