"""make bench, or: python -m benchmarks.speed [--cases N] [--promptfoo FOLDER] [--without-promptfoo]"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

from benchmarks.promptfoo import FOLDER, Promptfoo, loopback_only
from benchmarks.speed import work

REGRESS = Path(sys.executable).with_name("regress")
IN_FLIGHT = 32
SLOW_SECONDS, SLOW_CONCURRENCY = 0.5, 64
TARGETS = {"cold": (0.45, 1.4), "stored": (0.15, 0.45), "gate": (0.03, 0.1)}
"""The most CPU for each of our runs, as a share of promptfoo's and of the floor's."""


@dataclass
class Cost:
    cpu: float
    wall: float
    megabytes: float


class Bench:
    def __init__(self, port: int, scratch: Path) -> None:
        self._server, self._scratch = f"http://127.0.0.1:{port}", scratch

    def url(self, seconds: float = 0) -> str:
        return f"{self._server}/{seconds}/v1"

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def measure(self, name: str, command: list, cwd: Path, calls: int, env: dict | None = None) -> Cost:
        """The whole process with its children. A run that fails, or makes other calls, ends the benchmark."""
        before, started = self._calls(), time.monotonic()
        with (self._scratch / "output").open("w+") as output:
            process = subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output)
            _, status, usage = os.wait4(process.pid, 0)
            cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)
            if status or self._calls() - before != calls:
                output.seek(0)
                sys.exit(f"{name}: status {status}, {self._calls() - before} calls.\n{output.read()[-2000:]}")
        print(f"| {name} | {cost.cpu:.2f} | {cost.wall:.1f} | {cost.megabytes:,.0f} |", flush=True)
        return cost

    def ours(self, cases: int) -> dict[str, Cost]:
        work.regress_project(folder := self.folder(), self.url(), cases, IN_FLIGHT // len(work.MODELS))
        runs = {"cold": ("compare", 2 * cases), "stored": ("compare", 0), "gate": ("gate", 0)}
        return {
            run: self.measure(f"regress, {run}, {cases:,} cases", [REGRESS, command], folder, calls)
            for run, (command, calls) in runs.items()
        }

    def promptfoo(self, peer: Promptfoo, cases: int) -> dict[str, Cost]:
        work.promptfoo_project(folder := self.folder(), self.url(), cases)
        options = ["-c", "promptfooconfig.json", "-j", str(IN_FLIGHT), "--no-table", "--no-progress-bar"]
        command, env = peer.command("eval", *options), peer.environment(folder)
        cold = self.measure("promptfoo, cold", command, folder, 2 * cases, env)
        stored = self.measure("promptfoo, stored", command, folder, 0, env)
        return {"cold": cold, "stored": stored, "gate": stored}  # To decide again, it must run again.

    def floor(self, cases: int) -> Cost:
        command = [sys.executable, "-m", "benchmarks.speed.floor", self.url(), str(cases), str(IN_FLIGHT)]
        return self.measure("The floor", command, Path.cwd(), 2 * cases)

    def slow(self, cases: int) -> Cost:
        work.regress_project(folder := self.folder(), self.url(SLOW_SECONDS), cases, SLOW_CONCURRENCY)
        return self.measure(f"regress, slow server, {cases:,} cases", [REGRESS, "compare"], folder, 2 * cases)

    def _calls(self) -> int:
        with urlopen(f"{self._server}/calls") as answer:
            return int(answer.read())


def report(bench: Bench, peer: Promptfoo | None, cases: int) -> None:
    print("| Run | CPU, s | Wall, s | Peak, MB |\n|---|---|---|---|")
    ours, floor = bench.ours(cases), bench.floor(cases)
    theirs = peer and bench.promptfoo(peer, cases)
    start_up, slow = bench.slow(1).wall - SLOW_SECONDS, bench.slow(cases)
    large = bench.ours(10 * cases)

    print(
        "\n| CPU | Of promptfoo | Target | Of the floor | Target | At ten times the cases |\n"
        + "|---" * 6
        + "|"
    )
    for run, (of_peer, of_floor) in TARGETS.items():
        cpu = ours[run].cpu
        share = f"{cpu / theirs[run].cpu:.3f}" if theirs else "not run"
        cells = [run, share, of_peer, f"{cpu / floor.cpu:.3f}", of_floor, f"{large[run].cpu / cpu:.1f}×"]
        print(f"| {' | '.join(map(str, cells))} |")
    ideal = -(-cases // SLOW_CONCURRENCY) * SLOW_SECONDS
    over = slow.wall / (ideal + start_up) - 1
    print(f"\nSlow server: {slow.wall:.1f} s, {over:.1%} over {ideal:.1f} s plus {start_up:.1f} s to start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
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
            report(Bench(int(server.stdout.readline()), Path(scratch)), peer, arguments.cases)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
