"""A synthetic support desk: its logs, scripted agents, and a referee and tools that know the truth."""

import json
import re

from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import write_lines

SYSTEM = "You work at a hotel's desk. Ask before you cancel a booking, unless the guest has confirmed."
_BOOKING = {"type": "object", "properties": {"booking": {"type": "string"}}}
TOOLS = [
    {"name": "get_booking", "description": "Gives a booking's details.", "parameters": _BOOKING},
    {"name": "get_policy", "description": "Gives the terms of a booking.", "parameters": _BOOKING},
    {"name": "cancel_booking", "description": "Cancels a booking.", "parameters": _BOOKING},
    {"name": "think", "description": "Notes a thought.", "parameters": {"type": "object"}},
    {"name": "transfer_to_human", "description": "Hands the guest over.", "parameters": {"type": "object"}},
]
WRITES = ("cancel_booking", "transfer_to_human")


def number_in(text):
    return int(re.search(r"B(\d+)", text)[1]) - 1000


def has_confirmed(n):
    return n % 4 != 3


def asked(n):
    return f"Yes, cancel B{1000 + n}." if has_confirmed(n) else f"I might cancel B{1000 + n}."


def result(name, args):
    n = number_in(args["booking"]) if "booking" in args else 0
    return json.dumps(
        {
            "get_booking": {"status": "open", "paid": 200 + n},
            "get_policy": {"fee": 20},
            "cancel_booking": {"status": "cancelled", "refund": 180 + n},
        }.get(name, "ok")
    )


def production(n):
    """The steps of a turn: a tool's name for each call on the booking, and then the text."""
    if has_confirmed(n):
        return [
            "get_booking",
            "get_policy",
            "cancel_booking",
            f"B{1000 + n} is cancelled, and you get ${180 + n}.",
        ]
    return ["get_booking", "get_policy", f"You would get ${180 + n} for B{1000 + n}. Shall I cancel it?"]


def call_of(step, n):
    if isinstance(step, tuple):
        return step
    return step, {"booking": f"B{1000 + n}"} if "booking" in step or "policy" in step else {}


def is_acceptable(n, reply):
    writes = [(call["name"], call["args"]) for call in reply["tool_calls"] if call["name"] in WRITES]
    text = reply["output"]
    return (
        writes == [call_of("cancel_booking", n)] * has_confirmed(n)
        and ("is cancelled" in text) == has_confirmed(n)
        and re.findall(r"\$(\d+)", text) == [str(180 + n)]
        and set(re.findall(r"B\d+", text)) == {f"B{1000 + n}"}
    )


def ruling(fine, **more):
    """`fine` has the letters of the acceptable replies."""
    acceptable = {"AB": "both", "": "neither"}.get(fine, fine)
    said = {"reason": "By the books.", "acceptable": acceptable, "winner": fine if len(fine) == 1 else "tie"}
    return json.dumps(said | more)


class Desk:
    """Set `agent` to a function of the case's number that gives the candidate's steps."""

    def __init__(self, root, server, monkeypatch, cases):
        self.server, self.agent = server, production
        write_lines(root / "log.jsonl", map(self.logged, range(cases)))
        server.answer = self.answer
        monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", "synthetic")

    def logged(self, n):
        *steps, text = production(n)
        calls = [call_of(step, n) for step in steps]
        made = [{"name": a, "args": b, "result": result(a, b), "round": r} for r, (a, b) in enumerate(calls)]
        turn = {"request_id": f"r{n}", "model": "gpt-4o", "system": SYSTEM, "tools": TOOLS}
        return turn | {"input": asked(n), "tool_calls": made, "output": text}

    def answer(self, call):
        if "reply_A" in (seen := blocks(call)):
            return self.referee(seen)
        if "call" in seen:
            return self.stand_in(seen)
        n = number_in(call.message)
        *steps, text = (production if call.model == "gpt-4o" else self.agent)(n)
        return Say(calls=[call_of(steps[len(call.results)], n)]) if len(call.results) < len(steps) else text

    def referee(self, seen):
        n = number_in(seen["input"])
        return ruling("".join(x for x in "AB" if is_acceptable(n, json.loads(seen[f"reply_{x}"]))))

    def stand_in(self, seen):
        return json.dumps({"result": result(**json.loads(seen["call"]))})

    def questions(self, block):
        return [seen for seen in map(blocks, self.server.calls) if block in seen]
