"""Projects as a release left them on disk, under `releases/`. Every later release must open them.

`python -m regress_pipeline_tests.hardening.stored` adds those of this release. Never remake those of a
release that has shipped. Two releases called themselves 0.1.0: the folders of the first (336e44e) start
with `0.1.0`, and those of the second with `0.1.0+1ff6204`, which was given as the command's argument.
"""

import json
import shutil
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.hardening.shop import answer, shop_project
from regress_pipeline_tests.loopback import Fail, Say
from regress_pipeline_tests.projects import live_project, numbered_cases, run, write_lines
from regress_pipeline_tests.vendor import PRICES, Vendor

RELEASES = Path(__file__).parent / "releases"
KEY_VARIABLE = "STORED_PROJECT_KEY"
"""The store's keys hold the URL of a server that is gone. With this unset, no call to it can be started."""
AT_THE_VENDOR = "vendor.json"
"""In a project with a pending batch: what the vendor holds, so that a test's server can take its place."""
PORT = 23917
"""Of that server, as a batch is collected where it was sent. It is below the ports that clients get."""
PRICED = {"api_key_env": KEY_VARIABLE, "price": PRICES}

# The folders' own .gitignore files would keep them out of this repository. A run writes them again.
_LEFT_OUT = (
    ".gitignore",
    "*.claim",
    "claims",
    "private",
    "log.jsonl",
    "production_logs.*",
    "scrubbed_logs.*",
    "app",
    "__pycache__",
    "report.html",  # It is large, and never read back.
)


def shop(root, server, regress):
    shop_project(root, server, api_key_env=KEY_VARIABLE)
    assert regress("promote", "old") == 0
    shutil.rmtree(root / "data/store")  # As in a fresh clone: only the record has the baseline's replies.
    assert regress("compare", "--refresh") == 1


def judged(root, server, regress):
    """With a judge's grades, and a version in which the candidate's one change was accepted."""
    grade = '{"reason": "It answers.", "pass": true}'
    server.answer = lambda call: grade if call.model == "judge" else answer(call)
    keys = {"api_key_env": KEY_VARIABLE}
    live_project(
        root,
        server,
        [{"id": f"t{n}", "input": f"Has order {n} left?", "expect": {"output": "yes"}} for n in range(3)],
        old=keys,
        new=keys,
        judges={"default": server.entry("chat", "judge", **keys)},
        routes={"default": {"checks": [{"type": "equals"}, {"type": "llm-rubric", "value": "Answers."}]}},
    )
    commands = [
        ["promote", "old"],
        ["compare"],
        ["accept", "t1", "--reason", "It has not left."],
        ["compare"],
    ]
    assert [regress(*command) for command in commands] == [0, 1, 0, 0]


def vouch_for_the_agent(root):
    """The upgrade step for a function whose stored replies are to stand."""
    config = json.loads((root / "regress.yaml").read_text())
    config["models"]["agent"]["reuse"] = True
    (root / "regress.yaml").write_text(json.dumps(config))


def write_app(root):
    """Code that imports more code, and a prompt as Windows checks it out. Neither is stored."""
    (root / "app").mkdir()
    (root / "app/agent.py").write_text("from app.words import say\ndef run(text): return say()\n")
    (root / "app/judge.py").write_text(
        "from app.words import say\ndef run(text): return {'reason': say(), 'pass': True}\n"
    )
    (root / "app/words.py").write_text("def say():\n open('app/calls', 'a').write('.')\n return 'yes'\n")
    (root / "app/parser.py").write_text("def clean(text): return text.strip()\n")
    (root / "app/system.txt").write_bytes(b"Be kind.\r\nBe brief.\r\n")


def wired(root, server, regress):
    """With all that a stored reply rests on outside regress.yaml, a tool loop, and a refresh."""
    server.answer = lambda call: "yes" if call.results else Say(calls=[("look", {})])
    write_app(root)
    keys = {"api_key_env": KEY_VARIABLE, "headers": {"x-deployment": "${DEPLOY}", "x-token": "synthetic"}}
    models = {name: server.entry("chat", name, **keys) for name in ("old", "new")}
    route = {"system_file": "app/system.txt", "parser": "app.parser:clean", "tools": [{"name": "look"}]}
    checks = [{"type": "equals", "value": "yes"}, {"type": "llm-rubric", "value": "Answers."}]
    live_project(
        root,
        server,
        numbered_cases(2, expect={"tools": [{"name": "look", "args": {}, "result": "found"}]}),
        models=models | {"agent": {"provider": "python", "function": "app.agent:run"}},
        judges={"default": {"provider": "python", "function": "app.judge:run"}},
        routes={"default": route | {"checks": checks}},
        promote={"samples": 3},
    )
    commands = [["compare", "--refresh"], ["promote", "old"], ["compare", "agent"]]
    assert [regress(*command) for command in commands] == [0, 0, 0]
    for folder in ("work", "reports"):
        shutil.rmtree(root / "data" / folder)


