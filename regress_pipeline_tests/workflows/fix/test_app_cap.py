"""`regress fix` keeps `max_cost_usd` for a function or a service, which cannot be sent a token limit."""

import json
import random

import pytest

from regress_pipeline_tests.loopback import Loopback, Raw
from regress_pipeline_tests.projects import write_config, write_lines
from regress_pipeline_tests.workflows.fix.tickets import FENCED, RIGHT, ticket

APP = f"""
import asyncio, json, pathlib

HERE = pathlib.Path(__file__).parent

async def run(message, system, model):
    is_told = "no code fence" in system
    costs = json.loads((HERE / "costs.json").read_text())
    cost = costs.get(message, 0.001) if is_told else 0.001
    with (HERE / "bill").open("a") as bill:
        print(abs(cost), file=bill)
    await asyncio.sleep(0.02)
    if cost < 0:
        raise RuntimeError("after it was billed")
    is_right = model == "old" or is_told or int(message.split()[1]) % 4 == 0
    return {{"output": {RIGHT!r} if is_right else {FENCED!r}, "cost_usd": cost}}
"""
TICKETS = [ticket(n) for n in range(40)]
FUNCTION = {"provider": "python", "function": "app:run"}
PRICED = FUNCTION | {"price": {"input": 1, "output": 1}}


class App:
    def __init__(self, root, regress):
        self._root, self._regress = root, regress
        (root / "app.py").write_text(APP)
        write_lines(root / "cases.jsonl", [{"id": f"t{n}", "input": text} for n, text in enumerate(TICKETS)])
        self.costs({})

    def costs(self, by_ticket):
        """Under the repaired prompt. A negative one is billed, and then the function raises."""
        (self._root / "costs.json").write_text(json.dumps(by_ticket))

    def run(self, command, entry, cap=None, new=None):
        """Gives the outcome, and what the function was really billed."""
        routes = {"default": {"system": "Sort the ticket as JSON.", "checks": [{"type": "is-json"}]}}
        models = {"old": entry, "new": new or entry}
        write_config(self._root, models=models, routes=routes, max_cost_usd=cap)
        (bill := self._root / "bill").write_text("")
        return self._regress(command), sum(map(float, bill.read_text().split()))


@pytest.fixture
def app(tmp_path, regress):
    return App(tmp_path, regress)


def said(outcome):
    return " ".join(outcome.text.split())


@pytest.mark.parametrize(
    "entry",
    [FUNCTION, PRICED, FUNCTION | {"price": {"input": 0, "output": 0}}],
    ids=["no price", "a price", "free by its price, but it reports a cost"],
)
def test_both_models_are_asked_for_a_bound_before_anything_is_bought(app, entry):
    app.run("compare", entry)

    found, billed = app.run("fix", entry, cap=0.1)

    assert (found.code, billed) == (2, 0)
    assert all(f"{name} cannot be sent a token limit" in said(found) for name in ("old", "new"))
    assert "`max_call_usd`" in said(found) and "the dearest so far cost $0.0010" in said(found)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_no_run_passes_the_cap_and_together_they_finish(app, seed):
    rng, entry = random.Random(seed), FUNCTION | {"max_call_usd": 0.15}
    app.costs({text: rng.choice([0.001, 0.001, rng.uniform(0, 0.15), 0.15]) for text in TICKETS})
    app.run("compare", FUNCTION)
    codes = []
    while len(codes) < 30 and 0 not in codes:
        found, billed = app.run("fix", entry, cap=(cap := rng.uniform(0.15, 0.8)))
        assert 0 < billed <= cap
        codes.append(found.code)

    assert set(codes[:-1]) == {2} and codes[-1] == 0


def test_a_cap_below_one_call_does_not_say_to_run_again(app):
    app.run("compare", FUNCTION)

    found, billed = app.run("fix", FUNCTION | {"max_call_usd": 0.15}, cap=0.1)

    assert (found.code, billed) == (2, 0)
    assert "One call could cost $0.1500" in said(found) and "run again" not in said(found)


def test_a_call_that_fails_counts_at_its_bound(app):
    app.costs(dict.fromkeys(TICKETS, -0.15))
    app.run("compare", FUNCTION)

    found, billed = app.run("fix", FUNCTION | {"max_call_usd": 0.15}, cap=0.5)

    assert found.code == 2 and billed == pytest.approx(0.45)


@pytest.mark.slow
def test_a_call_over_its_bound_stops_the_repair_until_the_bound_is_raised(app):
    app.costs(dict.fromkeys(TICKETS, 0.15))
    entry = FUNCTION | {"max_call_usd": 0.01, "concurrency": 1}
    app.run("compare", entry)

    for expected in (0.15, 0):
        found, billed = app.run("fix", entry, cap=10)
        assert (found.code, billed) == (2, expected)
        assert "cost $0.1500, where it was to cost at most $0.0100" in said(found)

    assert app.run("fix", entry | {"max_call_usd": 0.15}, cap=10)[0].code == 0


class Service(Loopback):
    """It reports no tokens."""

    asked = 0

    def elsewhere(self, method, path, data):
        self.asked += 1
        return Raw(200, {"answer": RIGHT if b"no code fence" in data or "old" in path else FENCED})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "code", "asked"),
    [({"max_call_usd": 0.01}, 2, 10), ({"price": {"input": 0, "output": 0}}, 0, 72)],
    ids=["every call counts at the bound", "a free one needs none"],
)
def test_a_service_that_reports_no_cost(app, server, keys, code, asked):
    with Service() as service:
        entry = {"provider": "http", "body": ["{{input}}", "{{system}}"], "output": "answer", "version": 1}
        old, new = (entry | keys | {"url": f"{service.url}/{name}"} for name in ("old", "new"))
        assert app.run("compare", old, cap=100, new=new)[0].code == 1
        service.asked = 0

        found, _ = app.run("fix", old, cap=0.105, new=new)

    assert (found.code, service.asked) == (code, asked), found.text
