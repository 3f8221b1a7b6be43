"""What vendors and gateways are reported to answer, and what each answer comes to."""

import json
from pathlib import Path

import pytest

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.api import CallFailed, FatalFailure, TransientFailure
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline_tests.loopback import Fail, Raw
from regress_pipeline_tests.replay.providers.calling import failures, make, request, run, send

SCHEMA = {"type": "object"}
VALUES = "Unsupported value: 'minimal' is not supported with this model. Supported values are: "
RAW = json.dumps({"error": {"message": "Unsupported parameter: 'top_p'.", "param": "top_p"}})


@pytest.mark.parametrize(
    ("name", "params", "refusal", "change"),
    [
        (
            "chat",
            {"reasoning_effort": "minimal"},
            Fail(400, VALUES + "'none', 'low', and 'high'.", param="reasoning_effort"),
            {"reasoning_effort": "none"},
        ),
        (
            "responses",
            {"reasoning_effort": "minimal"},
            Fail(400, VALUES + "'medium' and 'high'.", param="reasoning.effort"),
            {"reasoning": {"effort": "medium"}},
        ),
        (
            "anthropic",
            {"reasoning_effort": "xhigh"},
            Fail(400, "output_config.effort: Input should be 'low', 'medium', 'high' or 'max'"),
            {"output_config": {"effort": "high"}},
        ),
        (
            "anthropic",
            {"reasoning_effort": "low"},
            Fail(400, "This model does not support the effort parameter."),
            {"output_config": {"effort": None}},
        ),
        (
            "anthropic",
            {"thinking": {"type": "disabled"}},
            Fail(
                400, 'To turn thinking off on this model, send "thinking": {"type": "between_tools"} instead'
            ),
            {"thinking": {"type": "between_tools"}},
        ),
        (
            "anthropic",
            {"thinking": {"type": "enabled", "budget_tokens": 2000}},
            Fail(
                400, '"thinking.type.enabled" is not supported. Use "thinking.type.adaptive" for this model.'
            ),
            {"thinking": {"type": "adaptive"}},
        ),
        (
            "anthropic",
            {"thinking": {"type": "adaptive"}, "temperature": 0},
            Fail(400, "`temperature` may only be set to 1 when thinking is enabled."),
            {"temperature": None},
        ),
        (
            "chat",
            {"top_p": 0.5},
            Raw(400, {"error": {"message": "Provider returned error", "metadata": {"raw": RAW}}}),
            {"top_p": None},
        ),
        (
            "chat",
            {"seed": 1},
            Raw(422, {"message": {"detail": [{"loc": ["body", "seed"], "msg": "Extra inputs"}]}}),
            {"seed": None},
        ),
    ],
)
def test_a_refused_parameter_gives_the_least_change(server, name, params, refusal, change):
    (failure,) = failures(server, make(server, name), [refusal], params=params, response_schema=SCHEMA)
    assert failure.adaptation.params == change


@pytest.mark.parametrize("effort", ["none", "minimal"])
def test_claude_is_sent_its_lowest_effort_for_one_that_it_lacks(server, effort):
    api = make(server, "anthropic")
    send(api, api.body(request(params={"reasoning_effort": effort}, response_schema=SCHEMA)))
    assert server.calls[0].body["output_config"].keys() == {"effort", "format"}
    assert server.calls[0].body["output_config"]["effort"] == "low"


@pytest.mark.parametrize(
    ("provider", "keys", "version"),
    [
        ("bedrock", {"region": "us-east-1"}, "bedrock-2023-05-31"),
        ("vertex", {"project": "p"}, "vertex-2023-10-16"),
    ],
)
def test_a_cloud_is_sent_the_version_that_all_its_models_take(server, monkeypatch, provider, keys, version):
    monkeypatch.setenv("CLOUD_KEY", "made-up")
    api = api_of(Path(), ModelConfig(provider=provider, base_url=server.url, api_key_env="CLOUD_KEY", **keys))

    send(api, body := api.body(request()))
    send(api, api.body(request(params={"anthropic_version": "2026-10-21"})))

    assert [call.body["anthropic_version"] for call in server.calls] == [version, "2026-10-21"]
    assert "anthropic_version" not in body  # It is the key of stored replies.


