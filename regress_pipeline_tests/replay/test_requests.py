import pytest

from regress_pipeline.replay.client.snapshots import alias_warning
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project

CHECKS = [{"type": "equals", "value": "yes"}]


def test_a_route_override_changes_that_route_alone(tmp_path, server, regress):
    text = " {{input}} \\1 {% raw %}\r\n"
    cases = [{"id": route, "route": route, "input": text} for route in ("plain", "edited", "pinned")]
    routes = {
        case["route"]: {"system": case["route"], "prompt": "<{{ input }}>", "checks": CHECKS}
        for case in cases
    }
    overrides = {"edited": {"system": "Be brief.", "params": {"seed": 2}}, "pinned": {"model": "old"}}
    live_project(
        tmp_path, server, cases, new={"params": {"seed": 1, "top_k": 3}, "routes": overrides}, routes=routes
    )

    diff = regress("compare", "--json").diff

    assert {call.message for call in server.calls} == {f"<{text}>"}
    sent = {
        c.body["messages"][0]["content"]: (c.body["seed"], c.body["top_k"])
        for c in server.calls
        if c.model == "new"
    }
    assert sent == {"plain": (1, 3), "Be brief.": (2, 3)}
    assert len(server.calls) == 5  # The pinned route is the baseline's own stored reply.
    assert {
        "side": "candidate",
        "route": "edited",
        "params": {"seed": 2, "top_k": 3},
        "answered_by": ["new"],
    } in diff["models"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"routes": {"defualt": {"system": "x"}}}, "is not a route. Did you mean 'default'?"),
        ({"routes": {"default": {"prompt": "{{ticket}}"}}}, "no variable 'ticket'"),
        ({"routes": {"default": {"prompt": "Be brief."}}}, "lacks {{input}}"),
        ({"params": {"stream": True}}, "params.stream: cannot be a parameter"),
        ({"path": "x"}, "has no meaning for provider `openai`"),
        ({"api_key_env": "sk-abc-123"}, "should name an environment variable"),
    ],
)
def test_a_setting_that_could_not_take_effect_is_refused(tmp_path, server, regress, entry, message):
    live_project(tmp_path, server, new=entry)

    outcome = regress("compare")

    assert (outcome.code, server.calls) == (2, [])
    assert message in outcome.err


def test_the_one_parameter_that_is_added_is_reported(tmp_path, server, regress):
    live_project(tmp_path, server, 1, "anthropic", old={"params": {"max_tokens": 5}})

    assert "new sets no max_tokens" in regress("compare").out
    assert {call.model: call.body["max_tokens"] for call in server.calls} == {"old": 5, "new": 8192}


def test_a_changed_snapshot_and_a_retirement_date_are_reported(tmp_path, server, regress):
    server.models["new"] = {"shutdown_date": "2027-01-14"}
    server.answer = lambda call: Say("yes", model=f"{call.model}-2026-01-01")
    live_project(tmp_path, server, 1)
    assert "new is a moving alias. To pin it, use new-2026-01-01." in regress("compare").out
    assert "2027-01-14" in regress("compare").out  # Also when nothing is bought.

    server.answer = lambda call: Say("yes", model=f"{call.model}-2026-06-01")
    assert "answers as new has changed: new-2026-01-01, new-2026-06-01" in regress("compare", "--refresh").out


@pytest.mark.parametrize(
    ("model", "warning"),
    [
        ("claude-sonnet-5", None),
        ("claude-opus-4-6", None),
        ("claude-haiku-4-5-20251001", None),
        ("gpt-5.4-mini-2026-03-17", None),
        ("my-local-model", None),
        ("claude-haiku-4-5", "moving alias"),
        ("gpt-4o", "moving alias"),
        ("o3-mini", "moving alias"),
        ("gpt-6-sol", "cannot tell"),
    ],
)
def test_aliases_are_told_from_snapshots(model, warning):
    assert alias_warning(model) is None if warning is None else warning in alias_warning(model)
