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
