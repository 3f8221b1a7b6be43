"""Random mixes of commands, batches, kills and prunes, set against the vendor's own bill."""

import random

import pytest

from regress_pipeline_tests.hardening.processes import KILLED, forked, kill_before
from regress_pipeline_tests.projects import live_project
from regress_pipeline_tests.vendor import PRICES, Vendor

pytestmark = pytest.mark.slow

A_CALL = 0.000201
"""The most that one is billed: a token or less in, and twenty out."""
IN_FLIGHT = 4
"""Two models, with two calls each."""
COMMANDS = [
    ("compare",),
    ("compare",),
    ("compare", "--batch"),
    ("compare", "--no-wait"),
    ("compare", "--no-wait"),
    ("compare", "--only-failing"),
    ("promote", "old"),
    ("promote", "old", "--batch"),
    ("noise", "--samples", "2"),
    ("prune", "--keep", "0", "--yes"),
]
KILLS = ["*/replies/*", "*/batches/*.json", "*/batches/*.json", "*/run.json"]


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_paid_for_twice_and_no_cap_is_passed(tmp_path, seed):
    rng, ever_stored, lost = random.Random(seed), set(), 0
    entry = {"price": PRICES, "concurrency": 2, "params": {"max_tokens": 40} if seed % 2 else {}}

    def run(command, cases, cap=None, fault=()):
        """Gives the outcome, and what it was billed."""
        config = {"max_cost_usd": cap, "promote": {"samples": 3}}
        live_project(tmp_path, vendor, cases, old=entry, new=entry, **config)
        before, outcome = vendor.bill, forked(tmp_path, *command, fault=fault)
        ever_stored.update(tmp_path.glob("data/store/replies/*/*.json"))
        return outcome, vendor.bill - before

    def pending():
        return list(tmp_path.glob("data/store/batches/*/*.json"))

    with Vendor(lambda call: "no" if (call.model, call.message) == ("new", "q1") else "yes") as vendor:
        for step in range(12):
            command, cap = rng.choice(COMMANDS), rng.choice([None, rng.uniform(2, 8) * A_CALL])
            fault = (kill_before, rng.choice(KILLS), rng.randrange(3)) if rng.random() < 0.4 else ()
            vendor.is_busy = "--batch" not in command and rng.random() < 0.5
            batched = len(vendor.batched), len(vendor.calls)

            outcome, billed = run(command, 4 + 2 * step, cap, fault)

            live = len(vendor.calls) - batched[1] - (len(vendor.batched) - batched[0])
            assert cap is None or billed <= cap + A_CALL * bool(live), (step, command)
            assert "Unexpected" not in outcome.text, outcome.text
            lost += min(live, IN_FLIGHT) * (outcome.code == KILLED)

        vendor.is_busy = False
        for command in (("compare",), ("promote", "old"), ("noise", "--samples", "2")):
            assert run(command, 30)[0].code in (0, 1)

    assert not pending()
    assert 0 <= len(vendor.calls) - len(ever_stored) <= lost
