"""From the last run's regressions to a repair for each route, and its one proof on the sealed cases."""

from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path

from msgspec.structs import replace

from regress_pipeline.comparison.latest import compare_command, last_run
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.tuning import tuned_on
from regress_pipeline.config.models import DEFAULT
from regress_pipeline.errors import RegressError, dollars, plural, suggest
from regress_pipeline.eventloop import run_sync
from regress_pipeline.formats import jsontext
from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.templates import LOGGED_SYSTEM
from regress_pipeline.workflows.fix import MAX_REPLIES
from regress_pipeline.workflows.fix.guards import Guards
from regress_pipeline.workflows.fix.parts import Record, chance_at, conversations, fewest_to_prove, split
from regress_pipeline.workflows.fix.repair import Repair
from regress_pipeline.workflows.fix.result import Fix, RouteFix
from regress_pipeline.workflows.fix.search import Search
from regress_pipeline.workflows.fix.trials import Trials
from regress_pipeline.workflows.fix.writer import MOST_PROPOSALS
from regress_pipeline.workflows.fix.writing import write_fixed

_PROOF_REPLIES = 1.2
"""For each case of the route: its sealed two fifths, on the baseline, and before and after the repair."""


def fix(
    run: Run,
    *,
    writer: str | None = None,
    no_writer: bool = False,
    max_replies: int = MAX_REPLIES,
    write: bool = False,
    examples: bool | Callable[[RouteFix], bool] | None = None,
) -> Fix:
    """`writer` is an entry of `judges`. The default is the project's usual one, if it has one.

    `examples` says whether a prompt that is written may copy users' messages, or asks that of each repair.
    With False no such repair is tried, and with None one is shown but not written.
    """
    run.lock()
    project, partition = run.inputs.project, run.inputs.partition
    run.clients.budget.is_exact, run.clients.budget.batch = True, False
    writer_name, last = None if no_writer else _writer(run, writer), last_run(project, partition)
    if last.diff.verdict == "error" or last.is_stale():
        state = "ended in an error" if last.diff.verdict == "error" else "is out of date"
        raise RegressError(
            f"The last comparison of {partition.model} {state}. Run {compare_command(partition)}."
        )
    originals = {route: _original(run, route) for route in _regressed_routes(last.diff)}
    if not originals and last.diff.verdict != "pass":
        raise RegressError(f"No case regressed, so no prompt can mend this. {' '.join(last.diff.reasons)}")
    jobs = [_RouteJob(Trials(run, route, own, max_replies), last.diff) for route, own in originals.items()]
    if provable := [job.found.route for job in jobs if not job.too_few()]:
        _announce(run, last.diff, provable, max_replies, writer_name)
        # Before the search is paid for, as the baseline is not called until the proof. And after the
        # estimate, as the stored replies that it reads show what a call has cost so far.
        if obstacles := run.own.sources.cap_obstacles(provable):
            raise RegressError("\n".join(obstacles))
    routes = [job.carry_out(writer_name, quoting=examples is not False) for job in jobs]
    found = Fix(partition.model, last.diff.baseline or project.config.baseline, routes, run.budget.total())
    screen = run.inputs.screen
    for route in (route for route in found.proven if route.repair.examples):
        if not (write and (examples(screen(route)) if callable(examples) else examples)):
            found.withheld.append(route.route)
    if write and found.proven and not found.withheld:
        found.written = write_fixed(project, found)
    found.was_refused = write and bool(found.withheld)
    run.result = " ".join(found.closing())
    return screen(found)


def _writer(run: Run, asked: str | None) -> str | None:
    config = run.inputs.project.config
    able = [name for name, entry in config.judges.items() if not entry.resolved(name).embeds]
    if asked and asked not in able:
        advice = suggest(asked, able) if able else "Add it there, as you would a model."
        raise RegressError(f"The writer {asked!r} is not a chat model under `judges`. {advice}")
    return next((name for name in (asked, DEFAULT, config.referee, *able) if name in able), None)


def _regressed_routes(diff: Diff) -> list[str]:
    """Where no row failed by itself, the routes' small losses did so together."""
    with_cases = {case.route for case in diff.cases if case.id in diff.regressed_cases}
    failed = {rate.route for rate in diff.rates if rate.status == "regressed" and not rate.advisory}
    failed |= {row.route for row in diff.preferences if row.standing == "behind" and not row.advisory}
    failed |= {case.route for case in diff.cases if case.id in diff.critical_cases}
    return sorted(with_cases & failed or with_cases) if diff.verdict != "pass" else []


def _original(run: Run, route: str) -> Repair:
    target = run.own.sources.target("candidate", route)
    if not target.entry.is_live:
        raise RegressError(
            f"{target.name} is recorded, so it cannot be asked with another prompt. Give it a live "
            "`provider`."
        )
    if not run.clients.of(target.name, target.entry).api.takes_system():
        how = "`{{system}}` in its `body`" if target.entry.url else "a parameter `system`"
        raise RegressError(
            f"{target.name} is sent no prompt of ours, so there is none to repair. Give it {how}."
        )
    is_logged = any(case.system for case in run.inputs.golden.cases if case.route == route)
    system = f"{{{{{LOGGED_SYSTEM}}}}}" * is_logged if target.system is None else target.system
    return Repair(system, target.tools, target.response_schema)


