"""A synthetic tool route whose models can be told to change their call, with a referee on the same server."""

import json

from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project

FIND = {
    "name": "find",
    "description": "Finds a shop.",
    "parameters": {
        "type": "object",
        "properties": {"city": {"type": "string"}, "speed": {"enum": ["urgent", "high"]}},
    },
}
LOGGED = {"city": "Oslo"}
TOOL_CHECKS = [{"type": "tool-set"}, {"type": "tool-args"}]
CITIES = {"same": "Oslo, Norway", "better": "Oslo (NO)", "worse": "Bergen", "neither": "Paris"}
"""The city to name, for the referee to rule so."""


class Shop:
    def __init__(
        self, root, server, *, cases=10, checks=(), logged=LOGGED, result=None, referee=True, **config
    ):
        self.root, self.server, self.logged = root, server, logged
        self.old, self.new = {}, {}
        """By case number: other arguments, or a whole reply."""
        call = {"name": "find", "args": logged} | ({} if result is None else {"result": result})
        listed = [{"id": f"c{n}", "input": f"q{n}", "expect": {"tools": [call]}} for n in range(cases)]
        route = {"system": "Help shoppers.", "tools": [FIND], "checks": [*TOOL_CHECKS, *checks]}
        judged = {"judges": {"ref": server.entry("chat", "ref", max_retries=0)}, "referee": "ref"}
        live_project(root, server, listed, routes={"default": route}, **(judged if referee else {}), **config)
        self.result = result
        server.answer = self.answer

    def answer(self, call):
        if call.model != "ref":
            return self.model(call)
        return json.dumps({"result": self.result}) if "call" in blocks(call) else self.referee(call)

    def change(self, side, **rulings):
        """`change("new", same=[0, 1])` has those cases answered so that they are ruled `same`."""
        for ruling, numbers in rulings.items():
            getattr(self, side).update({number: {"city": CITIES[ruling]} for number in numbers})

    def model(self, call):
        own = getattr(self, call.model).get(int(call.message[1:]), self.logged)
        return (
            f"Found {call.results[0]}"
            if call.results
            else own
            if isinstance(own, Say)
            else Say(calls=[("find", own)])
        )

    def referee(self, call):
        shown = [json.loads(blocks(call)[f"reply_{letter}"])["tool_calls"] for letter in "AB"]
        cities = [calls[0]["args"]["city"] if calls else CITIES["worse"] for calls in shown]
        wrong = {CITIES["worse"], CITIES["neither"]}
        wrong |= {"Oslo"} if {CITIES["better"], CITIES["neither"]} & set(cities) else set()
        fine = "".join(letter for letter, city in zip("AB", cities, strict=True) if city not in wrong)
        return json.dumps(
            {"reason": "By the map.", "acceptable": {"AB": "both", "": "neither"}.get(fine, fine)}
        )

    @property
    def asked(self):
        return [call for call in self.server.calls if "reply_A" in blocks(call)]


def rulings_of(diff):
    return {case: (change["ruling"], change["by"]) for case, change in diff["rulings"].items()}
