"""`provider: http`, against a service on loopback."""

import json
import time
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from regress_pipeline.comparison import stages
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.models import ModelConfig
from regress_pipeline.eventloop import run_sync
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline_tests.loopback import DROP, Loopback, Raw
from regress_pipeline_tests.projects import live_project, write_config, write_lines
from regress_pipeline_tests.replay.providers.calling import send
from regress_pipeline_tests.servers import free_port

NASTY = 'a "b" & {{input}} ${HOME} ../#?\n é'


class Service(Loopback):
    answers = None
    """In place of `reply`, a function of the question."""

    def __init__(self):
        super().__init__()
        self.asked, self.reply = [], lambda: Raw(200, {"answer": "yes"})

    def elsewhere(self, method, path, data):
        self.asked.append((method, path, json.loads(data) if data else None))
        if "new" not in path:
            return Raw(200, {"answer": "yes"})
        return self.answers(json.loads(data)["q"]) if self.answers else self.reply()


@pytest.fixture
def service(tmp_path, server):
    with Service() as running:

        def project(cases=({"id": "c", "input": "q"},), config=(), **keys):
            entry = {"provider": "http", "body": {"q": "{{input}}"}, "output": "answer", "max_retries": 1}
            models = {name: entry | {"url": f"{running.url}/{name}"} for name in ("old", "new")}
            write_config(tmp_path, models=models | {"new": models["new"] | keys}, **dict(config))
            write_lines(tmp_path / "cases.jsonl", cases)

        running.project = project
        yield running


def test_a_cases_text_stays_text_in_the_body_and_the_url(service, regress):
    body = {"q": "Ask: {{input}}", "chat": "{{messages}}", "k": "{{k}}"}
    service.project(
        [{"input": NASTY, "vars": {"k": 3}}], url=service.url + "/new/{{input}}?q={{input}}", body=body
    )

    assert regress("compare").code == 0

    ((method, path, sent),) = [asked for asked in service.asked if "new" in asked[1]]
    assert sent == {"q": f"Ask: {NASTY}", "chat": [{"role": "user", "content": NASTY}], "k": 3}
    assert (method, parse_qs(urlsplit(path).query), urlsplit(path).path.count("/")) == (
        "POST",
        {"q": [NASTY]},
        2,
    )


@pytest.mark.parametrize(("declared", "encoding"), [("", "utf-8"), ("; charset=ISO-8859-1", "latin-1")])
def test_an_answer_is_read_in_the_encoding_that_it_declares(service, regress, declared, encoding):
    service.project(config={"routes": {"default": {"checks": [{"type": "regex", "value": "^(yes|sí)$"}]}}})
    service.reply = lambda: Raw(200, '{"answer": "sí"}'.encode(encoding), "application/json" + declared)

    assert regress("compare").code == 0


def test_events_give_text_calls_usage_and_context_for_the_judge(service, server, regress):
    events = [
        {"d": [{"t": "y"}], "docs": ["Fresh."]},
        {"d": [{"t": "es"}], "calls": [{"name": "find", "args": {"a": 1}}]},
    ]
    events.append({"usage": {"prompt_tokens": 1000, "completion_tokens": 0}})
    stream = (
        ": ping\r\n\r\n"
        + "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events)
        + "data: [DONE]\n\n"
    )
    service.reply, server.answer = (
        lambda: Raw(200, stream, "text/event-stream"),
        lambda call: '{"pass": true}',
    )
    checks = [{"type": "equals", "value": "yes"}, {"type": "llm-rubric", "value": "Grounded."}]
    checks.append({"type": "tool-required", "value": "find", "advisory": True})
    config = {"routes": {"default": {"checks": checks}}, "judges": {"default": server.entry("chat", "judge")}}
    paths = {"output": "d[0].t", "tool_calls": "calls", "usage": "usage", "context": "docs"}
    service.project(config=config, price={"input": 1, "output": 1}, **paths)

    outcome = regress("compare", "--json")

    assert outcome.code == 0 and outcome.rate("tool-required")["candidate"] == 1
    assert any("Fresh." in call.message for call in server.calls)
    assert 0.001 in [metric["candidate"] for metric in outcome.diff["metrics"]]


