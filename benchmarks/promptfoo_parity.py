"""Our verdicts against the real promptfoo's: `python -m benchmarks.promptfoo_parity`.

Exits 1 if a verdict is not the one in promptfoo_pairs.yaml. `make test` holds our side to the same verdicts,
without promptfoo. It needs Linux and Node 22.22 or later, installs promptfoo from npm, and runs both tools
with loopback only.

A verdict is pass, fail or error, and a check that we refuse to load counts as an error. Each output makes two
pairs, one with its assertion and one with the `not-` form, except that an `assert-set` is not negated.
"""

import argparse
import asyncio
import json
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from benchmarks.promptfoo import FOLDER, VERSION, Promptfoo, loopback_only
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import Sample

HERE = Path(__file__).parent
SWAPPED = {"pass": "fail", "fail": "pass", "error": "error"}
OUR_WORDS = {"passed": "pass", "failed": "fail", "errored": "error"}
PROJECT = """
baseline: m
models: {m: {provider: recorded, path: none.jsonl}}
datasets: {v1: {file: pairs.jsonl}}
"""
# promptfoo's `providerOutput` cannot be empty, nor carry a cost.
PROVIDER = """
const replies = require("./replies.json");
module.exports = class {
  id() { return "replies"; }
  async callApi(prompt) { return replies[Number(prompt)]; }
};
"""


@dataclass(frozen=True)
class Pair:
    assertion: dict[str, Any]
    variables: dict[str, Any]
    reply: dict[str, Any]
    theirs: str
    ours: str
    differs: str | None

    def __str__(self) -> str:
        return " ".join(json.dumps(part) for part in (self.assertion, self.variables, self.reply) if part)


def load_pairs() -> Iterator[Pair]:
    for group in yaml.safe_load((HERE / "promptfoo_pairs.yaml").read_bytes())["pairs"]:
        assertion = group["assert"]
        for verdict in SWAPPED:
            for output in group.get(verdict, []):
                reply = output if isinstance(output, dict) else {"output": output}
                ours = group.get("ours", verdict)
                pair = Pair(assertion, group.get("vars", {}), reply, verdict, ours, group.get("differs"))
                yield pair
                if assertion["type"] != "assert-set":  # promptfoo has no not-assert-set.
                    negated = assertion | {"type": f"not-{assertion['type']}"}
                    theirs = group.get("not", SWAPPED[verdict])
                    yield replace(pair, assertion=negated, theirs=theirs, ours=SWAPPED[ours])


def our_verdicts(pairs: Sequence[Pair], folder: Path) -> list[tuple[str, str]]:
    """Each pair's verdict and reason, from one evaluation. A check refused at load is an error."""
    shutil.copy(HERE / "promptfoo_checks.py", folder)
    (folder / "regress.yaml").write_text(PROJECT)
    project = load_project(folder)
    verdicts, assignments, samples = {}, [], []
    for number, pair in enumerate(pairs):
        case = Case(id=str(number), input="q", vars=pair.variables, checks=[pair.assertion])
        try:
            assignments += build_suite(project, GoldenSet("v1", folder, [case], "", None, [])).assignments
        except RegressError as error:
            verdicts[case.id] = ("error", str(error))
            continue
        reply = Reply.of(
            pair.reply["output"], latency_ms=pair.reply.get("latencyMs"), cost_usd=pair.reply.get("cost")
        )
        samples.append(Sample(case, "candidate", 0, "m", reply))
    for sample in asyncio.run(evaluate(assignments, samples)):
        for outcome in sample.outcomes:
            verdicts[sample.case.id] = (OUR_WORDS[outcome.status], outcome.reason or "")
    return [verdicts[str(number)] for number in range(len(pairs))]


def their_verdicts(pairs: Sequence[Pair], folder: Path, promptfoo: Promptfoo) -> list[tuple[str, str]]:
    shutil.copy(HERE / "promptfoo_checks.py", folder)
    tests = [{"vars": p.variables | {"pair": str(n)}, "assert": [p.assertion]} for n, p in enumerate(pairs)]
    config = {"prompts": ["{{pair}}"], "providers": ["file://provider.cjs"], "tests": tests}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "replies.json").write_text(json.dumps([pair.reply for pair in pairs]))
    (folder / "provider.cjs").write_text(PROVIDER)
    arguments = ["eval", "-c", "config.json", "-o", "results.json", "--no-cache", "--no-table", "--no-write"]
    # Or it would look for a schema's `$ref` in the configuration.
    done = promptfoo.run(*arguments, cwd=folder, PROMPTFOO_DISABLE_REF_PARSER="1")
    if not (folder / "results.json").is_file():
        sys.exit(f"promptfoo wrote no results:\n{done.stdout}{done.stderr}")
    verdicts = {
        row["vars"]["pair"]: (("pass", "fail", "error")[row["failureReason"]], row.get("error") or "")
        for row in json.loads((folder / "results.json").read_bytes())["results"]["results"]
    }
    return [verdicts[str(number)] for number in range(len(pairs))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--promptfoo", type=Path, default=FOLDER, help="the folder to install it in")
    promptfoo = Promptfoo(parser.parse_args().promptfoo)
    promptfoo.install()
    loopback_only()
    pairs = list(load_pairs())
    with tempfile.TemporaryDirectory() as folder:
        ours = our_verdicts(pairs, Path(folder))
        theirs = their_verdicts(pairs, Path(folder), promptfoo)
    agreed, unexpected, differences = 0, 0, Counter[str]()
    for pair, (our, our_reason), (their, their_reason) in zip(pairs, ours, theirs, strict=True):
        agreed += our == their
        if (our, their) != (pair.ours, pair.theirs) or not (our == their or pair.differs):
            unexpected += 1
            print(f"UNEXPECTED {pair}")
            print(f"  promptfoo: {their}, listed as {pair.theirs}. {their_reason[:120]!r}")
            print(f"  ours: {our}, listed as {pair.ours}. {our_reason[:160]!r}")
        elif our != their:
            differences[str(pair.differs)] += 1
            print(f"{pair.differs}: promptfoo {their}, ours {our}: {pair}")
    print(f"\n{agreed} of {len(pairs)} verdicts equal promptfoo {VERSION}'s. {unexpected} are unexpected.")
    for name, count in differences.most_common():
        print(f"{count:4} {name}")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main())
