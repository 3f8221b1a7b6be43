"""Projects as a release left them on disk, under `releases/`. Every later release must open them.

`python -m regress_pipeline_tests.hardening.stored` adds one for this release. Never remake that of a release
that has shipped.
"""

import shutil
import tempfile
from importlib.metadata import version
from pathlib import Path

from regress_pipeline_tests.hardening.shop import shop_project
from regress_pipeline_tests.loopback import Loopback
from regress_pipeline_tests.projects import run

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


def main():
    with tempfile.TemporaryDirectory() as folder, Loopback() as server:
        root, key = Path(folder), {KEY_VARIABLE: "synthetic"}
        shop_project(root, server, api_key_env=KEY_VARIABLE)
        assert run(root, "regress", "promote", "old", **key).code == 0
        shutil.rmtree(root / "data/store")  # As in a fresh clone: only the record has the baseline's replies.
        assert run(root, "regress", "compare", "--refresh", **key).code == 1
        shutil.copytree(
            root, RELEASES / version("regress-pipeline"), ignore=shutil.ignore_patterns(*_LEFT_OUT)
        )


if __name__ == "__main__":
    main()
