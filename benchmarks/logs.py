"""The CPU and memory that it takes to build 300 cases from a large synthetic log, with names off.

    python benchmarks/logs.py [--escaped] [LINES ...]

`--escaped` writes what is outside ASCII as escapes, as Python's `json.dumps` does by default.
Each figure comes from a process of its own. The log is written to a temporary folder, and removed.
The reader trades speed for plain code, up to ten DuckDB scans for a million lines.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median
from typing import Any

ROUNDS = 5
SCAN = "select count(columns(*)) from read_json('log.jsonl')"  # Counting rows alone would read no column.
SCAN_PROGRAM = f"import duckdb; duckdb.sql({SCAN!r}).fetchall()"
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


def scan() -> Callable[[], object]:
    """On one thread, where DuckDB spends the least CPU."""
    import duckdb

    duckdb.sql("set threads = 1")
    return lambda: duckdb.sql(SCAN).fetchall()


def stages() -> Callable[[], object]:
    """Libraries that the stages import as they run are part of their cost."""
    from regress_pipeline.comparison.project import load_project
    from regress_pipeline.datasets.sampling.drawing import index_logs, scrub_logs
    from regress_pipeline.datasets.versions.building import build_golden

    def run() -> None:
        project = load_project(Path.cwd())
        index_logs(project)
        scrub_logs(project, "v1")
        build_golden(project, "v1")

    return run


def measured(root: Path, command: list[str]) -> tuple[float, float, str]:
    """The process's CPU seconds, its peak memory in MB, and what it printed."""
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return usage.ru_utime + usage.ru_stime, megabytes, printed


def spread(values: Sequence[float]) -> str:
    return f"{median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


def report(root: Path, lines: int, escaped: bool) -> None:
    write_project(root, lines, escaped)
    print(f"{lines:,} lines, {(root / 'log.jsonl').stat().st_size / 1e6:,.0f} MB")
    this = [sys.executable, str(Path(__file__).resolve())]
    regress = [str(Path(sys.executable).with_name("regress")), "golden"]

    def scans() -> tuple[float, float]:
        plain, _, _ = measured(root, [sys.executable, "-c", SCAN_PROGRAM])
        _, _, leanest = measured(root, [*this, "scan"])
        return plain, float(leanest)

    scanned = [scans()]
    runs: dict[str, list[tuple[float, ...]]] = {"stages": [], "regress golden": []}
    for name in [*runs] * ROUNDS:
        shutil.rmtree(root / "data", ignore_errors=True)
        cpu, memory, printed = measured(root, [*this, name] if name == "stages" else regress)
        # A shared host's speed drifts, so a run is set against the scans just before and after it.
        scanned.append(scans())
        plain, leanest = map(mean, zip(*scanned[-2:], strict=True))
        runs[name].append((cpu, cpu / plain, float(printed if name == "stages" else cpu) / leanest, memory))
    plain_scans, lean_scans = zip(*scanned, strict=True)
    print(f"  DuckDB scan     plain {spread(plain_scans)} CPU s, leanest {spread(lean_scans)} CPU s")
    for name, rounds in runs.items():
        seconds, of_plain, of_leanest, sizes = zip(*rounds, strict=True)
        ratios = f"{spread(of_plain)} plain scans, {spread(of_leanest)} leanest"
        print(f"  {name:15} {median(seconds):.1f} CPU s, {ratios}, {max(sizes):.0f} MB")
    cases = (root / "data/datasets/golden-v1.jsonl").read_text(encoding="utf-8").splitlines()
    refusals, unsafe = (sum(text in case for case in cases) for text in (REFUSAL, "unsafe"))
    print(f"  {len(cases)} cases, of which {refusals} refusals and {unsafe} unsafe", flush=True)


def main(arguments: list[str]) -> None:
    if arguments in (["scan"], ["stages"]):
        work = scan() if arguments == ["scan"] else stages()
        start = time.process_time()
        work()
        print(time.process_time() - start)
        return
    sizes = [int(argument) for argument in arguments if argument != "--escaped"]
    for lines in sizes or [100_000, 1_000_000]:
        with tempfile.TemporaryDirectory() as folder:
            report(Path(folder) / "project", lines, "--escaped" in arguments)


if __name__ == "__main__":
    main(sys.argv[1:])