def test_only_a_limit_that_passes_with_time_is_waited_for(server):
    rate = "for m in organization org-abcdefgh12 on tokens per min (TPM): Limit 30000"
    answers = [
        Fail(429, f"Rate limit reached {rate}, Used 29000, Requested 2000. Please try again in 2s."),
        Fail(429, f"Rate limit reached {rate}, Used 28000, Requested 4000. Please try again in 4.5s."),
        Fail(429, f"Request too large {rate}, Requested 41000."),
        Fail(429, "Quota exceeded for metric: free_tier_requests, limit: 0"),
        Fail(400, "You have reached your specified API usage limits. You will regain access on 2027-02-01."),
    ]

    found = failures(server, make(server, "chat"), answers)

    assert list(map(type, found)) == [TransientFailure] * 2 + [CallFailed] + [FatalFailure] * 2
    assert str(found[0]) == str(found[1]) and "Limit 30000" in str(found[0]) and "org-" not in str(found)
    assert "raise its limit" in str(found[-1]) and "2027-02-01" in str(found[-1])


@pytest.mark.parametrize(
    ("reason", "unfinished"),
    [
        ("content_filter: PROHIBITED_CONTENT", "content filter"),
        ("function_call_filter: MALFORMED", "unknown"),
    ],
)
def test_a_reply_that_was_stopped_needs_no_message(server, reason, unfinished):
    server.answer = lambda call: Raw(200, {"choices": [{"index": 0, "finish_reason": reason}]})
    assert unfinished in send(make(server, "chat")).unfinished


def test_an_error_for_the_token_limit_is_a_reply_that_reasoning_used_up(server):
    server.answer = lambda call: Fail(400, "Could not finish the message because max_tokens was reached.")
    api = make(server, "chat")

    answer = send(api, api.body(request(params={"max_completion_tokens": 9})))

    assert answer.mostly_reasoning and "token limit" in answer.unfinished
    assert answer.usage["output_tokens"] == 9


def shared_prompt(api, characters):
    bodies = [api.body(request(message, system="x" * characters)) for message in ("a", "b", "c")]
    for number, body in enumerate(bodies):
        api.expect(str(number), body)
    return bodies


def is_marked(call):
    return "cache" in json.dumps(call.body)


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(400, "messages[0].content: invalid type"),
        Raw(422, {"detail": [{"loc": ["body", "messages", 0, "content"], "msg": "Not a string"}] * 2}),
    ],
)
def test_cache_marks_are_given_up_whatever_the_words(server, refusal):
    server.answer = lambda call: refusal if is_marked(call) else "ok"
    api = make(server, "chat")

    assert [send(api, body).text for body in shared_prompt(api, 4000)] == ["ok"] * 3
    assert list(map(is_marked, server.calls)) == [True, False, False, False]


def test_cache_marks_stay_where_they_were_not_the_cause(server):
    server.answer = lambda call: Fail(400, "messages.0: is odd") if call.message == "a" else "ok"
    api = make(server, "anthropic")
    odd, sound, _ = shared_prompt(api, 2100)

    with pytest.raises(CallFailed, match="is odd"):
        run(api, lambda: api.send(odd))
    send(api, sound)

    assert list(map(is_marked, server.calls)) == [True, False, True]


def test_a_responses_text_is_all_that_the_sdk_would_give_the_app(server):
    output = [
        {"type": "message", "phase": phase, "content": [{"type": "output_text", "text": "Yes."}]}
        for phase in ("commentary", "final_answer")
    ]
    server.answer = lambda call: Raw(200, {"status": "completed", "output": output})
    assert send(make(server, "responses")).text == "Yes.Yes."
