"""make bench, or: python -m benchmarks.speed [--cases N] [--rounds N] [--without-promptfoo]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import astuple, dataclass
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from benchmarks.promptfoo import FOLDER, Promptfoo, loopback_only
from benchmarks.speed import work

REGRESS = Path(sys.executable).with_name("regress")
IN_FLIGHT = 32
SLOW_SECONDS, SLOW_CONCURRENCY = 0.5, 64


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


class Bench:
    def __init__(self, port: int, scratch: Path) -> None:
        self._server, self._scratch = f"http://127.0.0.1:{port}", scratch
        self.costs: dict[str, list[Cost]] = defaultdict(list)

    def url(self, seconds: float = 0) -> str:
        return f"{self._server}/{seconds}/v1"

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def measure(self, name: str, command: list, cwd: Path, calls: int, env: dict | None = None) -> None:
        """The whole process with its children. A run that fails, or makes other calls, ends the benchmark."""
        before, started = self._calls(), time.monotonic()
        with (self._scratch / "output").open("w+") as output:
            process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)
            if status or self._calls() - before != calls:
                output.seek(0)
                sys.exit(f"{name}: status {status}, {self._calls() - before} calls.\n{output.read()[-2000:]}")
        print(f"{name}: {cost.cpu:.2f} CPU s", file=sys.stderr, flush=True)
        self.costs[name].append(cost)

    def ours(self, cases: int, label: str = "") -> None:
        work.regress_project(folder := self.folder(), self.url(), cases, IN_FLIGHT // len(work.MODELS))
        self.measure(f"regress, cold{label}", [REGRESS, "compare"], folder, 2 * cases)
        self.measure(f"regress, stored{label}", [REGRESS, "compare"], folder, 0)
        self.measure(f"regress, gate{label}", [REGRESS, "gate"], folder, 0)

    def promptfoo(self, peer: Promptfoo, cases: int) -> None:
        work.promptfoo_project(folder := self.folder(), self.url(), cases)
        options = ["-c", "promptfooconfig.json", "-j", str(IN_FLIGHT), "--no-table", "--no-progress-bar"]
        command, env = peer.command("eval", *options), peer.environment(folder)
        self.measure("promptfoo, cold", command, folder, 2 * cases, env)
        self.measure("promptfoo, stored", command, folder, 0, env)

    def floor(self, cases: int) -> None:
        command = [sys.executable, "-m", "benchmarks.speed.floor", self.url(), str(cases), str(IN_FLIGHT)]
        self.measure("The floor", command, Path.cwd(), 2 * cases)

    def slow(self, cases: int, label: str = "") -> None:
        work.regress_project(folder := self.folder(), self.url(SLOW_SECONDS), cases, SLOW_CONCURRENCY)
        self.measure(f"regress, slow server{label}", [REGRESS, "compare"], folder, 2 * cases)

    def _calls(self) -> int:
        with urlopen(f"{self._server}/calls") as answer:
            return int(answer.read())


def report(bench: Bench, peer: Promptfoo | None, cases: int, rounds: int) -> None:
    for _ in range(rounds):  # In turn, as a machine's speed drifts.
        bench.ours(cases)
        bench.floor(cases)
        if peer:
            bench.promptfoo(peer, cases)
        bench.slow(cases)
        bench.slow(1, ", one case")
    bench.ours(10 * cases, ", ten times the cases")

    print("| Run | CPU, s | Least to most | Wall, s | Peak, MB |\n" + "|---" * 5 + "|")
    for name, costs in bench.costs.items():
        cost = Cost(*map(median, zip(*map(astuple, costs), strict=True)))
        spread = (
            f"{min(c.cpu for c in costs):.1f} to {max(c.cpu for c in costs):.1f}" if costs[1:] else "one run"
        )
        print(f"| {name} | {cost.cpu:.1f} | {spread} | {cost.wall:.1f} | {cost.megabytes:,.0f} |")

    def share(ours: str, theirs: str) -> str:
        """Of runs in the same round, so that the machine's drift mostly cancels."""
        shares = [a.cpu / b.cpu for a, b in zip(bench.costs[ours], bench.costs[theirs], strict=False)]
        return f"{median(shares):.3f} ({min(shares):.3f} to {max(shares):.3f})" if shares else "not run"

    print("\n| CPU | Of promptfoo | Of the floor |\n" + "|---" * 3 + "|")
    for run in ("cold", "stored", "gate"):
        ours, theirs = f"regress, {run}", "promptfoo, cold" if run == "cold" else "promptfoo, stored"
        print(f"| {run} | {share(ours, theirs)} | {share(ours, 'The floor')} |")

    ideal = -(-cases // SLOW_CONCURRENCY) * SLOW_SECONDS
    pairs = zip(
        bench.costs["regress, slow server"], bench.costs["regress, slow server, one case"], strict=True
    )
    over = [whole.wall / (ideal + one.wall - SLOW_SECONDS) - 1 for whole, one in pairs]
    spread = f"{min(over):.1%} to {max(over):.1%}"
    print(f"\nSlow server: {median(over):.1%} ({spread}) over the ideal {ideal:.1f} s plus start-up.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3, help="Figures are medians over these.")
    parser.add_argument("--promptfoo", type=Path, default=FOLDER, help="Where it is installed, or will be.")
    parser.add_argument("--without-promptfoo", action="store_true")
    arguments = parser.parse_args()
    peer = None if arguments.without_promptfoo else Promptfoo(arguments.promptfoo)
    if peer:
        peer.install()
        loopback_only()
    serve = [sys.executable, "-m", "benchmarks.speed.server"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE) as server, tempfile.TemporaryDirectory() as scratch:
        try:
            report(
                Bench(int(server.stdout.readline()), Path(scratch)), peer, arguments.cases, arguments.rounds
            )
        finally:
            server.kill()


if __name__ == "__main__":
    main()
