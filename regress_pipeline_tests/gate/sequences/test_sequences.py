"""Seeded sequences of edits, outages and commands on a small project, beside a model of the truth.

REGRESS_SEQUENCES=100 runs the first hundred seeds, and REGRESS_SEQUENCES=41:42 only seed 41.
"""

import json
import os
import random
import shutil
import sys

import pytest
import yaml

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.errors import RegressError
from regress_pipeline.eventloop import run_sync
from regress_pipeline.workflows.drift import measure_drift
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.gate.sequences.truth import BREAKS, ROUTES, Case, Truth, breaks
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import write_lines

SEEDS = range(*map(int, os.environ.get("REGRESS_SEQUENCES", "2").split(":")))
STEPS = 24

FIND = {"name": "find", "description": "Finds a shop.", "parameters": {"type": "object"}}
OPTIONAL_CHECKS = {
    "text": [{"type": "not-contains", "value": "sorry"}, {"type": "equals"}],
    "loop": [{"type": "tool-set"}, {"type": "tool-args"}, {"type": "equals"}],
}
AGENT = """from rules import VERSION
def run(message, system):
    route, _, place = message.split("-")
    if any(int(place) in {breaks}.get(s.split()[-1].rpartition("-")[2], ()) for s in (VERSION, system)):
        return "no " + message
    calls = [dict(name="find", args=dict(city="Oslo"), result="shop")] * (route == "loop")
    return dict(output="yes " + message, tool_calls=calls)
"""
PARSER = "def clean(text): return None if int(text[-1:] or 9) in {breaks} else text  # {name}\n"


