"""What is committed, posted or printed holds no personal data, and the verdict is as it would be with it."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from typing import Any

import pytest
from msgspec import Struct
from pydantic import BaseModel

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.formats.differences import Difference
from regress_pipeline.model.finding import Finding
from regress_pipeline.privacy.screen import Screen, restored
from regress_pipeline_tests.loopback import Fail
from regress_pipeline_tests.projects import live_project, numbered_cases, recorded_project, run

CARD, MAIL, KEY = "4556 7375 8689 9855", "ingrid.solberg@gmail.com", "sk-ant-" + "api03-" + "Zq7x" * 20
PIECES = (CARD[5:14], MAIL[:14], KEY[15:30])
SHIPPED = {"default": {"checks": [{"type": "contains", "value": "shipped"}]}}


def leaks(root):
    """The files of ours that Git would take, or that are posted, and that hold a piece of a value."""
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    taken = subprocess.check_output(
        ["git", "ls-files", "-o", "--exclude-standard", "data"], cwd=root, text=True
    )
    assert "reports" not in taken
    files = [root / name for name in taken.split()]
    files += [path for name in ("data/reports", "data/runs", "home") for path in (root / name).rglob("*")]
    return [path for path in files if path.is_file() and any(p.encode() in path.read_bytes() for p in PIECES)]


def clone(root):
    for name in ("private", "store", "work"):
        shutil.rmtree(root / "data" / name, ignore_errors=True)


def test_no_file_and_no_terminal_gets_a_replys_or_a_cases_values(tmp_path, regress, server, monkeypatch):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path / "home"))
    said = {"old": "It shipped", "new": "No idea"}
    server.answer = lambda call: (
        f"{said[call.model]}. We mailed {MAIL} about all of that, and your card {CARD}."
    )
    cases = [{"id": "c0", "input": f"My key is {KEY}"}, *numbered_cases(4)[1:]]
    checks = [*SHIPPED["default"]["checks"], {"type": "starts-with", "value": "It"}]
    live_project(tmp_path, server, cases, routes={"default": {"checks": checks}})

    compared = regress("compare", "--json")
    commands = [
        ("gate", "--verbose"),
        ("show", "c0"),
        ("compare", "--only-failing", "--json"),
        ("audit", "--json"),
    ]
    others = [regress(*command) for command in (*commands, ("promote", "old"), ("history", "--json"))]

    assert [outcome.code for outcome in (compared, *others)] == [1, 1, 0, 1, 0, 0, 0]
    assert not [piece for outcome in (compared, *others) for piece in PIECES if piece in outcome.text]
    assert leaks(tmp_path) == []
    assert "Personal data is shown here as stand-ins: card 1, email 1, secret 1." in compared.diff["notes"]
    assert {call.message for call in server.calls} == {case["input"] for case in cases}


def test_an_error_that_quotes_a_value_is_screened(tmp_path, regress, server):
    server.answer = lambda call: Fail(400, f"No account of {MAIL} at http://10.4.0.7:8000")
    live_project(tmp_path, server)
    for outcome in (regress("compare"), regress("promote", "old")):
        assert outcome.code == 2 and MAIL not in outcome.text and "10.4.0.7" in outcome.text
    assert leaks(tmp_path) == []


@pytest.mark.parametrize("source", ["case", "check"])
def test_a_check_on_a_replaced_value_still_catches_its_loss_in_a_clone(tmp_path, regress, server, source):
    server.answer = lambda call: f"We mailed {MAIL if call.model == 'old' else 'kim@gmail.com'}."
    cases = numbered_cases(5, vars={"mail": MAIL} if source == "case" else {})
    check = {"type": "contains", "value": "{{mail}}" if source == "case" else MAIL}
    live_project(tmp_path, server, cases, routes={"default": {"checks": [check]}})
    assert regress("promote", "old").code == 0
    clone(tmp_path)

    same, other = regress("compare", "old", "--json"), regress("compare", "new", "--json")

    assert (same.code, same.rate("contains")["candidate"]) == (0, 1)
    assert (other.code, other.rate("contains")["baseline"]) == (1, 1)
    assert leaks(tmp_path) == []
    assert "already" in regress("promote", "--saved").out


def test_the_candidate_gets_the_records_stand_ins_and_no_others(tmp_path, regress, server):
    cards = {"old": CARD, "new": "4012 8888 8888 1881"}
    server.answer = lambda call: f"It shipped to {MAIL}, on card {cards[call.model]}."
    live_project(tmp_path, server, 1, routes=SHIPPED)
    regress("promote", "old")
    clone(tmp_path)

    from regress_pipeline import compare

    (on_record, same), (_, other) = (compare(model).replies["output"] for model in ("old", "new"))

    assert same == on_record and MAIL not in on_record
    assert other == on_record[: -len(CARD) - 1] + cards["new"] + "."


def test_a_promotion_that_would_blind_a_check_is_refused_until_the_value_is_allowed(tmp_path, regress):
    project = {"routes": {"default": {"checks": [{"type": "contains", "value": "Baker Street"}]}}}
    replies = ["The shop is at 221B Baker Street."], ["No idea."]
    recorded_project(tmp_path, *replies, **project)
    refused = regress("promote", "old")
    assert refused.code == 2 and "contains on c0" in refused.err and "pii.allow" in refused.err
    assert not (tmp_path / "data/baselines").exists()

    recorded_project(tmp_path, *replies, **project, pii={"allow": ["221B Baker Street"]})
    assert (regress("promote", "old").code, regress("compare").code) == (0, 1)


def test_a_persons_ruling_holds_for_the_screened_answer(tmp_path, regress):
    cases = numbered_cases(1, expect={"json": {"to": "nobody"}})
    replies = ['{"to": "nobody"}'], [json.dumps({"to": MAIL})]
    recorded_project(
        tmp_path, *replies, cases, routes={"default": {"checks": [{"type": "fields", "value": ["to"]}]}}
    )
    assert regress("compare").code == 1
    assert "personal data" in regress("accept", "c0", "--reason", "Right.").out
    regress("review", "c0", "--as", "better", "--reason", f"It is {MAIL}")
    assert (regress("compare").code, regress("promote").code) == (0, 0)

    outcome = regress("compare", "old", "--json")

    assert (outcome.code, outcome.rate("fields")["baseline"]) == (1, 1)
    assert leaks(tmp_path) == []


def test_versions_made_from_a_file_are_stored_screened_and_asked_as_written(tmp_path, regress, server):
    server.answer = lambda call: f"{'Sent' if call.model == 'old' else 'Mailed'} to {MAIL}"
    cases = [{"id": "c0", "input": f"Write to {MAIL}", "expected_output": f"Sent to {MAIL}"}]
    datasets = {"v1": {"file": "cases.jsonl"}, "copy": {"extends": "v1"}}
    live_project(tmp_path, server, cases, datasets=datasets, dataset="v1", routes={})
    assert regress("compare", "--dataset", "copy").code == 1
    assert regress("golden", "copy", "--freeze").code == 0
    assert regress("compare").code == 1
    accepted = regress("accept", "c0", "--reason", "Clearer.")

    assert accepted.code == 0 and MAIL not in accepted.text
    assert regress("compare", "--json").rate("equals")["candidate"] == 1
    assert {call.message for call in server.calls} == {cases[0]["input"]}
    assert leaks(tmp_path) == []
    cases[0]["input"] += " again"
    live_project(tmp_path, server, cases, routes={})
    assert regress("compare").code == 1 and server.calls[-1].message.endswith("again")


@dataclass(frozen=True)
class AsDataclass:
    findings: tuple
    tokens: int


class AsStruct(Struct, frozen=True):
    findings: tuple
    tokens: int


@pytest.mark.parametrize("kind", [AsDataclass, AsStruct])
def test_any_type_is_walked_and_keeps_its_figures_and_names(kind):
    class Outer(BaseModel):
        ids: list[str]
        inner: Any

    finding = Finding("other", "PIN 4821 in pin-1234", actual={"card": 4556737586899855})
    outer = Outer(ids=["pin-1234"], inner=kind((finding,), 4821))
    screen = Screen(PiiConfig(), {"pin-1234"})

    screened = screen(outer)

    (new,) = screened.inner.findings
    assert "4821" not in new.sentence and new.sentence.endswith("pin-1234")
    assert isinstance(new.actual["card"], int) and new.actual != finding.actual
    assert (screened.ids, screened.inner.tokens) == (outer.ids, 4821)
    assert screen(screened) is screened and restored(screened, screen.originals_in(outer)) == outer


@pytest.mark.parametrize("value", [CARD, MAIL, KEY])
def test_what_a_cut_leaves_of_a_value_goes_too(value):
    for lead in range(0, 120, 3):
        texts = [f"{'so ' * (lead // 3)}{value} is {word} {'and on ' * 20}" for word in ("due", "paid")]
        quoted, _ = Screen(PiiConfig())((str(Difference((), *texts)), texts))
        assert not [at for at in range(7, len(value) - 5) if value[at : at + 6] in quoted], quoted


def test_a_short_values_stand_in_does_not_give_it_away():
    screen = Screen(PiiConfig())
    assert len({screen(f"PIN {pin}") for pin in range(1000, 1500)}) <= 16


@pytest.mark.slow
def test_gating_loads_no_model_and_no_presidio(tmp_path):
    recorded_project(tmp_path, ["yes"], [f"{MAIL}, {CARD}, +44 20 7946 0958, 12 Elm Street, SW1A 1AA"])
    run(tmp_path, "regress", "compare")
    done = run(tmp_path, "regress", "gate", PYTHONPROFILEIMPORTTIME="1")
    assert done.code == 1 and "stand-ins" in done.out
    assert not [name for name in ("presidio_analyzer", "tokenizers", "ner.bert") if name in done.err]
