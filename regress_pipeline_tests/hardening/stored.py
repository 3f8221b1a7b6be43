"""Projects as a release left them on disk, under `releases/`. Every later release must open them.

`python -m regress_pipeline_tests.hardening.stored` adds those of this release. Never remake those of a
release that has shipped.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from regress_pipeline_tests.hardening.shop import answer, shop_project
from regress_pipeline_tests.loopback import Loopback, Say
from regress_pipeline_tests.projects import live_project, numbered_cases, run

RELEASES = Path(__file__).parent / "releases"
KEY_VARIABLE = "STORED_PROJECT_KEY"
"""The store's keys hold the URL of a server that is gone. With this unset, no call to it can be started."""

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


def store(make, name, **environment):
    with tempfile.TemporaryDirectory() as folder, Loopback() as server:
        root, environment = Path(folder), environment | {KEY_VARIABLE: "synthetic"}
        make(root, server, lambda *command: run(root, "regress", *command, **environment).code)
        shutil.copytree(root, RELEASES / name, ignore=shutil.ignore_patterns(*_LEFT_OUT))


def main():
    store(shop, version("regress-pipeline"))
    store(judged, f"{version('regress-pipeline')}-judged")
    store(wired, f"{version('regress-pipeline')}-wired", DEPLOY="blue")


if __name__ == "__main__":
    main()
