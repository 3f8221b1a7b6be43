"""A synthetic project that goes through every stage: logs, live models, and a regression to confirm."""

import json
import subprocess

from regress_pipeline_tests.projects import write_config, write_lines

REPORTS = ("diff.json", "report.md", "report.html", "junit.xml")
CASES = 6
BROKEN = {"t1": ["equals"]}


def answer(call):
    return "no" if call.model == "new" and "order 1 " in call.message else "yes"


def shop_project(root, server, **keys):
    server.answer = answer
    turns = [
        {"request_id": f"t{n}", "input": f"Has order {n} left for ada{n}@example.com?", "output": "yes"}
        for n in range(CASES)
    ]
    write_lines(root / "log.jsonl", turns)
    write_config(
        root,
        logs={"paths": ["log.jsonl"]},
        pii={"names": False},
        datasets={"v1": {"per_route": CASES}},
        models={name: server.entry("chat", name, concurrency=1, **keys) for name in ("old", "new")},
    )


def verdicts(root):
    """What each report that exists says."""
    folder = root / "data/reports/v1/new"
    found = {name: (folder / name).read_text() for name in REPORTS if (folder / name).exists()}
    if "diff.json" in found:
        found["diff.json"] = json.loads(found["diff.json"])["verdict"]
    return found


def stored_replies(root):
    return {path: path.read_bytes() for path in root.glob("data/store/replies/*/*.json")}


def committed(root):
    """The files under data/ that `git add --all` would take."""
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    command = ["git", "ls-files", "--others", "--exclude-standard", "data"]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout.split()
