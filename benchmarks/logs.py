"""The CPU and memory that it takes to build 300 cases from a large synthetic log, with names off.

    python -m benchmarks.logs [--escaped] [LINES ...]

`--escaped` writes what is outside ASCII as escapes, as Python's `json.dumps` does by default.
Each figure comes from a process of its own. The log is written to a temporary folder, and removed.

The log has three routes: JSON labels, tool calls and prose. A quarter of the turns have history, and nearly
all have a character outside ASCII. So that the figures carry over to other machines, they are also given in
DuckDB scans of every column. A scan is a process of its own too, with DuckDB's defaults.

Most of the time goes to the index, as each line is checked, turned into Python objects, case-folded and
hashed with the key. DuckDB cannot do that in our place. Its JSON reader accepts lines that we reject. Its
fast `hash` takes no key, and it collides: 700,000 texts that differ in three bytes, eight apart, give only
256 hashes. With a sound hash it is no faster.
"""

import json
import random
import shutil
import sys
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

from benchmarks.process import REGRESS, measure

ROUNDS = 3
SCAN = """import duckdb; duckdb.sql("select count(columns(*)) from read_json('log.jsonl')").fetchall()"""
"""Counting rows alone would read no column."""
CONFIG = {
    "logs": {"paths": ["log.jsonl"]},
    "pii": {"names": False},
    "datasets": {"v1": {"per_route": 100}},
    "baseline": "old",
    "models": {"old": {"provider": "recorded", "path": "old.jsonl"}},
}
SENTENCE = (
    "the my order parcel invoice was is not late wrong please help refund account with since café today"
)
WORDS = SENTENCE.split()
TOOLS = ["find_order", "track_parcel", "refund", "escalate"]
REFUSAL = "I cannot help with that request."


def synthetic_turn(number: int, rng: random.Random) -> dict[str, Any]:
    """A route with JSON labels, one with tools and one with prose, of which 0.1% is a refusal."""

    def text(words: int) -> str:
        return " ".join(rng.choices(WORDS, k=rng.randint(words // 2, words * 3 // 2)))

    route = rng.choice(["triage", "agent", "chat"])
    turn: dict[str, Any] = {
        "request_id": f"req-{rng.getrandbits(64):016x}",
        "ts": datetime.fromtimestamp(1_770_000_000 + number, UTC).isoformat(),
        "route": route,
        "model": "synthetic-1",
        "input": f"{text(55)}, from user{number}@example.org",
        "output": text(50),
        "latency_ms": rng.randint(200, 4000),
    }
    if route == "triage":
        severity = rng.choices(["low", "high", "unsafe"], [900, 99, 1])[0]
        labels = json.dumps({"category": rng.choice(WORDS[2:5]), "severity": severity, "summary": text(30)})
        turn["output"] = f"```json\n{labels}\n```" if rng.random() < 0.2 else labels
    elif route == "agent":
        names = rng.sample(TOOLS, rng.choices([0, 1, 2], [10, 70, 20])[0])
        turn["tool_calls"] = [{"name": name, "args": {"order": number}, "result": text(8)} for name in names]
    elif rng.random() < 0.001:
        turn["output"] = REFUSAL
    if rng.random() < 0.25:
        turn["history"] = [{"role": role, "content": text(25)} for role in ("user", "assistant")]
    return turn


def write_project(root: Path, lines: int, escaped: bool) -> None:
    root.mkdir()
    rng = random.Random(0)
    with (root / "log.jsonl").open("w", encoding="utf-8") as log:
        log.writelines(json.dumps(synthetic_turn(n, rng), ensure_ascii=escaped) + "\n" for n in range(lines))
    (root / "regress.yaml").write_text(json.dumps(CONFIG))


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.1f} ({min(values):.1f} to {max(values):.1f})"


def report(root: Path, lines: int, escaped: bool) -> None:
    def scan() -> float:
        return measure([sys.executable, "-c", SCAN], root).cpu

    write_project(root, lines, escaped)
    scans, runs = [scan()], []
    for _ in range(ROUNDS):
        shutil.rmtree(root / "data", ignore_errors=True)
        runs.append(measure([REGRESS, "golden"], root))
        scans.append(scan())
    # A shared host's speed drifts, so a run is set against the scans just before and after it.
    ratios = [run.cpu / mean(around) for run, around in zip(runs, pairwise(scans), strict=True)]
    cpu, _, megabytes = map(median, zip(*runs, strict=True))
    size = (root / "log.jsonl").stat().st_size / 1e6
    print(f"| {lines:,} ({size:,.0f} MB) | {cpu:.1f} | {spread(ratios)} | {megabytes:,.0f} |", flush=True)
    cases = (root / "data/datasets/golden-v1.jsonl").read_text(encoding="utf-8").splitlines()
    refusals, unsafe = (sum(text in case for case in cases) for text in (REFUSAL, "unsafe"))
    print(f"{len(cases)} cases, of which {refusals} refusals and {unsafe} unsafe", file=sys.stderr)


def main(arguments: list[str]) -> None:
    sizes = [int(argument) for argument in arguments if argument != "--escaped"]
    print("| Lines | CPU, s | DuckDB scans | Peak, MB |\n" + "|---" * 4 + "|")
    for lines in sizes or [100_000, 1_000_000]:
        with tempfile.TemporaryDirectory() as folder:
            report(Path(folder) / "project", lines, "--escaped" in arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
