"""`regress fix` on scripted models."""

import io
import itertools
import json
import random
import subprocess
import threading
import time

import pytest

from regress_pipeline.config.logs import PiiConfig
from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.model.case import Case
from regress_pipeline.privacy.screen import Screen
from regress_pipeline.workflows.fix.guards import Guards
from regress_pipeline.workflows.fix.parts import Record, chance_at, conversations, split
from regress_pipeline.workflows.fix.repair import Repair
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import BIN, live_project, materialize
from regress_pipeline_tests.workflows.fix.tickets import FENCED, RIGHT, ticket

SYSTEM = "Sort the ticket for {{team}} as JSON."
PRICE = {"price": {"input": 10, "output": 10}}


def system_of(call):
    return call.body["messages"][0]["content"]


@pytest.fixture
def project(tmp_path, server, regress):
    def make(new, writer=None, cases=40, **config):
        def answer(call):
            if call.model == "writer":
                return json.dumps({"text": writer(call)})
            is_easy = int(call.message.split()[1]) % 4 == 0
            return RIGHT if call.model == "old" or is_easy else new(call)

        server.answer = answer
        listed = [
            {"id": f"t{n}", "input": ticket(n), "vars": {"team": "Support"}, "expect": {"output": RIGHT}}
            for n in range(cases)
        ]
        judges = {"judges": {"default": server.entry("chat", "writer")}} if writer else {}
        routes = {"default": {"system": SYSTEM, "checks": [{"type": "is-json"}]}}
        live_project(tmp_path, server, listed, old=PRICE, new=PRICE, routes=routes, **judges, **config)
        assert regress("compare").code == 1
        return tmp_path / "regress.yaml"

    return make


def fences(call):
    return RIGHT if "no code fence" in system_of(call) else FENCED


def test_a_fence_is_repaired_with_no_writer_and_the_fixed_model_passes(project, regress, server, tmp_path):
    config = project(fences)
    before = config.read_text()

    found = regress("fix")

    assert found.code == 0, found.text
    assert "+Reply with bare JSON" in found.out and "Estimate:" in found.err and "30 regressed" in found.err
    assert config.read_text() == before and not (tmp_path / "prompts").exists()
    bought = len(server.calls)
    assert regress("fix", "--write").code == regress("fix", "--write").code == 0
    assert len(server.calls) == bought
    written = json.loads(config.read_text())
    assert written["models"].pop("new-fixed")["model"] == "new" and written == json.loads(before)
    assert (tmp_path / "prompts/new-fixed/default.txt").read_text().startswith(SYSTEM)
    compared = regress("compare", "new-fixed", "--json")
    assert compared.code == 0 and any("tuned on 24 of its 40" in note for note in compared.diff["notes"])


@pytest.mark.parametrize(
    "new",
    [lambda call: FENCED, lambda call: RIGHT if call.message in system_of(call) else FENCED],
    ids=["always broken", "right only on what it is shown"],
)
def test_what_no_prompt_repairs_changes_nothing(project, regress, tmp_path, new):
    config = project(new)
    before = config.read_text()

    found = regress("fix", "--write")

    assert found.code == 1 and "routes: {default: {model: old}}" in found.out
    assert config.read_text() == before and not (tmp_path / "prompts").exists()


def needs_examples(call):
    return RIGHT if "Examples of good replies" in system_of(call) else FENCED


@pytest.mark.parametrize("consent", ["flag", "terminal"])
def test_users_messages_are_written_into_a_prompt_only_with_consent(
    project, regress, tmp_path, monkeypatch, consent
):
    def typed(answer):
        monkeypatch.setattr("sys.stdin", type("Terminal", (io.StringIO,), {"isatty": lambda _: True})(answer))
        return regress("fix", "--write")

    project(needs_examples)
    refused = regress("fix", "--write") if consent == "flag" else typed("n\n")
    assert refused.code == 1 and "copies 3 users' messages" in refused.out and "--examples" in refused.out
    assert "not repaired" in regress("fix", "--write", "--no-examples").out
    assert not (tmp_path / "prompts").exists()

    agreed = regress("fix", "--write", "--examples") if consent == "flag" else typed("y\n")
    assert agreed.code == 0 and ("May these ship" in agreed.err) == (consent == "terminal")
    assert "broken lid" in (tmp_path / "prompts/new-fixed/default.txt").read_text()


def needs_a_writer(call):
    return RIGHT if "Be terse" in system_of(call) else FENCED


