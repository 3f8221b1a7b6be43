"""How gains are set against losses. The configuration decides that, and never the presence of a ruling."""

import json
import random

import pytest

from regress_pipeline_tests.checks.desk import ruling
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.projects import write_config, write_lines

CHECKS = [{"type": "tool-set"}, {"type": "tool-args"}]
ORDER = ["fail", "inconclusive", "pass"]


@pytest.fixture
def gate(tmp_path, server, regress):
    """Recorded replies. A call is right if its `n` is the case's number, and production's all are."""

    def referee(call):
        seen = blocks(call)
        calls = {x: json.loads(seen[f"reply_{x}"])["tool_calls"] for x in "AB"}
        return ruling("".join(x for x in "AB" if [c["args"]["n"] for c in calls[x]] == [int(seen["input"])]))

    def run(size, broke, fixed, *, tool=lambda n: "track", route=lambda n: "default", refereed=True, **more):
        def calls(n, is_right):
            if not is_right and n in more.get("extra", ()):
                return [{"name": name, "args": {"n": n}} for name in (tool(n), "other")]
            return [{"name": tool(n), "args": {"n": n if is_right else -7 - n}}]

        judged = {"judges": {"ref": server.entry("chat", "ref")}, "referee": "ref"} if refereed else {}
        write_config(tmp_path, routes={route(n): {"checks": CHECKS} for n in range(size)}, **judged)
        cases = [
            {"id": f"c{n}", "input": str(n), "route": route(n), "expect": {"tools": calls(n, True)}}
            | more.get("fields", lambda n: {})(n)
            for n in range(size)
        ]
        write_lines(tmp_path / "cases.jsonl", cases)
        for name, wrong in (("old", fixed), ("new", broke)):
            lines = (
                {"id": f"c{n}", "output": "", "tool_calls": calls(n, n not in wrong)} for n in range(size)
            )
            write_lines(tmp_path / f"{name}.jsonl", lines)
        return regress("compare", "--json").diff

    server.answer = referee
    return run


@pytest.mark.parametrize(
    ("broke", "fixed", "verdict"),
    [(2, 0, "pass"), (3, 0, "fail"), (11, 8, "pass"), (15, 8, "inconclusive"), (19, 8, "fail")],
)
def test_a_net_loss_that_could_be_churn_is_inconclusive(gate, broke, fixed, verdict):
    diff = gate(100, range(broke), range(50, 50 + fixed))

    assert diff["verdict"] == verdict
    assert (
        "broke 15 and fixed 8 of 100" in diff["reasons"][0] and "About 210 more cases" in diff["reasons"][0]
    ) == (verdict == "inconclusive")


def test_with_no_referee_each_row_is_held_to_max_drop(gate):
    assert gate(100, range(11), range(50, 58), refereed=False)["verdict"] == "fail"


def test_gains_do_not_offset_one_tool_that_got_worse(gate):
    diff = gate(100, range(12), range(50, 65), tool=lambda n: "refund" if n < 12 else "track")
    scattered = gate(100, range(12), range(50, 65), tool=lambda n: "refund" if n % 8 == 0 else "track")

    assert (diff["verdict"], scattered["verdict"]) == ("fail", "pass")
    assert "where production called refund, the candidate broke 12 and fixed 0 of 12" in diff["reasons"][0]


def test_turns_of_one_conversation_count_once(gate):
    def run(fields):
        return gate(
            100, range(8), range(50, 58), tool=lambda n: "refund" if n < 8 else "track", fields=fields
        )

    assert run(lambda n: {"conversation": f"talk{n}"})["verdict"] == "fail"
    assert run(lambda n: {"conversation": f"talk{n // 4}"})["verdict"] == "pass"


def test_small_routes_are_also_tested_together(gate):
    broke, fixed = ([n for n in range(100) if n % 10 in own] for own in ((0, 1, 2), (3,)))

    diff = gate(100, broke, fixed, route=lambda n: f"r{n // 10}")

    assert diff["verdict"] == "fail"
    assert "On the small routes together, the candidate broke 30 and fixed 10" in " ".join(diff["reasons"])


def test_a_better_ruling_counts_only_within_its_row_where_there_is_no_referee(gate, regress):
    assert gate(100, range(8), [], refereed=False, extra=range(4))["verdict"] == "fail"

    regress("review", *(f"c{n}" for n in range(4, 8)), "--as", "better")

    done = regress("gate", "--json")
    assert (done.code, done.rate("tool-set")["fixed"], done.rate("tool-args")["fixed"]) == (1, 0, 4)


@pytest.mark.parametrize("refereed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_a_worse_ruling_never_improves_a_verdict(gate, regress, seed, refereed):
    dice = random.Random(seed)
    broke, fixed = (dice.sample(range(100), dice.randint(3, 12)) for _ in range(2))
    gate(100, broke, fixed, refereed=refereed, extra=range(0, 100, 2))
    for given in ("better", "same")[:seed]:
        regress("review", f"c{dice.choice(broke)}", "--as", given)
    verdicts = [regress("gate", "--json").diff["verdict"]]

    for n in broke[:4]:
        regress("review", f"c{n}", "--as", "worse")
        verdicts.append(regress("gate", "--json").diff["verdict"])

    assert verdicts == sorted(verdicts, key=ORDER.index, reverse=True)
