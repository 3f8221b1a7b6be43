"""Projects in temporary folders, and the commands run on them as a user would."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).parent.parent
REFERENCE = REPOSITORY.parent / "shared" / "reference"
BIN = Path(sys.executable).parent


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def diff(self):
        return json.loads(self.out)

    def rate(self, check, route="default"):
        return next(r for r in self.diff["rates"] if (r["route"], r["check"]) == (route, check))


def write_lines(path, records):
    lines = [record if isinstance(record, str) else json.dumps(record) for record in records]
    path.write_text("".join(line + "\n" for line in lines))


def write_config(root, **config):
    defaults = {
        "datasets": {"v1": {"file": "cases.jsonl"}},
        "baseline": "old",
        "candidate": "new",
        "models": {name: {"provider": "recorded", "path": f"{name}.jsonl"} for name in ("old", "new")},
        "routes": {"default": {"checks": [{"type": "equals", "value": "yes"}]}},
    }
    (root / "regress.yaml").write_text(json.dumps(defaults | config))


def numbered_cases(count, **fields):
    return [{"id": f"c{n}", "input": f"q{n}", **fields} for n in range(count)]


def recorded_project(root, old, new, cases=None, **config):
    """Case `cN` is answered by the Nth text of each list; by default the right answer is `yes`."""
    write_config(root, **config)
    write_lines(root / "cases.jsonl", numbered_cases(len(old)) if cases is None else cases)
    for name, outputs in (("old", old), ("new", new)):
        lines = [{"id": f"c{n}", "output": o} if isinstance(o, str) else o for n, o in enumerate(outputs)]
        write_lines(root / f"{name}.jsonl", lines)


def live_project(root, server, cases=3, api="chat", old=None, new=None, **config):
    """Models `old` and `new` on a loopback server. `old` and `new` hold further keys for their entries."""
    keys = {"old": old or {}, "new": new or {}}
    models = {name: server.entry(api, name) | extra for name, extra in keys.items()}
    write_config(root, **{"models": models} | config)
    write_lines(root / "cases.jsonl", numbered_cases(cases) if isinstance(cases, int) else cases)


def run(root, program, *arguments, **environment):
    """A command in a process of its own."""
    done = subprocess.run(
        [BIN / program, *arguments], cwd=root, capture_output=True, text=True, env=os.environ | environment
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


def materialize(root, partition, select="*diff"):
    module = ["-m", "regress_pipeline.definitions"]
    return run(root, "dagster", "asset", "materialize", *module, "--select", select, "--partition", partition)


def stored_diff(root, dataset="v1", model="new"):
    return json.loads((root / "data" / "reports" / dataset / model / "diff.json").read_text())
