"""How the gate rules on routes that have a referee, where two models each win some cases.

    python -m benchmarks.churn LEADERBOARD.json [DRAWS]

The first table takes every ordered pair of a leaderboard's models, with a referee that is never wrong. The
second takes a synthetic model against itself, with a referee that sometimes is. Both drive the code that
ships: `rules_for` applies the default policy, and `decide` asks for samples.

A leaderboard's models never vary, and each pair is run three times. The synthetic model words every sample
differently and is wrong on one in twelve, and its referee errs once in twenty.
"""

import json
import random
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import permutations
from pathlib import Path

from regress_pipeline.checks.judges.referee import Opinion, agreed
from regress_pipeline.config.schema import Config
from regress_pipeline.gate.decision import ALL_FRESH, decide
from regress_pipeline.gate.evidence import Pair, Row
from regress_pipeline.gate.rules import rules_for
from regress_pipeline.model.diff import WORDS
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.rulings import RULINGS, accepts_change, rejects_production
from regress_pipeline.model.sample import Draw

CASES = 100
BANDS = {2: "No more than 2 points worse", 5: "2 to 5", 10: "5 to 10", 100: "Over 10"}
CONFIG = Config.model_validate(
    {
        "datasets": {"v": {"file": "-"}},
        "baseline": "m",
        "models": {"m": {"provider": "openai"}},
        "judges": {"j": {"provider": "openai"}},
        "referee": "j",
    }
)
_STEADY = {
    (old, new): Pair(dict.fromkeys(range(ALL_FRESH.stop), old), dict.fromkeys(range(ALL_FRESH.stop), new))
    for old in (True, False)
    for new in (True, False)
}


def verdict(rows: list[Row], has: Callable[[Draw], bool], take: Callable[[Iterable[Draw]], None]) -> str:
    while (decision := decide(rules_for(CONFIG, [], rows, ()).claims, (), has, {})).pending:
        take(decision.wanted)
    if set(decision.findings.values()) != {"cleared"}:
        return "fail"
    return "inconclusive" if decision.doubts else "pass"


def leaderboard(path: Path, draws: int) -> dict[int, Counter[str]]:
    board, dice = json.loads(path.read_text()), random.Random(0)
    sizes = board["cases"]
    wrong = {model: {route: set(own[route]) for route in sizes} for model, own in board["wrong"].items()}
    found: dict[int, Counter[str]] = defaultdict(Counter)
    for old, new in permutations(wrong.values(), 2):
        worst = max(100 * (len(new[route]) - len(old[route])) / size for route, size in sizes.items())
        for _ in range(draws):
            drawn = {route: dice.sample(range(size), CASES) for route, size in sizes.items()}
            rows = [
                Row(r, "right", False, {f"{r}{n}": _STEADY[n not in old[r], n not in new[r]] for n in own})
                for r, own in drawn.items()
            ]
            found[next(b for b in BANDS if worst <= b)][verdict(rows, lambda _: True, lambda _: None)] += 1
    return found


def against_itself(seed: int, wrong: float = 1 / 12, errs: float = 1 / 20) -> tuple[str, float]:
    """The verdict, and the referee's calls for each case. An error is any of the three other rulings."""
    dice, calls = random.Random(seed), Counter[str]()
    row = Row("r", WORDS, False, {str(case): Pair() for case in range(CASES)}, compares=False, reads=True)

    def opinion(truth: str) -> Opinion:
        calls["referee"] += 1
        said = dice.choice([r for r in RULINGS.values() if r != truth]) if dice.random() < errs else truth
        return Opinion(said, "tie", "", Finding("other", ""))

    def take(draws: Iterable[Draw]) -> None:
        for case, number in sorted({(case, number) for case, _, number in draws}):
            if number not in (pair := row.cases[case]).candidate:
                heard = [opinion(truth := RULINGS[dice.random() >= wrong, dice.random() >= wrong])]
                ruling = agreed(
                    [*heard, opinion(truth)] if heard[0].ruling in ("worse", "better") else heard
                ).ruling
                pair.baseline[number] = not rejects_production(ruling)
                pair.candidate[number] = accepts_change(ruling)

    take((case, "candidate", 0) for case in row.cases)
    return verdict([row], lambda draw: draw[2] in row.cases[draw[0]].candidate, take), calls[
        "referee"
    ] / CASES


if __name__ == "__main__":
    print("| The worst route is truly | Runs | Fail | Inconclusive | Pass |\n|---|---|---|---|---|")
    for band, counts in sorted(
        leaderboard(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 3).items()
    ):
        shares = (f"{counts[each] / counts.total():.1%}" for each in ("fail", "inconclusive", "pass"))
        print(f"| {BANDS[band]} | {counts.total():,} | {' | '.join(shares)} |")
    verdicts, calls = zip(*map(against_itself, range(400)), strict=True)
    print(f"\nAgainst itself: {dict(Counter(verdicts))}, at {sum(calls) / len(calls):.1f} calls a case.")