def streamed(server, stream, **keys):
    server.elsewhere = lambda *_: Raw(200, stream, "text/event-stream; charset=ISO-8859-1")
    api = api_of(Path(), ModelConfig(provider="http", url=server.url, **keys))
    api.prepare()
    return send(api)


@pytest.mark.parametrize("name", ["", "event: token\n"])
def test_a_streams_text_is_utf_8_and_only_its_output(server, name):
    stream = f"\ufeff{name}data: s\n\nevent: ping\ndata: 1\n\n{name}data: í\n\nevent: done\ndata: ok\n\n"
    assert streamed(server, stream).text == "sí"


@pytest.mark.parametrize(
    ("stream", "keys", "cause"),
    [
        ("data: y\n\ndata: e", {}, "middle of an event"),
        ('data: {"a": "y"}\n\ndata: {"a": "e\n', {"output": "a"}, "middle of an event"),
        ("event: plan\ndata: x\n\nevent: say\ndata: y\n\n", {}, "any could be the reply"),
    ],
)
def test_a_stream_that_is_cut_or_unclear_is_no_reply(server, stream, keys, cause):
    with pytest.raises(CallFailed, match=cause):
        streamed(server, stream, **keys)


def test_a_tool_call_is_put_together_from_its_pieces(server):
    pieces = [{"name": "find", "arguments": ""}, {"arguments": '{"a"'}, {"arguments": ": 1}"}]
    stream = "".join(f"data: {json.dumps({'calls': [{'index': 0, 'function': p}]})}\n\n" for p in pieces)

    (call,) = streamed(server, stream, output="text", tool_calls="calls").calls

    assert (call.name, json.loads(call.args)) == ("find", {"a": 1})


@pytest.mark.slow
def test_the_next_run_asks_again_unless_there_is_a_version(service, regress, monkeypatch):
    service.project([{"input": f"q{n}"} for n in range(10)])
    assert regress("compare").code == regress("gate").code == 0 and len(service.asked) == 20
    service.reply = lambda: Raw(200, {"answer": "no"})
    assert regress("compare").code == 1
    service.reply = lambda: Raw(200, {"answer": "yes"})
    assert regress("compare", "--only-failing").code == 0

    monkeypatch.setenv("SHA", "a")
    service.project([{"input": f"q{n}"} for n in range(10)], version="${SHA}")
    assert regress("compare").code == 0
    service.reply = lambda: Raw(200, {"answer": "no"})
    reused = regress("compare")
    assert reused.code == 0 and "rests on 10 stored replies" in reused.out
    monkeypatch.setenv("SHA", "b")
    assert regress("compare").code == 1


@pytest.mark.parametrize(
    ("keys", "code"), [({}, 1), ({"version": 1}, 0), ({"reuse": True}, 0), ({"watch": ["cases.jsonl"]}, 0)]
)
def test_a_run_that_broke_is_resumed_only_if_the_entry_vouches(service, regress, keys, code):
    service.project([{"input": f"q{n}"} for n in range(10)], {"gate": {"samples": 1}}, **keys)
    service.answers = lambda q: Raw(400, "") if q == "q0" else Raw(200, {"answer": "yes"})
    assert regress("compare").code == 2

    service.answers = lambda q: Raw(200, {"answer": "yes" if q == "q0" else "no"})

    assert regress("compare").code == code


@pytest.mark.parametrize(("keys", "code"), [({}, 1), ({"watch": ["says.txt"]}, 1), ({"reuse": True}, 0)])
def test_a_function_whose_prompt_file_changed_is_asked_again(tmp_path, server, regress, keys, code):
    (tmp_path / "reads.py").write_text("def run(text): return open('says.txt').read()")
    models = {
        "old": server.entry("chat", "old"),
        "new": {"provider": "python", "function": "reads:run"} | keys,
    }
    live_project(tmp_path, server, models=models, gate={"samples": 1})
    for says, expected in (("yes", 0), ("no", code)):
        (tmp_path / "says.txt").write_text(says)
        assert regress("compare").code == expected


