"""make bench, or: python -m benchmarks.speed [--cases N] [--rounds N] [--without-promptfoo] [--load]

The work is synthetic cases on two models, with 32 calls in flight, and the checks `is-json`, `contains`,
`regex` and `not-icontains`. The server answers at once, and every reply is different. Every check passes,
so the gate has nothing to confirm. promptfoo is installed from npm, and then everything runs with loopback
only, which needs Linux, `unshare`, `ip` and Node 22.22 or later.

A cold run has nothing stored, and a stored one is the same command again. promptfoo has no `gate`, so that
is set against its stored run. The floor is a bare loop over the OpenAI SDK. A figure covers a whole process
and its children, with bytecode cached, as it is after `pip install`. It is the median of the rounds. Ratios
are taken within a round, so that the machine's drift mostly cancels.

`--load` uses a server that takes 500 ms, with `concurrency: 64` on each model. The ideal is the time that
the calls must take, plus start-up, which is the same run on one case less its 500 ms.
"""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from benchmarks.process import REGRESS, Cost, measure, serving
from benchmarks.promptfoo import FOLDER, Promptfoo, loopback_only
from benchmarks.speed import work

IN_FLIGHT = 32
SLOW_SECONDS, SLOW_CONCURRENCY = 0.5, 64


class Bench:
    def __init__(self, server: str, scratch: Path) -> None:
        self._server, self._scratch = server, scratch
        self.costs: dict[str, list[Cost]] = defaultdict(list)

    def url(self, seconds: float = 0) -> str:
        return f"{self._server}/{seconds}/v1"

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def measure(self, name: str, command: list, cwd: Path, calls: int, env: dict | None = None) -> None:
        """A run that makes other calls ends the benchmark."""
        before, cost = self._calls(), measure(command, cwd, env)
        if (made := self._calls() - before) != calls:
            sys.exit(f"{name}: {made} calls, not {calls}.")
        print(f"{name}: {cost.cpu:.2f} CPU s", file=sys.stderr, flush=True)
        self.costs[name].append(cost)

    def ours(self, cases: int, label: str = "") -> Path:
        work.regress_project(folder := self.folder(), self.url(), cases, IN_FLIGHT // len(work.MODELS))
        self.measure(f"regress, cold{label}", [REGRESS, "compare"], folder, 2 * cases)
        self.measure(f"regress, stored{label}", [REGRESS, "compare"], folder, 0)
        self.measure(f"regress, gate{label}", [REGRESS, "gate"], folder, 0)
        return folder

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

    def show(self) -> None:
        print("| Run | CPU, s | Of promptfoo's | Wall, s | Peak, MB |\n" + "|---" * 5 + "|")
        for name, costs in self.costs.items():
            cpu, wall, megabytes = map(median, zip(*costs, strict=True))
            theirs = self.costs.get("promptfoo, cold" if "cold" in name else "promptfoo, stored", [])
            shares = [
                a.cpu / b.cpu for a, b in zip(costs, theirs, strict=False) if name.startswith("regress")
            ]
            share = f"{median(shares):.3f} ({min(shares):.3f} to {max(shares):.3f})" if shares else ""
            print(f"| {name} | {cpu:.1f} | {share} | {wall:.1f} | {megabytes:,.0f} |")

    def _calls(self) -> int:
        with urlopen(f"{self._server}/calls") as answer:
            return int(answer.read())


def beside_peers(bench: Bench, peer: Promptfoo | None, cases: int, rounds: int) -> None:
    for _ in range(rounds):  # In turn, as a machine's speed drifts.
        folder = bench.ours(cases)
        (home := folder / ".dagster").mkdir()
        (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
        env = os.environ | {"DAGSTER_HOME": str(home)}
        measure([REGRESS, "golden"], folder, env)  # It sets the instance up.
        bench.measure("regress, stored, with `DAGSTER_HOME`", [REGRESS, "compare"], folder, 0, env)
        bench.floor(cases)
        if peer:
            bench.promptfoo(peer, cases)
    bench.show()


def under_load(bench: Bench, cases: int, rounds: int) -> None:
    for _ in range(rounds):
        bench.slow(cases)
        bench.slow(1, ", one case")
    bench.ours(10 * cases, ", ten times the cases")
    bench.show()
    ideal = -(-cases // SLOW_CONCURRENCY) * SLOW_SECONDS
    pairs = zip(
        bench.costs["regress, slow server"], bench.costs["regress, slow server, one case"], strict=True
    )
    over = [whole.wall / (ideal + one.wall - SLOW_SECONDS) - 1 for whole, one in pairs]
    spread = f"{min(over):.1%} to {max(over):.1%}"
    print(f"\nSlow server: {median(over):.1%} ({spread}) over the ideal {ideal:.1f} s plus start-up.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--cases", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=3, help="Figures are medians over these.")
    parser.add_argument("--promptfoo", type=Path, default=FOLDER, help="Where it is installed, or will be.")
    parser.add_argument("--without-promptfoo", action="store_true")
    parser.add_argument("--load", action="store_true", help="Time a slow server, and ten times the cases.")
    arguments = parser.parse_args()
    peer = None if arguments.without_promptfoo or arguments.load else Promptfoo(arguments.promptfoo)
    os.environ.pop("DAGSTER_HOME", None)
    if peer:
        peer.install()
        loopback_only()
    with serving("benchmarks.speed.server") as server, tempfile.TemporaryDirectory() as scratch:
        bench = Bench(server, Path(scratch))
        if arguments.load:
            under_load(bench, arguments.cases, arguments.rounds)
        else:
            beside_peers(bench, peer, arguments.cases, arguments.rounds)


if __name__ == "__main__":
    main()
