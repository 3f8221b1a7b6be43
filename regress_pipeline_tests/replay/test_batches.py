"""--batch and prompt caching, through the real SDKs."""

import json

import pytest

from benchmarks import live
from regress_pipeline_tests.checks.judges.refereed import Shop
from regress_pipeline_tests.loopback import APIS, Fail, Say
from regress_pipeline_tests.projects import live_project, write_lines
from regress_pipeline_tests.vendor import PRICES, Vendor

pytestmark = pytest.mark.slow

PRICED = {"price": PRICES}
LONG = {"default": {"system": "Be brief. " * 800, "checks": [{"type": "equals", "value": "yes"}]}}
both_vendors = pytest.mark.parametrize("api", ["chat", "anthropic"])


@pytest.fixture
def vendor(monkeypatch):
    monkeypatch.setattr("regress_pipeline.replay.client.batching.FIRST_POLL", 0.005)
    with Vendor() as running:
        yield running


@both_vendors
def test_a_batch_is_left_and_collected_once_and_changes_no_key(tmp_path, vendor, regress, api):
    live_project(tmp_path, vendor, 5, api, PRICED, PRICED)
    vendor.is_busy = vendor.loses_the_receipt = True
    assert "With --batch: $" in regress("plan").out

    left = regress("compare", "--batch", "--no-wait", "--json")
    assert (left.code, left.diff["verdict"]) == (3, "inconclusive") and "Pending: batch" in left.out
    assert regress("compare", "--no-wait").code == 3
    vendor.is_busy = False
    done = regress("compare", "--batch", "--json")

    assert (done.code, len(vendor.calls), len(vendor.batched), vendor.files) == (0, 10, 8, {})
    assert [m["candidate"] for m in done.diff["metrics"] if m["metric"] == "latency_ms"] == [None]
    assert regress("history", "--json").diff["cost_usd"] == pytest.approx(vendor.bill)
    assert (regress("compare").code, len(vendor.calls)) == (0, 10)


@both_vendors
def test_expired_and_failed_calls_are_asked_again(tmp_path, vendor, regress, api):
    live_project(tmp_path, vendor, 4, api, batch=True, gate={"budgets": {"latency_ms": {"max": 9}}})
    expiring, failing = {("new", "q1")}, {("new", "q2")}
    vendor.expires = lambda call: (call.model, call.message) in expiring and not expiring.clear()
    vendor.answer = lambda call: (
        (failing.clear() or Fail(500)) if (call.model, call.message) in failing else "yes"
    )

    done = regress("compare", "--json")

    assert (done.diff["errors"], len(vendor.batched)) == ({"baseline": 0, "candidate": 0}, 8)
    assert done.code == 2 and "Replies from a batch have no latency" in done.diff["reasons"][0]


def test_tool_rounds_judges_confirmations_and_promotion_go_in_batches(tmp_path, vendor, regress):
    Shop(tmp_path, vendor, result="a shop", batch=True).change("new", worse=[1, 2, 3], same=[4])

    assert regress("compare").code == 1
    assert regress("promote", "old").code == 0

    assert len(vendor.calls) - len(vendor.batched) == 4  # Each model's first case, in two rounds.
    assert {call.model for call in vendor.batched} == {"old", "new", "ref"}


def test_the_cap_is_kept_before_submitting(tmp_path, vendor, regress):
    live_project(tmp_path, vendor, 200, old=PRICED, new=PRICED, max_cost_usd=0.005)

    done = regress("compare", "--batch")

    assert done.code == 2 and "max_cost_usd" in done.text
    assert 0.004 < vendor.bill <= 0.005


@pytest.mark.parametrize("params", [{"max_tokens": 4000}, {}], ids=["at each call's limit", "in waves"])
def test_a_cheap_first_reply_does_not_let_a_batch_pass_the_cap(tmp_path, vendor, regress, params):
    keys = PRICED | {"params": params}
    live_project(tmp_path, vendor, 100, old=keys, new=keys, max_cost_usd=0.5)
    vendor.answer = lambda call: Say("yes", output_tokens=10 if call.message == "q0" else 3000)

    done = regress("compare", "--batch")

    assert done.code == 2 and "max_cost_usd" in done.text
    assert 0.45 < vendor.bill <= 0.5


@both_vendors
def test_a_plain_run_collects_a_pending_batch_and_the_plan_names_it(tmp_path, vendor, regress, api):
    live_project(tmp_path, vendor, 5, api, PRICED, PRICED)
    vendor.is_busy = True
    assert regress("compare", "--no-wait").code == 3

    planned, early = regress("plan").out, regress("compare")
    vendor.is_busy = False

    assert "Pending in a batch, which the next run collects: 8 calls" in planned and "0 replies to" in planned
    assert early.code == 3 and "With --batch, it waits" in early.text
    assert (regress("compare").code, len(vendor.calls), vendor.files) == (0, 10, {})


@pytest.mark.parametrize("flags", [(), ("--batch",)])
def test_a_batch_that_the_vendor_does_not_know_is_not_bought_again(tmp_path, vendor, regress, flags):
    live_project(tmp_path, vendor, 5)
    vendor.is_busy = True
    regress("compare", "--no-wait")
    held, vendor.batches, vendor.is_busy = vendor.batches, {}, False

    lost = regress("compare", *flags, "--json")

    assert (lost.code, len(vendor.calls)) == (2, 10)
    assert "The vendor does not know batch" in lost.out and "data/store/batches" in lost.out
    vendor.batches = held
    assert (regress("compare", *flags).code, len(vendor.calls)) == (0, 10)