def test_a_writer_repairs_and_never_sees_a_sealed_case(project, regress, server, tmp_path):
    project(needs_a_writer, lambda call: f"{SYSTEM} Be terse.")

    found = regress("fix", "--write")

    assert found.code == 0, found.text
    tuned = json.loads((tmp_path / "prompts/new-fixed/default.tuned.json").read_text())["cases"]
    read = "".join(call.message for call in server.calls if call.model == "writer")
    assert "wrapped in a code fence" in read
    assert {f"t{n}" for n in range(40) if ticket(n) in read} <= set(tuned)


@pytest.mark.slow
def test_a_writer_that_cannot_keep_the_cap_is_not_asked(project, regress, server):
    project(needs_a_writer, lambda call: f"{SYSTEM} Be terse.", max_cost_usd=5)

    found = regress("fix")

    assert found.code == 1 and "The writer was not asked. The price of writer is unknown" in found.out
    assert not any(call.model == "writer" for call in server.calls)


@pytest.mark.slow
def test_a_writer_that_copies_cases_is_refused(project, regress, server):
    project(needs_a_writer, lambda call: f"{SYSTEM} Be terse. Remember: {ticket(7)}.")

    found = regress("fix")

    assert found.code == 1 and "refused: it quoted a case" in found.out
    assert not any("Remember" in system_of(call) for call in server.calls if call.model == "new")


@pytest.mark.slow
def test_too_few_sealed_cases_prove_nothing_and_so_cost_nothing(project, regress, server):
    project(fences, cases=8)
    server.calls.clear()
    found = regress("fix", "--write")
    assert found.code == 1 and "not proven" in found.out and "per_route" in found.out
    assert server.calls == []


@pytest.mark.slow
def test_the_cap_is_never_passed_and_a_stopped_search_pays_for_nothing_twice(project, regress, server):
    config = project(fences)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"max_cost_usd": 0.04}))
    bought, codes = [len(server.calls)], []
    while not codes or codes[-1] == 2:
        codes.append(regress("fix").code)
        bought.append(len(server.calls))
        assert 0 < (bought[-1] - bought[-2]) * 0.0012 <= 0.04

    assert codes[0] == 2 and codes[-1] == 0
    assert bought[-1] - bought[0] == 24 + 3 * 16


def at_length(call):
    """A reply of 3,000 tokens, as from a model that reasons, if it is left the room."""
    if (room := call.body.get("max_completion_tokens", 3000)) < 3000:
        return Say(finish="length", output_tokens=room)
    return Say(RIGHT, output_tokens=3000)


@pytest.mark.slow
def test_the_cap_holds_for_a_model_with_no_token_limit(project, regress, server):
    config = project(lambda call: at_length(call) if "no code fence" in system_of(call) else FENCED)
    settings = json.loads(config.read_text())
    for cap in (0.025, 0.2):
        config.write_text(json.dumps(settings | {"max_cost_usd": cap}))
        server.calls.clear()
        found = regress("fix")
        said = [server.answer(call) for call in server.calls]
        spent = sum(100 + (reply.output_tokens if isinstance(reply, Say) else 20) for reply in said) / 1e5
        assert found.code == 2 and "max_cost_usd" in found.err and 0 < spent <= cap

    config.write_text(json.dumps(settings | {"max_cost_usd": 10}))
    assert regress("fix").code == 0, "A reply that our own limit cut must not have been stored."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "dear"),
    [
        ({"params": {"n": 3}}, Say(RIGHT, output_tokens=3000)),
        ({"params": {"max_tokens": 3000}}, Fail(504)),
        ({"max_call_usd": 0.04}, Say(RIGHT, input_tokens=3080)),
    ],
    ids=["several choices", "a gateway's timeout", "tokens that the request does not show"],
)
def test_the_cap_allows_for_all_that_a_call_may_be_billed(project, regress, server, keys, dear):
    """The first reply costs $0.0012, and each later call $0.031."""
    config = project(fences)
    settings = json.loads(config.read_text())
    settings["models"]["new"] |= keys
    config.write_text(json.dumps(settings))
    regress("compare")
    config.write_text(json.dumps(settings | {"max_cost_usd": 0.1}))
    first = iter([RIGHT])
    server.answer = lambda call: next(first, None) or time.sleep(0.1) or dear
    server.calls.clear()

    assert regress("fix").code == 2
    assert 0 < (len(server.calls) - 1) * 0.031 <= 0.1 - 0.0012


@pytest.mark.slow
def test_a_refusal_of_our_token_limit_says_what_to_set(project, regress, server):
    project(fences, max_cost_usd=1)
    refusal = Fail(400, "Unsupported parameter", param="max_completion_tokens")
    server.answer = lambda call: refusal
    found = regress("fix")
    assert found.code == 2 and "such as `max_tokens`" in " ".join(found.err.split())


