"""How quick the reports are: `python benchmarks/report.py [--cases N]`.

Writing is measured in Python's CPU time, and the other steps in that of the browser's page.
"""

import argparse
import json
import random
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import sync_playwright

from regress_pipeline.checks.findings import changed
from regress_pipeline.formats.differences import Difference
from regress_pipeline.model.diff import ChangedCase, CheckChange, Diff, Rate, RuledChange, ShownReply, Tally
from regress_pipeline.report.files import publish

LEVELS = ["low", "normal", "high", "urgent"]
ROUTES = ["billing", "repairs", "rides"]


def synthetic_diff(count: int) -> Diff:
    """Every case regressed. Each has two messages of history, and two JSON replies of 100 words."""
    rng = random.Random(0)

    def words(length: int) -> str:
        return " ".join(f"word{rng.randrange(500)}" for _ in range(length))

    def case(number: int) -> ChangedCase:
        old, new = rng.sample(LEVELS, 2)
        before, after = (
            ShownReply(sample=0, output=json.dumps({"priority": level, "note": words(100)}), tool_calls=[])
            for level in (old, new)
        )
        finding = changed(Difference(("priority",), old, new))
        change = CheckChange(
            check="fields",
            change="regressed",
            advisory=False,
            flaky=False,
            baseline=Tally(passed=1, samples=1, reason=None),
            candidate=Tally(passed=0, samples=1, reason=finding.sentence, findings=[finding]),
        )
        return ChangedCase(
            id=f"case-{number:05}",
            route=ROUTES[number % len(ROUTES)],
            input=words(30),
            history=[{"role": role, "content": words(30)} for role in ("user", "assistant")],
            tags=[],
            checks=[change],
            baseline=before,
            candidate=after,
        )

    n = count // len(ROUTES)
    row = {"check": "fields", "n": n, "baseline": 1, "candidate": 0, "status": "regressed", "thin": False}
    row |= {"advisory": False, "max_drop": 0, "tolerated": 0, "min_pass_rate": None}
    row |= {"regressed": n, "fixed": 0, "errored": 0, "unscored": 0}
    rates = [Rate.model_validate(row | {"route": route}) for route in ROUTES]
    cases = [case(number) for number in range(count)]
    diff = Diff(verdict="fail", reasons=[], dataset="v1", candidate="new", rates=rates, cases=cases)
    for number, each in enumerate(cases):
        each.production, diff.regressed_cases[each.id] = each.baseline, ["fields"]
        difference = each.checks[0].candidate.reason or ""
        diff.rulings[each.id] = RuledChange(route=each.route, answer=f"{number:020x}", difference=difference)
    return diff


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    diff = synthetic_diff(parser.parse_args().cases)
    with TemporaryDirectory() as root, sync_playwright() as playwright:
        started = time.process_time()
        publish(Path(root), diff)
        report = Path(root) / "report.html"
        print(f"write all four files: {time.process_time() - started:.2f} CPU-seconds")
        print(f"report.html: {report.stat().st_size / 1e6:.1f} MB")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        page.goto(report.parent.as_uri())  # So that one process serves every step.
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable")

        def busy() -> float:
            metrics = devtools.send("Performance.getMetrics")["metrics"]
            return float(next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime"))

        def click(selector: str) -> object:
            return page.locator(selector).first.dispatch_event("click")

        steps: dict[str, Callable[[], object]] = {
            "load": lambda: page.goto(report.as_uri()),
            "open a cause": lambda: click(".group > summary"),
            "open a case": lambda: click(".case > summary"),
            "rule on a case": lambda: page.keyboard.press("s"),
            "rule on a cause": lambda: page.keyboard.type("gw"),
            "filter by route": lambda: page.select_option("#route", ROUTES[0]),
            "search": lambda: page.fill("#search", "word12 word345"),
        }
        for name, step in steps.items():
            started, before = time.perf_counter(), busy()
            step()
            page.evaluate("new Promise(drawn => requestAnimationFrame(() => requestAnimationFrame(drawn)))")
            print(f"{name}: {busy() - before:.2f} CPU-seconds, {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
