"""The pages for a team with a service, and for one with no logs, followed as a reader would."""

import json
import runpy
import threading
from http.server import ThreadingHTTPServer

import anthropic
import openai

from regress_pipeline_tests.logs.formats.exports import read_file
from regress_pipeline_tests.loopback import Raw, Say
from regress_pipeline_tests.manual.pages import DOCS, blocks
from regress_pipeline_tests.manual.test_transcripts import follow


def test_the_rag_service_goes_red_on_a_prompt_and_on_its_retriever(tmp_path, regress, monkeypatch):
    shop = runpy.run_path(DOCS / "rag_service.py")
    shop["write_log"](tmp_path / "log.jsonl")
    with ThreadingHTTPServer(("127.0.0.1", 0), shop["Handler"]) as service:
        threading.Thread(target=service.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("SHOP", url := f"http://127.0.0.1:{service.server_port}")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        try:
            assert follow(DOCS / "services.md", regress, tmp_path) == [0, 1, 1]
            assert regress("compare", "live").code == 0
        finally:
            service.shutdown()


def events(*sent):
    text = "".join(f"event: {event.get('type', 'message')}\ndata: {json.dumps(event)}\n\n" for event in sent)
    return Raw(200, text, "text/event-stream")


def test_the_logging_lines_write_what_we_read(tmp_path, server, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(blocks(DOCS / "log-formats.md", "python")[0].content, app := {})
    gpt = openai.OpenAI(base_url=f"{server.url}/v1", api_key="none")
    claude = anthropic.Anthropic(base_url=server.url, api_key="none")
    call, stream, asked = app["call"], app["stream"], [{"role": "user", "content": "Where is it?"}]

    server.answer = lambda call: "Here." if call.results else Say(calls=[("find", {"n": 1})])
    first = call("loop", gpt.chat.completions.create, model="m", messages=asked).choices[0].message
    result = {"role": "tool", "tool_call_id": first.tool_calls[0].id, "content": "shelf"}
    call("loop", gpt.chat.completions.create, model="m", messages=[*asked, first, result])
    server.answer = lambda call: "Here."
    call("responses", gpt.responses.create, model="m", input="Where is it?")
    call("messages", claude.messages.create, model="m", max_tokens=9, messages=asked)
    server.answer = lambda call: events(
        {"choices": [{"delta": {"content": "Here."}, "finish_reason": "stop"}]}
    )
    list(stream("chat stream", gpt.chat.completions.create, model="m", messages=asked))
    server.answer = lambda call: events(
        {"type": "message_start", "message": {"role": "assistant", "type": "message", "content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Here."}},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}},
    )
    list(stream("messages stream", claude.messages.create, model="m", max_tokens=9, messages=asked))

    turns, rejects = read_file(tmp_path / "llm.jsonl")

    assert (len(turns), {(turn.input, turn.output) for turn in turns}, rejects) == (
        5,
        {("Where is it?", "Here.")},
        {},
    )
    assert [(turn.route, c.name, c.result) for turn in turns for c in turn.tool_calls] == [
        ("loop", "find", "shelf")
    ]
