"""How often the gate fails a candidate, on synthetic models whose true pass rates are known.

    python -m benchmarks.gate [RUNS]

It drives the code that ships: `rules_for` applies the default policy, and `decide` asks for samples.

Of the pairs of a case and a check, 3% always fail. Another 11% are flaky, and pass with a probability drawn
uniformly from 0.2 to 0.95. A "broken" case is one that always passed before. In the harsh scenarios a case's
checks fail together, 22% of cases are flaky, and the rest fail once in a hundred samples.

Of the simpler rules, "2 points" is a plain `max_drop` of 0.02, and the sign test is at 0.05 with Bonferroni's
correction. Against a baseline of record, each run draws a new record, so the figures are averages over
records. A record holds more samples of the cases that were critical when it was promoted. Of one that is made
critical later it may hold too few to clear a doubt, and those rows count `inconclusive` too.

Against the log, contracts and a referee know what is right. With neither, a reply passes only if it does what
the log did, even where that was a slip.
"""

import random
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from operator import eq, itemgetter

from regress_pipeline.config.policy import GateConfig
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import CRITICAL_ON_RECORD, decide
from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.gate.rules import rules_for
from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.sample import Draw

ROUTES, CHECKS = "abc", 4
RECORDS = (6, 3)
MAX_DROP = Fraction(2, 100)
CONFIG = Config.model_validate(
    {"datasets": {"v": {"file": "-"}}, "baseline": "m", "models": {"m": {"provider": "openai"}}}
)


@dataclass(frozen=True)
class Scenario:
    """Changes are to one check of one route. Those to single cases hit cases that always passed."""

    name: str
    cases: int = 100
    flaky: float = 0.11
    broken: int = 0
    fixed: int = 0
    halved: int = 0
    scale: float = 1
    critical: int = 0
    promoted_as_critical: bool = True
    """Otherwise the record has no more samples of the critical cases than of the others."""
    harsh: bool = False
    """A case's checks fail together, twice as many are flaky, and the rest slip once in a hundred."""


