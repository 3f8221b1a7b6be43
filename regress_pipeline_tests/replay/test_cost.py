import json
import random
import socket
import time

import pytest
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot

from regress_pipeline import progress
from regress_pipeline.config.models import ModelConfig
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.call_costs import CallCosts
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.storage.attachments import AttachmentStore
from regress_pipeline_tests.loopback import DROP, Fail, Say
from regress_pipeline_tests.projects import live_project

A_CENT_A_CALL = {"price": {"input": 100, "output": 0}, "concurrency": 1}


def test_prices_are_known_given_or_unknown_but_never_zero():
    usage = {"input_tokens": 2_000_000, "cache_read_tokens": 1_000_000, "output_tokens": 100_000}
    vendor = ModelConfig(provider="anthropic")
    own = ModelConfig(provider="anthropic", price={"input": 1, "output": 10, "cache_read": 0.5})

    assert cost_of(vendor, "claude-sonnet-5", usage) == pytest.approx(2 + 0.2 + 1)
    assert cost_of(own, "claude-sonnet-5", usage) == pytest.approx(1 + 0.5 + 1)
    assert cost_of(vendor, "house-model", usage) is None
    assert cost_of(vendor, "claude-sonnet-5", {}) is None


def test_the_plan_counts_what_is_stored_and_calls_no_model(tmp_path, server, regress):
    live_project(tmp_path, server, 2, old=A_CENT_A_CALL)
    assert "6 replies to buy on v1. Estimated cost: unknown." in regress("plan").out
    assert server.calls == []
    regress("compare")

    live_project(tmp_path, server, 5, old=A_CENT_A_CALL)
    old, new = json.loads(regress("plan", "--json").out)["models"]

    assert (old["stored"], old["to_buy"], old["cost_usd"]) == (2, 3, pytest.approx(0.03))
    assert (new["to_buy"], new["cost_usd"], len(server.calls)) == (3, None, 4)


def test_the_cap_stops_a_run_that_the_next_one_finishes(tmp_path, server, regress):
    live_project(tmp_path, server, 8, old=A_CENT_A_CALL, new=A_CENT_A_CALL, max_cost_usd=0.095)

    outcome = regress("compare", "--report-only")

    assert outcome.code == 2
    assert "max_cost_usd" in outcome.out
    assert len(server.calls) in (10, 11)
    assert (regress("compare").code, len(server.calls)) == (0, 16)


def test_calls_in_flight_leave_room_for_each_other(tmp_path, server, regress):
    keys = {"price": {"input": 0, "output": 100}, "params": {"max_tokens": 100}, "concurrency": 16}
    server.answer = lambda call: Say("yes", output_tokens=1 if call.message == "q0" else 100)
    live_project(tmp_path, server, 40, old=keys, new=keys, max_cost_usd=0.045)

    assert (regress("compare").code, len(server.calls)) == (2, 2 + 5)


def test_a_cap_with_an_unknown_price_refuses_to_start(tmp_path, server, regress):
    live_project(tmp_path, server, old=A_CENT_A_CALL, max_cost_usd=1)

    outcome = regress("compare")

    assert (outcome.code, server.calls) == (2, [])
    assert "The price of new is unknown" in outcome.text


def test_rates_that_are_kept_give_the_librarys_price_for_every_listed_model():
    rng, compared = random.Random(0), 0
    for provider in ("openai", "anthropic"):
        entry = ModelConfig(provider=provider)
        for model in next(p for p in get_snapshot().providers if p.id == provider).models:
            for sent in (0, 1, 900, 200_000, 200_001, 272_000, 272_001, 900_000):
                usage = {"input_tokens": sent, "output_tokens": rng.randrange(5000)}
                for kind in rng.sample(["cache_read_tokens", "cache_write_tokens"], rng.randrange(3)):
                    usage[kind] = rng.randrange(sent * 2 // 3 + 1)
                try:
                    price = float(calc_price(Usage(**usage), model.id, provider_id=provider).total_price)
                except (LookupError, ValueError):
                    price = None
                assert cost_of(entry, model.id, usage) == price, (model.id, usage)
                compared += price is not None
    assert compared > 500


def test_progress_lines_give_calls_errors_and_spend(tmp_path, server, regress, monkeypatch):
    monkeypatch.setattr(progress, "_LINE_SECONDS", 0)
    live_project(tmp_path, server, 1, old=A_CENT_A_CALL, new=A_CENT_A_CALL)
    server.answer = lambda call: time.sleep(0.8 if call.model == "new" else 0) or "yes"

    shown = regress("compare").err

    assert " of 2 replies: " in shown
    assert "Bought in this run: 2 calls, 0 errors, $0.0200" in shown


@pytest.mark.parametrize("fault", ["timeout", "error", "dropped"])
def test_failed_attempts_count_towards_the_cap(tmp_path, server, regress, fault):
    def answer(call):
        if call.message == "q0":
            return "yes"
        time.sleep(0.6 * (fault == "timeout"))
        return DROP if fault == "dropped" else Say(finish="error")

    server.answer = answer
    keys = A_CENT_A_CALL | {"timeout": 0.3}
    live_project(tmp_path, server, 20, old=keys, new=keys, max_cost_usd=0.055)

    outcome = regress("compare")

    assert outcome.code == 2 and "estimated)" in outcome.err
    assert len(server.calls) <= 12
    (run,) = json.loads(regress("history", "--json").out)["runs"]
    assert run["cost_usd"] >= 0.055 and run["estimated_usd"] >= 0.035
    assert "about $0.0" in regress("history").out


@pytest.mark.parametrize("status", [400, 429, 503, None])
def test_an_attempt_that_was_refused_is_an_error_that_costs_nothing(tmp_path, server, regress, status):
    server.answer = lambda call: Fail(status)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        elsewhere = {} if status else {"base_url": f"http://127.0.0.1:{closed.getsockname()[1]}"}
        keys = A_CENT_A_CALL | {"max_retries": 2} | elsewhere
        live_project(tmp_path, server, 1, old=keys, new=keys)

        assert f"0 calls, {2 if status == 400 else 6} errors, $0.0000" in regress("compare").err


def test_a_priced_model_that_reports_no_tokens_is_not_free(tmp_path, server, regress):
    server.answer = lambda call: Say("yes", input_tokens=0, output_tokens=0)
    live_project(tmp_path, server, 10, old=A_CENT_A_CALL, new=A_CENT_A_CALL, max_cost_usd=1)

    outcome = regress("compare")

    assert outcome.code == 2 and "reported no token usage" in " ".join(outcome.text.split())
    assert "estimated)" in outcome.err and len(server.calls) <= 2


def test_a_stated_bound_keeps_the_cap_for_a_model_with_no_price(tmp_path, server, regress):
    server.answer = lambda call: "yes"
    free, bounded = {"price": {"input": 0, "output": 0}}, {"max_call_usd": 0.25, "concurrency": 1}
    live_project(tmp_path, server, 10, old=free, new=bounded, max_cost_usd=1)

    outcome = regress("compare")

    assert outcome.code == 2 and "reached max_cost_usd" in " ".join(outcome.text.split())
    assert sum(call.model == "new" for call in server.calls) == 4


def test_the_most_that_a_call_can_cost_is_at_the_tier_that_it_asks_for(tmp_path):
    costs = CallCosts("new", ModelConfig(provider="openai"), Budget(), "new", AttachmentStore(tmp_path))
    usual, priority, flex = (
        costs.bound("gpt-5.4-mini", {"max_tokens": 1000, "service_tier": tier})
        for tier in ("auto", "priority", "flex")
    )
    assert priority > 1.5 * usual and flex == usual
