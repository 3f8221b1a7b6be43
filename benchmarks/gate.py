"""How often the gate fails a candidate, on synthetic models whose true pass rates are known.

    python -m benchmarks.gate [RUNS]

It drives the code that ships: `rules_for` applies the default policy, and `decide` asks for samples.
"""

import random
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import decide
from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.gate.rules import rules_for
from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.model.reply import Side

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
        self.drawn: set[tuple[str, int]] = set()
        self.cases = cases
        self.on_record = dict.fromkeys(cases, record) if record else {}

    def draw(self, case: str, sample: int) -> None:
        """A case that is looked at again gets the rest of its record, and the record never grows."""
        if (case, sample) not in self.drawn:
            self.drawn.add((case, sample))
            if not self.on_record or sample == 0:
                self._answer(case, "baseline", sample)
            elif sample == 1:
                for number in range(1, self.on_record[case]):
                    self._answer(case, "baseline", number)
            self._answer(case, "candidate", sample)

    def _answer(self, case: str, side: Side, sample: int) -> None:
        first, chances = ROUTES.index(case[0]) * CHECKS, self._before if side == "baseline" else self._after
        for row, passed in zip(self.rows[first : first + CHECKS], self._reply(chances[case]), strict=True):
            row.cases[case].of(side)[sample] = passed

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


def shipped(world: World) -> tuple[bool, float]:
    """Whether the gate fails, and the calls a case that it took."""
    for case in world.cases:
        world.draw(case, 0)
    while True:
        claims = rules_for(CONFIG, [], world.rows, ()).claims
        decision = decide(claims, (), lambda case, sample: (case, sample) in world.drawn, world.on_record)
        if not decision.pending:
            calls = len(world.drawn) * (1 if world.on_record else 2)
            return set(decision.findings.values()) != {"cleared"}, calls / len(world.cases)
        for case, samples in decision.wanted.items():
            for sample in sorted(samples):
                world.draw(case, sample)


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


def table_row(scenario: Scenario, runs: int) -> str:
    totals = [0.0] * (len(PLAIN_RULES) + 2)
    for seed in range(runs):
        world = World(scenario, seed)
        failed, calls = shipped(world)
        for case, sample in product(world.cases, range(3)):
            world.draw(case, sample)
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