class World:
    def __init__(self, scenario: Scenario, seed: int, record: int = 0) -> None:
        self._dice, self._harsh = random.Random(f"{scenario.name}/{seed}"), scenario.harsh
        cases = [f"{route}{n}" for route in ROUTES for n in range(scenario.cases)]
        self._before = {case: self._chances(scenario) for case in cases}
        self._after = {case: list(chances) for case, chances in self._before.items()}
        self._change(scenario, cases[: scenario.cases])
        self.rows = [
            Row(route, str(check), False, {case: Pair() for case in cases if case[0] == route})
            for route, check in product(ROUTES, range(CHECKS))
        ]
        self.drawn: set[Draw] = set()
        self.cases = cases
        self.on_record = dict.fromkeys(cases, record) if record else {}
        self.critical = [] if not scenario.critical else self._critical(scenario, cases)
        if record and scenario.promoted_as_critical:
            self.on_record |= dict.fromkeys(self.critical, CRITICAL_ON_RECORD)

    def _critical(self, scenario: Scenario, cases: list[str]) -> list[str]:
        """Those that changed, and others of any kind."""
        changed = [case for case in cases if self._before[case] != self._after[case]]
        others = [case for case in cases[:: len(cases) // scenario.critical] if case not in changed]
        return [*changed, *others][: scenario.critical]

    def draw(self, draws: Iterable[Draw]) -> None:
        for draw in sorted(set(draws) - self.drawn, key=itemgetter(0, 2, 1)):
            self.drawn.add(draw)
            self._answer(*draw)

    def _answer(self, case: str, side: Side, sample: int) -> None:
        first = ROUTES.index(case[0]) * CHECKS
        for row, passed in zip(self.rows[first : first + CHECKS], self._outcomes(case, side), strict=True):
            row.cases[case].of(side)[sample] = passed

    def _outcomes(self, case: str, side: Side) -> list[bool]:
        return self._reply((self._before if side == "baseline" else self._after)[case])

    def _reply(self, chances: list[float]) -> list[bool]:
        luck = self._dice.random()
        return [(luck if self._harsh else self._dice.random()) < chance for chance in chances]

    def _chances(self, scenario: Scenario) -> list[float]:
        def one(flaky: float, steady: float) -> float:
            kind = self._dice.random()
            return 0 if kind < 0.03 else self._dice.uniform(0.2, 0.95) if kind < 0.03 + flaky else steady

        if scenario.harsh:
            return [one(2 * scenario.flaky, 0.99)] * CHECKS
        return [one(scenario.flaky, 1) for _ in range(CHECKS)]

    def _change(self, scenario: Scenario, route: list[str]) -> None:
        steady = iter([case for case in route if self._before[case][0] >= 0.99])
        for count, side, chance in [
            (scenario.broken, self._after, 0),
            (scenario.fixed, self._before, 0),
            (scenario.halved, self._after, 0.5),
        ]:
            for _ in range(count):
                side[next(steady)][0] = chance
        for case in route:
            self._after[case][0] *= scenario.scale


class LoggedWorld(World):
    """The baseline is one logged sample. Checks that only `compare` pass what it did, right or wrong."""

    def __init__(self, scenario: Scenario, seed: int, *, compares: bool) -> None:
        super().__init__(replace(scenario, promoted_as_critical=False), seed, record=1)
        self._logged = {case: self._reply(self._before[case]) for case in self.cases}
        self._compares = compares
        for row in self.rows:
            row.compares = compares

    def _outcomes(self, case: str, side: Side) -> list[bool]:
        logged = self._logged[case]
        own = logged if side == "baseline" else self._reply(self._after[case])
        return list(map(eq, own, logged)) if self._compares else own


def shipped(world: World) -> tuple[bool, float]:
    """Whether the gate fails or is inconclusive, and the calls a case that it took."""
    world.draw(product(world.cases, SIDES, [0]))
    config = CONFIG.model_copy(update={"gate": GateConfig(critical=world.critical)})
    cases = [Case(id=case, route=case[0], input="") for case in world.critical]
    while True:
        claims = rules_for(config, cases, world.rows, ()).claims
        decision = decide(claims, (), world.drawn.__contains__, world.on_record)
        if not decision.pending:
            calls = sum(side == "candidate" or not world.on_record for _, side, _ in world.drawn)
            is_red = bool(decision.unsettled) or set(decision.findings.values()) != {"cleared"}
            return is_red, calls / len(world.cases)
        world.draw(decision.wanted)


def _losses(row: Row, samples: int) -> list[int]:
    return [
        sum(p.baseline[n] is True for n in range(samples))
        - sum(p.candidate[n] is True for n in range(samples))
        for p in row.cases.values()
    ]


def threshold(samples: int) -> Callable[[World], bool]:
    return lambda world: any(
        sum(_losses(row, samples)) > MAX_DROP * samples * len(row.cases) for row in world.rows
    )


def pooled_ratio(world: World) -> bool:
    before, after = (
        sum(
            all(row.cases[case].of(side)[0] for row in world.rows if case in row.cases)
            for case in world.cases
        )
        for side in ("baseline", "candidate")
    )
    return after < 0.95 * before


def bonferroni_sign_test(world: World) -> bool:
    losses = [_losses(row, 3) for row in world.rows]
    return any(
        sign_test(sum(x > 0 for x in row), sum(x < 0 for x in row)) < 0.05 / len(losses) for row in losses
    )


PLAIN_RULES = {
    "2 points, 1 sample": threshold(1),
    "2 points, 3 samples": threshold(3),
    "Pooled ratio 0.95": pooled_ratio,
    "Sign test, 3 samples": bonferroni_sign_test,
}
SCENARIOS = [
    Scenario("The same model, 3% flaky", flaky=0.03),
    Scenario("The same model"),
    Scenario("The same model, small routes", cases=20),
    Scenario("1 case broken", broken=1),
    Scenario("4 broken, 4 fixed", broken=4, fixed=4),
    Scenario("2 broken: exactly max_drop", broken=2),
    Scenario("3 broken", broken=3),
    Scenario("5 broken", broken=5),
    Scenario("20 cases at 50%", halved=20),
    Scenario("Every case at 90%", scale=0.9),
    Scenario("1 broken, small routes", cases=20, broken=1),
]
SCENARIOS += [replace(SCENARIOS[n], name=f"Harsh: {SCENARIOS[n].name}", harsh=True) for n in (1, 2, 6, 7, 9)]
SCENARIOS += [
    Scenario("The same model, 1 critical case", critical=1),
    Scenario("The same model, 20 critical cases", critical=20),
    Scenario("Harsh: The same model, 20 critical cases", critical=20, harsh=True),
    Scenario("1 critical case at 50%", critical=1, halved=1),
    Scenario("1 of 20 critical cases at 50%", critical=20, halved=1),
    Scenario("The same model, 1 made critical after promotion", critical=1, promoted_as_critical=False),
    Scenario("The same model, 20 made critical after promotion", critical=20, promoted_as_critical=False),
    Scenario("1 at 50%, made critical after promotion", critical=1, halved=1, promoted_as_critical=False),
]
AGAINST_THE_LOG = [SCENARIOS[n] for n in (1, 2, 6, 7, 8, 9, 10, 11, 12, 14)]


def table_row(scenario: Scenario, runs: int) -> str:
    totals = [0.0] * (len(PLAIN_RULES) + 2)
    for seed in range(runs):
        world = World(scenario, seed)
        failed, calls = shipped(world)
        world.draw(product(world.cases, SIDES, range(3)))
        for column, value in enumerate([*(rule(world) for rule in PLAIN_RULES.values()), failed, calls]):
            totals[column] += value / runs
    return " | ".join(
        ["", scenario.name, *(f"{share:.1%}" for share in totals[:-1]), f"{totals[-1]:.2f}", ""]
    ).strip()


def record_row(scenario: Scenario, runs: int) -> str:
    cells = [scenario.name]
    for samples in RECORDS:
        failed, calls = zip(*(shipped(World(scenario, seed, samples)) for seed in range(runs)), strict=True)
        cells += [f"{sum(failed) / runs:.1%}", f"{sum(calls) / runs:.2f}"]
    return f"| {' | '.join(cells)} |"


def logged_row(scenario: Scenario, runs: int) -> str:
    cells = [scenario.name]
    for compares in (False, True):
        worlds = (LoggedWorld(scenario, seed, compares=compares) for seed in range(runs))
        failed, calls = zip(*map(shipped, worlds), strict=True)
        cells += [f"{sum(failed) / runs:.1%}", f"{sum(calls) / runs:.2f}"]
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print(f"| Candidate | {' | '.join(PLAIN_RULES)} | `auto` | Its calls a case |\n|{'---|' * 7}")
    with ProcessPoolExecutor() as pool:
        for line in pool.map(table_row, SCENARIOS, [runs] * len(SCENARIOS)):
            print(line, flush=True)
        columns = " | ".join(f"A record of {samples} | Its calls a case" for samples in RECORDS)
        print(f"\n| Candidate | {columns} |\n|{'---|' * 5}")
        for line in pool.map(record_row, SCENARIOS, [runs] * len(SCENARIOS)):
            print(line, flush=True)
        columns = (
            "Checks that know what is right | Its calls a case | Equality with the log | Its calls a case"
        )
        print(f"\n| Candidate | {columns} |\n|{'---|' * 5}")
        for line in pool.map(logged_row, AGAINST_THE_LOG, [runs // 5 or 1] * len(AGAINST_THE_LOG)):
            print(line, flush=True)
