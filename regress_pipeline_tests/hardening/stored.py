"""Projects as a release left them on disk, under `releases/`. Every later release must open them.

`python -m regress_pipeline_tests.hardening.stored` adds those of this release. Never remake those of a
release that has shipped.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from regress_pipeline_tests.hardening.shop import answer, shop_project
from regress_pipeline_tests.loopback import Loopback
from regress_pipeline_tests.projects import live_project, run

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


def store(make, name, **environment):
    with tempfile.TemporaryDirectory() as folder, Loopback() as server:
        root, environment = Path(folder), environment | {KEY_VARIABLE: "synthetic"}
        make(root, server, lambda *command: run(root, "regress", *command, **environment).code)
        shutil.copytree(root, RELEASES / name, ignore=shutil.ignore_patterns(*_LEFT_OUT))


def main():
    store(shop, version("regress-pipeline"))
    store(judged, f"{version('regress-pipeline')}-judged")


if __name__ == "__main__":
    main()
