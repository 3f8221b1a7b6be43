"""python -m benchmarks.commands [--kinds KIND ...] [--only COMMAND ...] [--cases N ...]

Each project starts as a log of ten conversations for each case, and goes through the commands in the order
of `steps`. Only `conversations` has more than one turn to a conversation, and so a third as many cases. An
agent's turn is three calls, and in `traces` six spans. All but `labels` have a long system prompt, which in
`prose` also holds a passage that differs each time. The candidate slips on 15% of the turns, so the gate
confirms and fails, and the later commands have work to do. The server answers at once.

A figure is one run of a whole process with its children. Dagster's jobs run from its command line, on an
instance on disk. Each of the three ways to compare is timed on stored replies, as they buy in the same way.
`import` reads a promptfoo configuration with a test for each logged conversation.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.commands import apps
from benchmarks.process import REGRESS, Cost, measure, serving
from benchmarks.speed import work

_LOGGED_A_CASE = 10
_DAGSTER = [REGRESS.with_name("dagster"), "job", "execute", "-m", "regress_pipeline.definitions", "-j"]
_NEEDED = ("init", "compare, cold", "compare, with a rubric")
_RUBRIC = "{type: llm-rubric, value: Keeps to the subject.}"


class Step(NamedTuple):
    name: str
    command: list[str | Path]
    exits: tuple[int, ...] = (0,)


def steps(root: Path, kind: str, cases: int, prompt_words: int) -> Iterator[Step]:
    """Each is made once those before it have run."""

    def regress(name: str, *more: str, exits: tuple[int, ...] = (0,)) -> Step:
        return Step(name, [REGRESS, *name.partition(",")[0].split(), *more], exits)

    def dagster(job: str, *more: str, exits: tuple[int, ...] = (0,)) -> Step:
        return Step(f"Dagster: {job}", [*_DAGSTER, job, *more], exits)

    def python(function: str) -> Step:
        program = f"import regress_pipeline as r; assert r.{function}().verdict == 'fail'"
        return Step(f"Python: {function}", [sys.executable, "-c", program])

    def add_to_log(numbers: range) -> None:
        with (root / "log.jsonl").open("a") as log:
            log.writelines(json.dumps(record) + "\n" for record in apps.log(kind, numbers, prompt_words))

    whole = ["--conversations"] * (kind == "conversations")
    cases //= apps.TURNS_A_CONVERSATION if whole else 1
    add_to_log(logged := range(cases * _LOGGED_A_CASE))
    yield regress(
        "init", "log.jsonl", "--no-names", "--candidate", apps.CANDIDATE, "--per-route", str(cases), *whole
    )
    yield regress("golden --redraw")
    yield regress("plan")
    yield regress("compare, cold", "--yes", exits=(1,))
    yield regress("compare, stored", exits=(1,))
    yield from map(python, ("compare", "load_comparison"))
    diff = json.loads(next(root.glob("data/reports/*/*/diff.json")).read_bytes())
    case, *_, other = diff["regressed_cases"]
    partition = "--tags", json.dumps({"dagster/partition": f"{diff['dataset']}|{apps.CANDIDATE}"})
    yield dagster("build_golden_set", *partition)
    yield dagster("compare", *partition, exits=(1,))
    yield regress("gate", exits=(1,))
    yield regress("compare --only-failing", exits=(1,))
    yield regress("show", case)
    yield regress("review --list")
    yield from map(regress, ("rank", "history", "datasets", "export", "partition", "prune", "audit"))
    yield dagster("audit", *partition)
    yield regress("noise", "--samples", "2", "--yes")
    yield regress("fix", "--no-writer", "--no-examples", "--yes", exits=(0, 1))
    yield dagster("fix", *partition)
    yield regress("review", case, "--as", "worse", "--reason", "Off the subject.")
    yield regress("accept", other, "--reason", "To time it.", exits=(0, 1))
    yield regress("promote", "--force", "--reason", "To time it.", "--yes")
    yield dagster("promote")
    add_to_log(range(len(logged), len(logged) * 11 // 10))
    yield regress("traffic")
    yield dagster("check_traffic")
    yield regress("update")
    yield dagster("update")
    config = root / "regress.yaml"
    config.write_text(config.read_text().replace("    checks:\n", f"    checks:\n      - {_RUBRIC}\n"))
    yield regress("compare, with a rubric", "--yes", exits=(0, 1, 3))
    yield regress("judge-audit", "--write", "labels.csv")
    config.unlink()
    shutil.rmtree(root / "data")
    work.promptfoo_project(root, "http://127.0.0.1:1/v1", len(logged))
    yield regress("import", "promptfooconfig.json")


def run(root: Path, url: str, kind: str, cases: int, options: argparse.Namespace) -> dict[str, Cost]:
    (home := root / ".dagster").mkdir(parents=True)
    (home / "dagster.yaml").write_text("telemetry: {enabled: false}\n")
    env = {name: value for name, value in os.environ.items() if not name.startswith(("REGRESS_", "DAGSTER_"))}
    env |= {"OPENAI_BASE_URL": f"{url}/{kind}/v1", "OPENAI_API_KEY": "unused"}
    costs: dict[str, Cost] = {}
    for name, command, exits in steps(root, kind, cases, options.prompt_words):
        if not options.only or name in (*options.only, *_NEEDED):
            own = {"DAGSTER_HOME": str(home)} if name.startswith("Dagster") else {}
            cost = costs[name] = measure(command, root, env | own, exits)
            print(f"{kind}, {cases}, {name}: {cost.cpu:.1f} CPU s, {cost.megabytes:.0f} MB", file=sys.stderr)
        if options.only and costs.keys() >= set(options.only):
            break
    return costs


def show(figures: dict[str, dict[str, dict[str, list[float]]]]) -> None:
    """By command, kind and size: CPU-seconds for each size, and the most memory of any run."""
    kinds = [kind for kind in apps.KINDS if any(kind in row for row in figures.values())]
    print(f"| Command | {' | '.join(kinds)} | Peak, MB |\n" + "|---" * (len(kinds) + 2) + "|")
    for name, row in figures.items():
        cells = ["/".join(f"{Cost(*cost).cpu:.1f}" for cost in row.get(kind, {}).values()) for kind in kinds]
        peak = max(Cost(*cost).megabytes for sizes in row.values() for cost in sizes.values())
        print(f"| {name} | {' | '.join(cells)} | {peak:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=apps.KINDS, default=apps.KINDS)
    parser.add_argument("--only", nargs="+", metavar="COMMAND", help="As the table names them.")
    parser.add_argument("--cases", nargs="+", type=int, default=[30, 300], help="The sizes.")
    parser.add_argument("--prompt-words", type=int, default=1000)
    parser.add_argument("--keep", type=Path, help="A folder for projects and figures, to add to.")
    options = parser.parse_args()
    with serving("benchmarks.commands.server") as url, tempfile.TemporaryDirectory() as scratch:
        kept = (options.keep or Path(scratch)).absolute() / "figures.json"
        figures = json.loads(kept.read_bytes()) if kept.exists() else {}
        for kind in options.kinds:
            for cases in options.cases:
                shutil.rmtree(root := kept.with_name(f"{kind}-{cases}"), ignore_errors=True)
                for name, cost in run(root, url, kind, cases, options).items():
                    figures.setdefault(name, {}).setdefault(kind, {})[str(cases)] = cost
                kept.write_text(json.dumps(figures))
    show(figures)


if __name__ == "__main__":
    main()
