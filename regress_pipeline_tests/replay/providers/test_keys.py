import logging

import pytest

from regress_pipeline.replay.api import FatalFailure
from regress_pipeline_tests.loopback import Fail, Loopback
from regress_pipeline_tests.replay.providers.calling import every_api, failures, make, send


@every_api
def test_a_named_key_is_needed_only_to_call(server, name):
    api = make(server, name, api_key_env="REGRESS_KEY")
    assert api.identity
    with pytest.raises(FatalFailure, match="REGRESS_KEY is not set"):
        api.prepare()


@every_api
def test_no_other_credential_is_picked_up(server, name, monkeypatch):
    for variable in ("OPENAI_ADMIN_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(variable, "ambient")
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, "x-token: ambient\nauthorization: ambient")
    send(make(server, name))
    assert "authorization" not in server.calls[0].headers
    assert "ambient" not in str(server.calls[0].headers)


@every_api
def test_echoed_secrets_reach_no_message_log_or_round(server, name, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setenv("REGRESS_KEY", "sk-s3cret-key\n")
    monkeypatch.setenv("REGRESS_TEAM", "s3cret-team")
    url = server.entry(name, "m")["base_url"] + "?key=s3cret-query"
    headers = {"X-Team": "${REGRESS_TEAM}", "anthropic-version": "2023-06-01"}
    api = make(server, name, api_key_env="REGRESS_KEY", headers=headers, base_url=url)
    server.answer = lambda call: f"{call.headers} {call.path}"
    answer, call = send(api), server.calls[0]
    assert call.headers["authorization"] == "Bearer sk-s3cret-key"
    assert (call.headers["x-team"], call.headers["anthropic-version"]) == ("s3cret-team", "2023-06-01")
    assert call.path.endswith("?key=s3cret-query")
    found = failures(server, api, [Fail(400, "sk-s3cret-key s3cret-team s3cret-query")])
    assert "s3cret" not in f"{answer} {found} {api.identity} {caplog.text}"


@every_api
def test_a_login_in_the_url_is_sent_but_is_no_part_of_the_identity(server, name):
    api = make(server, name, base_url=server.entry(name, "m")["base_url"].replace("//", "//me:pw@"))
    send(api)
    assert server.calls[0].headers["authorization"] == "Basic bWU6cHc="
    assert api.identity == make(server, name).identity


@every_api
def test_proxy_variables_are_honoured(server, name, monkeypatch):
    with Loopback(lambda call: "by proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert send(make(server, name)).text == "by proxy"
    assert not server.calls