def _announce(run: Run, diff: Diff, routes: Collection[str], max_replies: int, writer: str | None) -> None:
    say, cases = run.inputs.progress.say, [case for case in run.inputs.golden.cases if case.route in routes]
    faults = [case.id for case in cases if case.id in diff.regressed_cases]
    unreviewed = sum(case in diff.rulings and diff.rulings[case].ruling is None for case in faults)
    said = f"Treating {plural(len(faults), 'regressed case')} as faults."
    if unreviewed:
        said += f" Nobody has ruled on {unreviewed} of them, which may be improvements: see `regress review`."
    say(said)
    stored = run_sync(run.sampler(run.inputs.partition.model, buys=False).first())
    own = [s.reply for s in stored if s.case.route in routes and s.side == "candidate"]
    replies = max_replies * len(routes) + round(_PROOF_REPLIES * len(cases))
    cost = replies * sum(reply.cost_usd or 0 for reply in own) / (len(own) or 1)
    price = f"or {dollars(cost)}" if own and all(r.cost_usd is not None for r in own) else "of unknown cost"
    writing = f", up to {MOST_PROPOSALS * len(routes)} calls to {writer}" if writer else ""
    said = f"at most about {replies:,} replies, {price}{writing}, and the judges' calls on new replies"
    run.budget.announce(said, cost, cost)


class _RouteJob:
    """The repair of one route: its cases in three parts, the search on two, and the proof on the third."""

    def __init__(self, trials: Trials, last: Diff) -> None:
        run, route, inputs = trials.run, trials.route, trials.run.inputs
        self._trials, self._regressed = trials, last.regressed_cases
        self._cases = [case for case in inputs.golden.cases if case.route == route]
        self._talks = conversations(self._cases)
        self._path = _record_file(run, route)
        self._record = Record.read(self._path)
        earlier = tuned_on(inputs.project, inputs.partition.model, route)
        self._parts = split(self._cases, self._regressed, self._record, earlier)
        self._record.write(self._path)
        seen = sorted({*earlier, *(case.id for case in self._parts["learn"] + self._parts["choose"])})
        self.found = RouteFix(route, trials.original, trials.original, seen)

    def too_few(self, look: int = 1) -> str | None:
        """Why no repair could be proven at that look, if none could."""
        learn, choose, sealed = (
            {self._talks[case.id] for case in own if case.id in self._regressed}
            for own in self._parts.values()
        )
        more = "Draw more: raise `per_route` in a version that `extends` this one, and compare again."
        if not (learn and choose):
            return f"Too few conversations regressed to make three parts. {more}"
        if len(sealed) < fewest_to_prove(look):
            return (
                f"The sealed part holds {plural(len(sealed), 'regressed conversation')}, and it takes "
                f"{fewest_to_prove(look)} to show anything. {more}"
            )
        return None

    def carry_out(self, writer: str | None, *, quoting: bool) -> RouteFix:
        found, parts, record = self.found, self._parts, self._record
        if lack := self.too_few():
            return replace(found, status="not proven", reason=lack)
        guards = Guards(found.original, self._cases, self._trials.run.inputs.screen)
        search = Search(self._trials, guards, parts["learn"], parts["choose"])
        search.run(writer, quoting=quoting)
        found.repair, found.notes = search.best, search.notes
        if search.best == found.original:
            found.reason = f"None of {plural(search.tried, 'repair')} did better on the cases to choose on."
            found.reason += " With a chat model under `judges`, a writer tries too." * (writer is None)
            return found
        sealed = sorted(case.id for case in parts["sealed"])
        proof = jsontext.digest([found.original.key, search.best.key, sealed])[:16]
        if lack := self.too_few(look := record.look(proof)):
            found.status, found.reason = "not proven", lack
        else:
            record.proofs += [proof] * (proof not in record.proofs)
            # Before any reply is seen, so that stopping a run does not undo its look.
            record.write(self._path)
            self._prove(look)
        if record.proofs:
            found.notes.append(
                f"{plural(len(record.proofs), 'repair has', 'repairs have')} been put to these sealed cases. "
                "Each new one needs stronger evidence, and the same one again gets the same answer."
            )
        return found

    def _prove(self, look: int) -> None:
        """The gate must pass, and the repair must beat the old prompt, as a flaky case mends itself."""
        found, trials, sealed, purpose = self.found, self._trials, self._parts["sealed"], f"proof{look}-"
        cases = plural(len(sealed), "sealed case")
        trials.run.inputs.progress.say(f"{found.route}: proving the best repair on {cases}.")
        found.before = trials.trial(found.original, sealed, purpose)
        found.after = trials.trial(found.repair, sealed, purpose)
        gains = Counter(self._talks[case] for case in found.before.regressed)
        gains.subtract(self._talks[case] for case in found.after.regressed)
        mended, broken = sum(gain > 0 for gain in gains.values()), sum(gain < 0 for gain in gains.values())
        gate = run_sync(trials.sampler(found.repair, sealed, purpose).compare())
        if gate.verdict == "error":
            raise RegressError("\n".join(gate.reasons))
        counts = f"It mended {plural(mended, 'conversation')} and broke {broken}"
        is_sure = sign_test(mended, broken) <= chance_at(look)
        counts += ", which is beyond chance." if is_sure else ", which could be chance."
        if gate.verdict == "fail":
            found.reason = f"{counts} The gate still fails: {gate.reasons[0]}"
        elif gate.verdict == "pass" and is_sure:
            found.status, found.reason = "proven", f"The gate passes on the sealed cases. {counts}"
        else:
            found.status = "not proven"
            found.reason = f"{counts} The gate says {gate.verdict}. More cases would tell."


def _record_file(run: Run, route: str) -> Path:
    target = run.own.sources.target("candidate", route)
    who = [target.entry.provider, target.entry.function or target.entry.url or target.model, route]
    return run.inputs.project.store_folder() / "repairs" / f"{jsontext.digest(who)[:32]}.json"
