"""Clouds and gateways on loopback. Each cloud's credential chain is replaced by made-up credentials."""

from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.replay.api import FatalFailure
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline_tests.loopback import Fail, Raw
from regress_pipeline_tests.replay.providers.calling import failures, make, request, run, send


def two_calls(server, provider, **keys):
    api = api_of(Path(), ModelConfig(provider=provider, base_url=server.url, **keys))

    async def both():
        return [(await api.send(api.body(request()))).text for _ in range(2)]

    assert run(api, both) == ["ok", "ok"]
    return server.calls


def test_azure_with_a_key(server, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")

    call, _ = two_calls(server, "azure")

    assert call.path.startswith("/openai/deployments/m/chat/completions?api-version=")
    assert call.headers["api-key"] == "made-up" and "ambient" not in str(call.headers)


def test_azure_with_entra_renews_its_token(server, monkeypatch):
    numbers = count()
    expired = SimpleNamespace(
        get_token=lambda *_, **__: SimpleNamespace(token=f"t{next(numbers)}", expires_on=0)
    )
    monkeypatch.setattr("azure.identity.DefaultAzureCredential", lambda: expired)

    calls = two_calls(server, "azure", api="responses")

    assert [call.headers["authorization"] for call in calls] == ["Bearer t0", "Bearer t1"]


def test_bedrock_signs_each_call(server, monkeypatch):
    from botocore.credentials import Credentials

    numbers = count()
    monkeypatch.setattr(
        "boto3.Session.get_credentials", lambda _: Credentials(f"KEY{next(numbers)}", "made-up")
    )

    calls = two_calls(server, "bedrock", region="eu-west-1")

    assert calls[0].path == "/model/m/invoke" and "anthropic_version" in calls[0].body
    assert [call.headers["authorization"].split("/")[0][-4:] for call in calls] == ["KEY0", "KEY1"]


def test_vertex_renews_its_token(server, monkeypatch):
    numbers, made_up = count(-1), SimpleNamespace(expired=True, token=None)
    made_up.refresh = lambda _: setattr(made_up, "token", f"t{next(numbers)}")
    monkeypatch.setattr("google.auth.default", lambda **_: (made_up, "shop"))

    calls = two_calls(server, "vertex", region="europe-west1", project="shop")

    assert calls[0].path == "/projects/shop/locations/europe-west1/publishers/anthropic/models/m:rawPredict"
    assert [call.headers["authorization"] for call in calls] == ["Bearer t0", "Bearer t1"]


def test_a_cloud_without_credentials_stops_the_run(server, monkeypatch):
    monkeypatch.setattr("boto3.Session.get_credentials", lambda _: None)

    with pytest.raises(FatalFailure, match="credentials could not be had"):
        two_calls(server, "bedrock", region="eu-west-1")


@pytest.mark.parametrize(("headers", "sent"), [({}, [None, "Bearer ambient"]), ({"api-key": "own"}, [None])])
def test_the_vendors_key_goes_only_to_a_local_server_that_asks(server, monkeypatch, headers, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "ambient")

    failures(server, make(server, "chat", headers=headers), [Fail(401)])

    assert [call.headers.get("authorization") for call in server.calls] == sent


def test_spend_limits_are_not_retried_and_a_delay_may_be_in_the_body(server):
    answers = [
        Raw(429, {"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}),
        Fail(429, code="billing_not_active"),
        Fail(429, headers={"x-should-retry": "false"}),
        Raw(429, [{"error": {"details": [{"@type": "google.rpc.RetryInfo", "retryDelay": "23s"}]}}]),
    ]

    *fatal, paced = failures(server, make(server, "chat"), answers)

    assert {type(failure) for failure in fatal} == {FatalFailure} and paced.retry_after == 23


def test_anthropic_is_sent_only_what_it_can_enforce(server):
    api = make(server, "anthropic")
    inner = {
        "oneOf": [{"type": "integer", "minimum": 1}, {"type": "string", "format": "regex"}],
        "discriminator": {},
    }
    tool = Tool(name="f", strict=True, parameters={"type": "object", "properties": {"a": inner}})

    send(api, api.body(request(history=[{"role": "assistant", "content": " \n"}], tools=[tool])))

    sent = server.calls[0].body
    schema = sent["tools"][0]["input_schema"]["properties"]["a"]
    assert len(sent["messages"]) == 1
    assert {key for node in (schema, *schema["anyOf"]) for key in node} == {"anyOf", "type", "description"}


def test_the_tier_and_a_stated_cost_count(server):
    entry, usage = ModelConfig(provider="openai"), {"input_tokens": 1000, "output_tokens": 1000}
    choice = {"message": {"content": "yes"}, "finish_reason": "stop"}
    server.answer = lambda call: Raw(
        200, {"choices": [choice], "service_tier": "flex", "usage": {"cost": 0.25}}
    )

    answer = send(make(server, "chat"))

    assert answer.cost_usd == 0.25
    assert cost_of(entry, "gpt-5.4-mini", usage, answer.tier) == pytest.approx(
        cost_of(entry, "gpt-5.4-mini", usage) / 2
    )