@pytest.mark.slow
@pytest.mark.parametrize("answered", [10, 40], ids=["in the search", "in the proof"])
def test_a_killed_run_pays_again_only_for_the_calls_in_flight(project, regress, server, tmp_path, answered):
    project(fences)
    usual, count = server.answer, itertools.count(1)
    reached, released = threading.Event(), threading.Event()

    def answer(call):
        if next(count) > answered:
            reached.set()
            released.wait(60)
        return usual(call)

    def stored():
        return len(list(tmp_path.glob("data/store/replies/*/*.json")))

    server.answer, before = answer, stored()
    with subprocess.Popen([BIN / "regress", "fix"], cwd=tmp_path) as process:
        assert reached.wait(120)
        while stored() < before + answered and process.poll() is None:
            time.sleep(0.05)
        process.kill()
    released.set()

    found = regress("fix")

    assert found.code == 0 and "1 repair has been put" in found.out
    assert stored() == before + 24 + 3 * 16
    assert f"bought {24 + 3 * 16 - answered} calls" in found.out


@pytest.mark.slow
def test_a_server_without_structured_output_does_not_stop_the_search(project, regress):
    def new(call):
        return (
            Fail(400, "Unknown parameter", param="response_format")
            if "response_format" in call.body
            else FENCED
        )

    config = project(new)
    config.write_text(config.read_text().replace('"is-json"', '"is-json", "value": {"type": "object"}'))
    regress("compare")
    found = regress("fix")
    assert found.code == 1 and "Structured output could not be tried" in found.out


@pytest.mark.slow
def test_a_tools_description_can_be_repaired(tmp_path, server, regress):
    def answer(call):
        if call.model == "writer":
            return json.dumps({"text": "Finds any order." if "one tool" in system_of(call) else "Help."})
        calls = call.model == "old" or "any order" in json.dumps(call.body["tools"])
        return Say(calls=[("find", {})]) if calls else "Sorry."

    server.answer = answer
    cases = [{"id": f"t{n}", "input": ticket(n), "expect": {"tools": [{"name": "find"}]}} for n in range(20)]
    route = {"system": "Help.", "tools": [{"name": "find"}], "checks": [{"type": "tool-set"}]}
    live_project(
        tmp_path, server, cases, routes={"default": route}, judges={"w": server.entry("chat", "writer")}
    )
    assert regress("compare").code == 1

    assert regress("fix", "--write", "--writer", "w").code == 0
    assert regress("compare", "new-fixed").code == 0


@pytest.mark.slow
def test_a_recorded_model_is_refused(regress):
    regress("init")
    regress("compare")
    found = regress("fix")
    assert found.code == 2 and "is recorded" in found.err


@pytest.mark.slow
def test_it_is_a_dagster_job(project, tmp_path):
    project(fences)
    done = materialize(tmp_path, "v1|new", "prompt_repair")
    assert done.code == 0 and "proving the best repair" in done.text


@pytest.mark.parametrize(
    ("system", "fault"),
    [
        ("Sort it as JSON.", "variables"),
        (f"{SYSTEM} {{{{input}}}}", "variables"),
        (f"{SYSTEM} {'Be good. ' * 300}", "added more"),
        (f"{SYSTEM} For 4003, say no.", "quoted"),
        (f"{SYSTEM} See t12.", "quoted"),
        (f"{SYSTEM} Mail marta.novak417@example.org.", "quoted"),
        (f"{SYSTEM} Mail kim@corp.io.", "personal data"),
        (f"{SYSTEM} Look out for a broken lid.", None),
    ],
)
def test_guards(system, fault):
    cases = [Case(id=f"t{n}", input=ticket(n)) for n in range(20)]
    cases.append(Case(id="mail", input="I am marta.novak417@example.org, hello"))
    found = Guards(Repair(SYSTEM), cases, Screen(PiiConfig())).fault(Repair(system))
    assert fault in found if fault else found is None


@pytest.mark.parametrize("seed", range(20))
def test_a_conversation_is_in_one_part_and_stays_there(seed):
    rng, record = random.Random(seed), Record()
    cases = [Case(id=f"t{n}", input=ticket(n), conversation=f"c{rng.randrange(40)}") for n in range(90)]
    regressed = {case.id for case in rng.sample(cases, 20)}

    first = split(cases, regressed, record)

    talks = conversations(cases)
    assert sum(len({talks[case.id] for case in part}) for part in first.values()) == len(set(talks.values()))
    assert all({case.id in regressed for case in part} == {True, False} for part in first.values())
    assert split(cases, {case.id for case in rng.sample(cases, 20)}, record) == first


def test_each_look_needs_more_evidence():
    record = Record(proofs=["a", "b"])
    assert [record.look(proof) for proof in "abc"] == [1, 2, 3]
    assert chance_at(2) < sign_test(7, 0) <= chance_at(1)