def ruled_answer(call):
    """Production found a shop in Oslo and said `yes`. The referee takes anything but Bergen and `no`."""
    if call.model == "ref":
        fine = "".join(
            x for x in "AB" if not any(w in blocks(call)[f"reply_{x}"] for w in ("Bergen", '"no"'))
        )
        return json.dumps(
            {"reason": "By the map.", "acceptable": {"AB": "both", "": "neither"}.get(fine, fine)}
        )
    if call.model == "judge":
        return json.dumps(
            {"reason": "It is kinder.", "winner": "A" if "old" in blocks(call)["reply_A"] else "B"}
        )
    case, is_new = call.message, call.model == "new"
    if case.startswith("prose"):
        return f"A kind word from {call.model}."
    if case.startswith("label"):
        return {"label0": "no", "label1": "no"}.get(case, "yes") if is_new else "yes"
    if call.results:
        return f"Found {call.results[0]}."
    changed = {"tool1": "Oslo, Norway", "tool2": "Bergen", "tool3": "Bergen", "tool4": "Oslo (NO)"}
    return Say(calls=[("find", {"city": (changed if is_new else {"tool0": "OSLO"}).get(case, "Oslo")})])


def ruled(root, server, regress):
    """With a referee's grades, in the store and on the baseline of record, and people's rulings over them."""
    server.answer = ruled_answer
    find = {"name": "find", "parameters": {"type": "object", "properties": {"city": {"type": "string"}}}}
    called = {"tools": [{"name": "find", "args": {"city": "Oslo"}, "result": "a shop"}]}
    routes = {"tool": (5, called), "label": (3, {"output": "yes"}), "prose": (2, {})}
    live_project(
        root,
        server,
        [
            {"id": f"{route}{n}", "input": f"{route}{n}", "route": route, "expect": expect}
            for route, (count, expect) in routes.items()
            for n in range(count)
        ],
        old=PRICED,
        new=PRICED,
        judges={name: server.entry("chat", name, **PRICED) for name in ("ref", "judge")},
        referee="ref",
        routes={
            "tool": {"tools": [find], "checks": [{"type": "tool-set"}, {"type": "tool-args"}]},
            "label": {"checks": [{"type": "equals"}]},
            "prose": {"checks": [{"type": "pairwise", "judge": "judge", "advisory": False}]},
        },
        promote={"samples": 3},
    )
    rulings = [
        {"case": "tool2", "ruling": "same", "reason": "The shop has moved."},
        {"case": "tool4", "ruling": "worse", "reason": "The tool takes no country code."},
        {"case": "label0", "ruling": "better"},
        {"case": "label1", "ruling": "neither", "right_answer": "maybe"},
        {"case": "prose0", "ruling": "better", "reason": "It is shorter."},
    ]
    write_lines(root / "sheet.jsonl", [row | {"author": "synthetic"} for row in rulings])
    assert regress("promote", "old") == 0
    shutil.rmtree(root / "data/store")  # Only the record has the baseline's replies, and their grades.
    commands = [["compare"], ["review", "--apply", "sheet.jsonl"], ["compare"]]
    assert [regress(*command) for command in commands] == [1, 0, 1]
    (root / "sheet.jsonl").unlink()


def _repaired_answer(call):
    """The candidate refuses `temperature`, and fences its JSON until it is told not to."""
    if call.model == "new" and "temperature" in call.body:
        return Fail(400, "Unsupported parameter: 'temperature'.", param="temperature")
    is_bare = call.model == "old" or "no code fence" in call.body["messages"][0]["content"]
    return "{}" if is_bare else "```json\n{}\n```"


def repaired(root, server, regress):
    """With a request that was adapted to the vendor, and a repair that was proven and written."""
    server.answer = _repaired_answer
    route = {"system": "Sort the ticket.", "checks": [{"type": "is-json"}]}
    live_project(
        root,
        server,
        15,
        old=PRICED,
        new=PRICED | {"adapt": True, "params": {"temperature": 0}},
        routes={"default": route},
    )
    assert [regress("compare"), regress("fix", "--write")] == [1, 0]


def pending(root, server, regress):
    """With a batch for each model that was submitted, and not waited for."""
    server.answer, server.is_busy = lambda call: "yes", True
    live_project(root, server, 3, old=PRICED, new=PRICED)
    assert regress("compare", "--batch", "--no-wait") == 3
    files = {name: [line.decode() for line in lines] for name, lines in server.files.items()}
    (root / AT_THE_VENDOR).write_text(json.dumps({"batches": server.batches, "files": files}))


def store(make, name, **environment):
    with tempfile.TemporaryDirectory() as folder, Vendor(port=PORT) as server:
        root, environment = Path(folder), environment | {KEY_VARIABLE: "synthetic"}
        make(root, server, lambda *command: run(root, "regress", *command, **environment).code)
        shutil.copytree(root, RELEASES / name, ignore=shutil.ignore_patterns(*_LEFT_OUT))


def main(release=None):
    release = release or version("regress-pipeline")
    store(shop, release)
    store(wired, f"{release}-wired", DEPLOY="blue")
    for make in (judged, ruled, repaired, pending):
        store(make, f"{release}-{make.__name__}")


if __name__ == "__main__":
    main(*sys.argv[1:])
