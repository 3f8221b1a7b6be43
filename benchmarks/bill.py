"""What a verdict costs on a simulated vendor: `python -m benchmarks.bill`. See docs/benchmarks.md."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

from regress_pipeline_tests.projects import live_project, run
from regress_pipeline_tests.vendor import PRICES, Vendor

CASES, FLAKY = 300, 0.11
ROUTES = {"default": {"system": "abc " * 4000, "checks": [{"type": "equals", "value": "yes"}]}}
VENDORS = {"anthropic": PRICES, "chat": PRICES | {"cache_read": PRICES["input"] / 10}}


def bill(api: str, *flags: str, heeds_marks: bool = True) -> tuple[float, float]:
    """Dollars, and calls a case."""
    rng = random.Random(0)
    rates = [rng.uniform(0.2, 0.95) if rng.random() < FLAKY else 1 for _ in range(CASES)]
    with TemporaryDirectory() as folder, Vendor(prices=VENDORS[api], heeds_marks=heeds_marks) as vendor:
        vendor.answer = lambda call: "yes" if rng.random() < rates[int(call.message[1:])] else "no"
        live_project(Path(folder), vendor, CASES, api, routes=ROUTES)
        done = run(folder, "regress", "compare", *flags)
        assert done.code in (0, 1), done.text
        return vendor.bill, len(vendor.calls) / CASES


def main() -> None:
    for api in VENDORS:
        usual = bill(api, "--samples", "3", heeds_marks=False)
        for name, (cost, calls) in {
            "usual": usual,
            "default": bill(api),
            "--batch": bill(api, "--batch"),
        }.items():
            print(f"{api}, {name}: ${cost:.2f}, {cost / usual[0]:.3f} of the usual, {calls:.2f} calls a case")


if __name__ == "__main__":
    main()