@pytest.mark.parametrize("is_older", [False, True])
def test_a_batched_baseline_does_not_make_its_own_model_look_dearer(tmp_path, vendor, regress, is_older):
    live_project(
        tmp_path, vendor, 5, old=PRICED, new=PRICED, gate={"budgets": {"cost_usd": {"max_increase": 0.2}}}
    )
    assert regress("promote", "old", "--batch").code == 0
    if is_older:  # Its costs stood as they were paid.
        header, *lines = map(
            json.loads, (path := tmp_path / "data/baselines/v1.jsonl").read_text().splitlines()
        )
        for sample in (sample for line in lines for sample in line["samples"]):
            sample[2] /= 2
        write_lines(path, [header | {"format": 1}, *lines])

    done = regress("compare", "--json")

    (cost,) = (metric for metric in done.diff["metrics"] if metric["metric"] == "cost_usd")
    assert done.code == 0 and cost["candidate"] == pytest.approx(cost["baseline"])
    assert regress("history", "--json").diff["cost_usd"] == pytest.approx(vendor.bill)


def test_a_server_with_no_batch_api_is_called_as_usual(tmp_path, server, regress):
    live_project(tmp_path, server)

    done = regress("compare", "--batch")

    assert done.code == 0 and "has no batch API" in done.out


@pytest.mark.parametrize("api", APIS)
def test_a_shared_prompt_is_written_to_the_cache_once(tmp_path, vendor, regress, api):
    live_project(tmp_path, vendor, 20, api, PRICED, PRICED, routes=LONG)

    assert regress("compare").code == 0

    assert vendor.bill == pytest.approx(2 * (2000 * 2.5 + 19 * 2000 * 0.1 + 20 * 200) / 1e6, rel=0.02)


def test_marks_are_given_up_where_a_server_refuses_them(tmp_path, server, regress):
    live_project(tmp_path, server, 6, routes=LONG)
    refusal = Fail(400, "prompt_cache_options is not supported on this model", param="prompt_cache_options")
    server.answer = lambda call: refusal if "prompt_cache_options" in call.body else Say("yes")

    done = regress("compare")

    assert (done.code, len(server.calls)) == (0, 14) and "0 errors" in done.err


def test_the_command_for_real_keys(vendor, monkeypatch, capsys):
    for name, url in {"OPENAI": f"{vendor.url}/v1", "ANTHROPIC": vendor.url}.items():
        monkeypatch.setenv(f"{name}_BASE_URL", url)
        monkeypatch.setenv(f"{name}_API_KEY", "made-up")
    monkeypatch.setattr("sys.argv", ["live", "--batch"])
    said = Say('{"units": 37}')
    vendor.answer = lambda call: (
        Say(calls=[("stock", {"sku": "A1"})]) if "A1" in call.message and not call.results else said
    )

    with pytest.raises(SystemExit, match="0"):
        live.main()

    assert capsys.readouterr().out.count("works") == 9 and vendor.batched


def with_a_small_queue(vendor, message):
    """It takes three calls. Gives the sizes of the batches that were submitted."""
    sizes, submitted = [], vendor._submitted

    def limited(asked):
        sizes.append(len(vendor.files[asked["input_file_id"]]))
        if sizes[-1] <= 3:
            return submitted(asked)
        errors = {"data": [{"code": "token_limit_exceeded", "message": message}]}
        name = f"full-{len(sizes)}"
        vendor.batches[name] = asked | {
            "id": name,
            "status": "failed",
            "errors": errors,
        }
        return vendor.batches[name]

    vendor._submitted = limited
    return sizes


@pytest.mark.parametrize(
    ("message", "refused", "flag"),
    [("Limit: 60 enqueued tokens.", [12], "--batch"), ("Too many.", [12, 6], "--no-wait")],
)
def test_a_batch_that_the_queue_cannot_take_is_split(tmp_path, vendor, regress, flag, message, refused):
    write_lines(tmp_path / "old.jsonl", [{"id": f"c{n}", "output": "yes"} for n in range(13)])
    models = {
        "old": {"provider": "recorded", "path": "old.jsonl"},
        "new": vendor.entry("chat", "new", **PRICED),
    }
    live_project(tmp_path, vendor, 13, models=models)
    sizes = with_a_small_queue(vendor, message)

    for _ in range(9):
        if (code := regress("compare", flag).code) != 3:
            break

    assert (code, len(vendor.calls), len(vendor.batched), vendor.files) == (0, 13, 12, {})
    assert [size for size in sizes if size > 3] == refused
    assert not list(tmp_path.glob("data/store/batches/*/*.queue"))


def test_a_model_that_works_only_outside_batches_is_called_that_way(tmp_path, vendor, regress):
    live_project(tmp_path, vendor, 4, old=PRICED, new=PRICED)
    gone = Fail(404, "The model `new-batch` does not exist.", code="model_not_found")
    vendor.answer = lambda call: gone if call.model == "new" and not call.headers else "yes"

    done = regress("compare", "--batch", "--json")

    assert done.code == 0 and "The server of new has no batch API for it" in " ".join(done.diff["notes"])