class Sequence:
    def __init__(self, seed, root, server, regress, monkeypatch):
        self.random, self.root, self.server = random.Random(seed), root, server
        self.regress, self.monkeypatch = regress, monkeypatch
        self.truth, self.log = Truth([]), []
        self.truth.parser = self.pick("", "", "", "parser-fine")
        self.has_referee, self.line_end = self.pick(True, True, False), "\n"
        self.truth.old_model = self.pick("m-old", "m-old", *["m-reworded-old"] * self.has_referee)
        self.checks = {route: [c for c in OPTIONAL_CHECKS[route] if self.pick(0, 1)] for route in ROUTES}
        self.datasets, self.trouble = {}, ("", "", "all")
        self.was_troubled = self.refresh_drifted = False
        server.answer = self.answer
        (root / "agent.py").write_text(AGENT.format(breaks=BREAKS))
        self.add_version(extends=False)

    def play(self):
        edits = [self.edit_candidate] * 6 + [self.mend, self.mend, self.switch_candidate, self.edit_route]
        edits += [self.edit_parser, self.toggle_check, self.add_version, self.delete, self.flip_line_ends]
        commands = [self.compare] * 2 + [self.promote] * 5 + [self.gate, self.gate, self.refresh, self.drift]
        commands += [self.only_failing, self.accept, self.review, self.review, self.prune, self.slip]
        self.write()
        step = self.pick(self.compare, lambda: self.promote("old"))
        for _ in range(STEPS):
            step()
            if step in edits:
                self.write()
                self.log.append(f"{step.__name__}: {self.truth.app()}")
                step = self.pick(*self.pick(edits, edits, [self.compare], [self.compare], commands))
            else:
                step = self.pick(*self.pick(edits, commands))

    def pick(self, *choices):
        return self.random.choice(choices)

    def require(self, holds, what):
        story = [what, *self.log, f"baseline: {self.truth.baseline}", f"{self.has_referee=} {self.checks}"]
        assert holds, "\n".join(story)

    # The models

    def answer(self, call):
        kind, who, reach = self.trouble
        if call.model == "referee":
            return Fail(500) if kind == "referee down" else self.rule(call)
        route, _, place = call.message.split("-")
        kind = kind if who in (call.model, "both") and breaks(int(place), reach) else ""
        if kind == "down":
            return Fail(500)
        if kind in ("empty", "cut short"):
            return Say() if kind == "empty" else Say("ye", finish="length")
        model = self.truth.baseline.model if kind == "gateway" else call.model
        if model != call.model:
            self.truth.stand_ins.add((call.model, model))
        system = call.body["messages"][0]["content"].split()[-1]
        wrong = kind == "drift" or breaks(int(place), model, system, call.headers.get("x-deployment", ""))
        if route == "loop" and not call.results and not (wrong and "mute" in model):
            city = "Bergen" if wrong else "Oslo, Norway" if "reworded" in model else "Oslo"
            return Say(calls=[("find", {"city": city})], model=model)
        return Say(f"{'no' if wrong else 'yes'} {call.message}", model=model)

    def rule(self, call):
        shown = {letter: blocks(call)[f"reply_{letter}"] for letter in "AB"}
        fine = "".join(
            letter for letter, text in shown.items() if "Bergen" not in text and '"no ' not in text
        )
        return json.dumps({"reason": "So.", "acceptable": {"AB": "both", "": "neither"}.get(fine, fine)})

    def some_trouble(self):
        if self.random.random() < 0.7:
            return None
        old, new = self.truth.baseline.model, self.truth.app().model
        kind = self.pick("down", "empty", "cut short", "referee down", "gateway" if old else "down")
        return kind, new if kind == "gateway" else self.pick(old, old, new, "both"), self.pick(*BREAKS)

    # Edits

    def write(self):
        truth, root = self.truth, self.root
        entry = lambda model, **more: self.server.entry("chat", model, max_retries=0, **more)  # noqa: E731
        own = {route: {"system_file": "own.txt"} for route in ROUTES if truth.own_system}
        routes = {
            route: {"system": truth.route_system, "checks": [{"type": "contains", "value": "yes"}, *checks]}
            for route, checks in self.checks.items()
        }
        routes["loop"]["tools"] = [FIND]
        routes["text"] |= {"parser": "parsing:clean"} if truth.parser else {}
        models = {
            "old": entry(truth.old_model),
            "new": entry(truth.model, headers={"x-deployment": "${DEPLOY}"}, routes=own),
            "agent": {"provider": "python", "function": "agent:run", "reuse": True},
        }
        config = {"datasets": self.datasets, "dataset": [*self.datasets][-1], "routes": routes}
        config |= {"baseline": "old", "candidate": truth.candidate, "models": models}
        config |= {"judges": {"referee": entry("referee")}, "referee": "referee"} if self.has_referee else {}
        (root / "regress.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        (root / "own.txt").write_bytes(f"Be kind.{self.line_end}{truth.own_system}".encode())
        (root / "rules.py").write_text(f"VERSION = {truth.module!r}\n")
        broken = [place for place in BREAKS["all"] if breaks(place, truth.parser)]
        (root / "parsing.py").write_text(PARSER.format(breaks=broken, name=truth.parser))
        self.monkeypatch.setenv("DEPLOY", truth.deploy)

    def setting(self, stem):
        return f"{stem}-{self.pick('fine', 'good', 'two', 'two', 'all')}"

    def edit_candidate(self):
        truth = self.truth
        if truth.candidate == "old":
            truth.candidate = "new"
        keys = ["module"] if truth.candidate == "agent" else ["model", "model", "own_system", "deploy"]
        key = self.pick(*keys)
        stems = ["m", "m-mute", *["m-reworded"] * self.has_referee] if key == "model" else [key]
        setattr(truth, key, self.setting(self.pick(*stems)))

    def mend(self):
        for key in ("model", "route_system", "own_system", "deploy", "module", "parser"):
            if breaks(0, value := getattr(self.truth, key)):
                setattr(self.truth, key, value.rpartition("-")[0] + "-fine")

    def switch_candidate(self):
        self.truth.candidate = self.pick(*sorted({"old", "new", "agent"} - {self.truth.candidate}))

    def edit_route(self):
        self.truth.route_system = self.setting("route")

    def edit_parser(self):
        if not self.truth.parser:
            return self.edit_candidate()
        self.truth.parser = self.setting("parser")

    def flip_line_ends(self):
        self.line_end = "\r\n" if self.line_end == "\n" else "\n"

    def toggle_check(self):
        check = self.pick(*OPTIONAL_CHECKS[route := self.pick(*ROUTES)])
        (self.checks[route].remove if check in self.checks[route] else self.checks[route].append)(check)

    def add_version(self, extends=None):
        extends, batch = self.pick(True, False) if extends is None else extends, len(self.datasets)
        cases = [Case(route, batch, place) for route in ROUTES for place in ([1] if extends else [0, 1, 2])]
        lines = []
        for case in cases:
            calls = [{"name": "find", "args": {"city": "Oslo"}, "result": "shop"}] * (case.route == "loop")
            # On the first two, no model words its answer as production did.
            output = f"yes{',' * (case.place < 2)} {case.id}"
            expect = {"output": output} | ({"tools": calls} if calls else {})
            lines.append({"id": case.id, "route": case.route, "input": case.id, "expect": expect})
        write_lines(self.root / f"cases{batch}.jsonl", lines)
        base = {"extends": [*self.datasets][-1]} if extends else {}
        self.datasets[f"set{batch}"] = {"file": f"cases{batch}.jsonl"} | base
        self.truth.cases = self.truth.cases * extends + cases

    def delete(self):
        for folder in self.pick(["store"], ["work"], ["store", "work"]):
            shutil.rmtree(self.root / "data" / folder, ignore_errors=True)

    # Commands

    def under(self, trouble, work):
        self.trouble = trouble or ("", "", "all")
        self.was_troubled |= bool(trouble)
        self.server.calls.clear()
        return work()

    def run(self, *arguments, trouble=None):
        done = self.under(trouble, lambda: self.regress(*arguments))
        said = done.diff["reasons"] if "--json" in arguments else " ".join(done.text.split())[:200]
        self.log.append(f"regress {' '.join(arguments)} {trouble or ''} -> {done.code} {said}")
        self.require("Unexpected" not in done.text, done.text)
        return done

    def verdict(self, *arguments, trouble=None):
        passed = self.run(*arguments, "--json", trouble=trouble).code == 0
        if self.truth.is_clearly_worse():
            self.log.append("That candidate was clearly worse.")
            self.require(not passed, "A clearly worse candidate passed.")
        return passed

    def compare(self, *flags):
        passed = self.verdict("compare", *flags, trouble=(trouble := self.some_trouble()))
        if self.truth.is_healthy() and not self.was_troubled:
            self.require(passed, "A healthy project did not pass.")
        if passed and not trouble and self.pick(True, False, False):
            self.flip_line_ends()
            self.write()
            again = self.verdict(self.pick("compare", "gate"))
            self.require(again and not self.server.calls, "An unchanged project did not pass for free.")

    def gate(self):
        self.verdict("gate")
        self.require(not self.server.calls, "The gate called a model.")

    def can_see_drift(self):
        truth = self.truth
        whole = truth.record and truth.record.model and truth.on_record >= set(truth.cases)
        spotless = not (truth.excused or truth.drifted or any(map(truth.baseline.gets_wrong, truth.cases)))
        return whole and spotless and not self.was_troubled

    def refresh(self):
        if not (self.can_see_drift() and self.truth.app() == self.truth.record):
            return self.compare("--refresh")
        self.truth.drifted.add(self.truth.record.request)
        self.require(
            not self.verdict("compare", "--refresh", trouble=("drift", "both", "two")), "Drift passed."
        )
        self.require(self.run("promote").code, "The replies of a failed refresh were promoted.")

    def drift(self):
        drifts = self.can_see_drift() and self.pick(True, False)
        trouble = ("drift", "both", "two") if drifts else self.some_trouble()
        self.refresh_drifted |= bool(drifts) or self.truth.baseline_today() != self.truth.baseline
        try:
            with Run(Inputs(self.root), drift=True) as started:
                found = self.under(trouble, lambda: run_sync(measure_drift(started))).verdict
        except RegressError as error:
            found = str(error)
        self.log.append(f"drift {trouble or ''} -> {found}")
        self.require(not (drifts and found == "pass"), "Drift passed.")
        if self.pick(True, False) and not self.run("promote", "--refreshed").code:
            self.truth.promote(self.truth.baseline_today(), drifted=self.refresh_drifted)

    def promote(self, *flags):
        truth, forced = self.truth, ("--force", "--reason", "So.")
        flags = flags or self.pick((), (), (), ("--saved",), forced)
        if self.run("promote", *flags, trouble=self.some_trouble()).code:
            return
        if flags == ("--saved",):
            return truth.promote(truth.record, drifted=truth.record_drifted)
        self.require(flags or not truth.is_clearly_worse(), "A clearly worse candidate was promoted.")
        app = truth.app("old" if flags == ("old",) else None)
        drifted = app.request in truth.drifted or (
            truth.record_drifted and app.request == truth.record.request
        )
        truth.promote(app, drifted=drifted)

    def only_failing(self):
        self.run("compare", "--only-failing", trouble=self.some_trouble())

    def some_case(self):
        return self.pick(*(case for case in self.truth.cases if case.place < 2))

    def accept(self):
        if not self.run("accept", (case := self.some_case()).id, "--reason", "So.").code:
            self.truth.excused.add(case)
            self.datasets = yaml.safe_load((self.root / "regress.yaml").read_text())["datasets"]

    def review(self):
        case, ruling = self.some_case(), self.pick("same", "better", "worse", "neither")
        if not self.run("review", case.id, "--as", ruling).code:
            self.truth.excused.add(case)
            self.truth.ruled_better |= {case} if ruling != "same" else set()

    def prune(self):
        self.run("prune", "--yes", "--keep", self.pick("0", "1"))

    def slip(self):
        with (self.root / "regress.yaml").open("a") as file:
            file.write(self.pick("gate: {max_drop: [\n", "gaet: {}\n"))
        self.require(self.run(self.pick("compare", "gate"), "--json").code == 2, "A slip was no error.")
        self.write()


@pytest.mark.parametrize("seed", SEEDS)
def test_no_sequence_passes_a_clearly_worse_candidate(seed, tmp_path, server, regress, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    sequence = Sequence(seed, tmp_path, server, regress, monkeypatch)
    sequence.play()
    print(*sequence.log, sep="\n")
