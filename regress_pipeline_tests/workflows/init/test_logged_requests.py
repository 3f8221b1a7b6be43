"""What `regress init` carries over from logged requests."""

import yaml

from regress_pipeline_tests.projects import write_lines

SCHEMA = {"type": "object", "properties": {"label": {"type": "string"}}}


def pair(route, number, schema=SCHEMA, **params):
    request = {
        "model": "gpt-4o",
        "messages": [{"role": "user", "content": f"{route} {number}"}],
        "response_format": {"type": "json_schema", "json_schema": {"name": "r", "schema": schema}},
    }
    message = {"role": "assistant", "content": '{"label": "a"}'}
    return {"route": route, "request": request | params, "response": {"choices": [{"message": message}]}}


def test_shared_settings_are_carried_and_the_others_are_named(regress, tmp_path):
    private = SCHEMA | {"description": "Ask kim@corp-mail.com"}
    turns = [pair("sort", n, temperature=0, max_tokens=50) for n in range(3)]
    turns += [pair("chat", n, private, temperature=0, top_p=n / 4) for n in range(3)]
    write_lines(tmp_path / "log.jsonl", turns)
    done = regress("init", "log.jsonl", "--no-names", "--candidate", "claude-sonnet-5")
    config = yaml.safe_load((tmp_path / "regress.yaml").read_text())

    old, new = config["models"]["gpt-4o"], config["models"]["claude-sonnet-5"]
    assert old["params"] == new["params"] == {"temperature": 0}
    assert old["routes"] == {"sort": {"params": {"max_completion_tokens": 50}}}
    assert new["routes"] == {"sort": {"params": {"max_tokens": 50}}}
    assert config["routes"]["sort"]["response_schema"] == SCHEMA
    assert "response_schema" not in config["routes"]["chat"]
    assert "top_p varies" in done.out and "routes.chat.response_schema" in done.out
    assert not any(b"corp-mail" in f.read_bytes() for f in (tmp_path / "data").rglob("*") if f.is_file())


def on_responses(route, number):
    said = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "yes"}]}
    request = {"model": "gpt-4o", "input": f"{route} {number}", "max_output_tokens": 50}
    return {"route": route, "request": request, "response": {"object": "response", "output": [said]}}


def test_each_route_is_replayed_on_the_api_that_production_used(regress, tmp_path, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    turns = [make(route, n) for make, route in ((pair, "sort"), (on_responses, "chat")) for n in range(3)]
    write_lines(tmp_path / "log.jsonl", turns)
    server.answer = lambda call: "yes" if "chat" in call.message else '{"label": "a"}'

    regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "gpt-5.4-mini")

    assert regress("compare").code == 0
    asked = {(call.message[:4], call.api, call.body.get("max_output_tokens")) for call in server.calls}
    assert asked == {("sort", "chat", None), ("chat", "responses", 50)}


def test_a_vendor_that_may_lack_the_logged_api_is_named(regress, tmp_path):
    write_lines(tmp_path / "log.jsonl", [on_responses("chat", n) for n in range(3)])

    done = regress("init", "log.jsonl", "--no-names", "--candidate", "gemini-3-flash")

    old, new = yaml.safe_load((tmp_path / "regress.yaml").read_text())["models"].values()
    assert (old["api"], new.get("api")) == ("responses", None)
    assert "gemini-3-flash is asked through Chat Completions" in " ".join(done.out.split())


def test_a_vendors_id_needs_no_entry_and_a_slip_is_not_one(regress, tmp_path, server, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    write_lines(tmp_path / "log.jsonl", [pair("sort", n, temperature=0, max_tokens=50) for n in range(3)])
    server.answer = lambda call: '{"label": "a"}'
    regress("init", "log.jsonl", "--no-names", "--no-judge", "--candidate", "gpt-5.4-mini")
    written = (tmp_path / "regress.yaml").read_text()

    slip = regress("compare", "gpt-5.4-mnii")
    assert slip.code == 2 and "Did you mean 'gpt-5.4-mini'?" in " ".join(slip.text.split())
    assert not server.calls

    assert regress("compare", "gpt-5.4-nano").code == regress("gate", "gpt-5.4-nano").code == 0
    sent = {(c.model, c.body["temperature"], c.body["max_completion_tokens"]) for c in server.calls}
    assert sent == {("gpt-4o", 0, 50), ("gpt-5.4-nano", 0, 50)}
    assert regress("review", "--list", "--model", "gpt-5.4-nano").code == 0
    assert "gpt-5.4-nano" in regress("rank").out
    assert (tmp_path / "regress.yaml").read_text() == written