def test_an_app_as_the_baseline_outdates_no_other_candidate_and_is_promoted_as_it_is_now(
    tmp_path, server, regress
):
    (tmp_path / "reads.py").write_text("def run(text): return open('says.txt').read()")
    (tmp_path / "says.txt").write_text("yes")
    models = {name: server.entry("chat", name) for name in ("new", "other")}
    live_project(tmp_path, server, models=models | {"old": {"provider": "python", "function": "reads:run"}})

    assert [regress(*line.split()).code for line in ("compare", "compare other", "gate")] == [0, 0, 0]

    (tmp_path / "says.txt").write_text("later")
    assert regress("promote", "old").code == 0
    assert '"yes"' not in (tmp_path / "data/baselines/v1.jsonl").read_text()


@pytest.mark.parametrize(
    ("reply", "retries", "sent"),
    [
        (Raw(504, ""), None, 1),
        (Raw(500, ""), None, 1),
        (DROP, None, 1),
        (Raw(504, ""), 2, 3),
        (Raw(503, "", headers={"Retry-After": "0"}), None, 8),
    ],
)
def test_a_post_that_may_have_been_carried_out_is_not_sent_again(service, regress, reply, retries, sent):
    service.project(
        [{"id": "a", "input": "q"}, {"id": "b", "input": "q"}][: 2 if sent == 1 else 1], max_retries=retries
    )
    service.reply = lambda: reply

    outcome = regress("compare", "--json")

    assert (outcome.code, sum("new" in path for _, path, _ in service.asked)) == (2, sent)
    assert ("only `max_retries` would repeat it" in outcome.out) == (sent == 1)


def test_nor_is_it_sent_again_by_a_later_step_on_another_worker(service, tmp_path):
    service.project(max_retries=None)
    service.reply = lambda: Raw(504, "")
    Inputs(tmp_path).build_golden()

    for stage in (partial(stages.prefetch_shard, number=1, shards=1), stages.make_outputs):
        with Run(Inputs(tmp_path)) as run:
            run.as_step_of("one-run", datetime.now(UTC))
            made = run_sync(stage(run))

    assert sum("new" in path for _, path, _ in service.asked) == 1
    assert "failed in another step" in made.samples[-1].reply.error


@pytest.mark.parametrize(
    ("reply", "keys", "cause"),
    [
        (None, {"url": "down"}, "failed or was dropped"),
        (lambda: time.sleep(0.5) or Raw(200, {}), {"timeout": 0.1}, "timed out"),
        (lambda: Raw(200, "<html>Sign in</html>", "text/html"), {}, "answered with HTML"),
        (lambda: Raw(200, {"text": "yes"}), {}, "nothing at `output` (answer). Its keys are text"),
        (lambda: Raw(502, "<html>"), {}, "HTTP 502"),
        (lambda: Raw(401, ""), {}, "Check its `headers`"),
        (lambda: Raw(200, 'data: {"answer": "y"}\n\nevent: error\ndata: {}\n\n'), {}, "reported an error"),
        (None, {"url": "${NO_SUCH_URL}/ask"}, "NO_SUCH_URL is not set"),
        (None, {"body": {"q": "{{inptu}}"}}, "Did you mean 'input'"),
    ],
)
def test_a_service_that_breaks_is_an_error_with_its_cause(service, regress, reply, keys, cause):
    service.reply = reply
    service.project(**({"url": f"http://127.0.0.1:{free_port()}/ask"} if keys.get("url") == "down" else keys))
    outcome = regress("compare")
    assert outcome.code == 2 and cause in " ".join(outcome.text.split())
