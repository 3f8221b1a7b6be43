"""What a verdict costs on a simulated vendor: `python -m benchmarks.bill`. See docs/benchmarks.md."""

import random
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from regress_pipeline_tests.projects import live_project, run
from regress_pipeline_tests.vendor import PRICES, Vendor

CASES, FLAKY, RUNS = 300, 0.11, 20
ROUTES = {"default": {"system": "abc " * 4000, "checks": [{"type": "equals", "value": "yes"}]}}
VENDORS = {"anthropic": PRICES, "chat": PRICES | {"cache_read": PRICES["input"] / 10}}


def bill(api: str, *flags: str, seed: int = 0, heeds_marks: bool = True) -> float:
    """In dollars. Each model draws on its own for each case, so the order of the calls changes nothing."""
    rng = random.Random(0)
    rates = [rng.uniform(0.2, 0.95) if rng.random() < FLAKY else 1 for _ in range(CASES)]
    draws: dict[tuple[str, int], random.Random] = {}

    def answer(model: str, case: int) -> str:
        own = draws.setdefault((model, case), random.Random(f"{seed} {model} {case}"))
        return "yes" if own.random() < rates[case] else "no"

    with TemporaryDirectory() as folder, Vendor(prices=VENDORS[api], heeds_marks=heeds_marks) as vendor:
        vendor.answer = lambda call: answer(call.model, int(call.message[1:]))
        live_project(Path(folder), vendor, CASES, api, routes=ROUTES)
        done = run(folder, "regress", "compare", *flags)
        assert done.code in (0, 1), done.text
        return vendor.bill


def main() -> None:
    for api in VENDORS:
        usual = bill(api, "--samples", "3", heeds_marks=False)
        print(f"{api}, usual: ${usual:.2f}")
        for name, flags in {"default": [], "--batch": ["--batch"]}.items():
            costs = [bill(api, *flags, seed=seed) for seed in range(RUNS)]
            for which, cost in {"mean": fmean(costs), "dearest": max(costs)}.items():
                print(f"{api}, {name}, {which}: ${cost:.2f}, {cost / usual:.3f} of the usual")


if __name__ == "__main__":
    main()
