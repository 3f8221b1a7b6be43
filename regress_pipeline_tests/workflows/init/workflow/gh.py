"""A stand-in for the few `gh` commands that the workflow uses. GitHub's side is the file $GH_STATE."""

import argparse
import json
import os
import re
import subprocess
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("words", nargs="+")
for flag in ("paginate", "silent"):
    parser.add_argument(f"--{flag}", action="store_true")
for option in ("method", "field", "jq", "json", "state", "base", "head", "title", "body"):
    parser.add_argument(f"--{option}")
given = parser.parse_intermixed_args()
file = Path(os.environ["GH_STATE"])
state = json.loads(file.read_text())
comments, pulls = state["comments"], state["pulls"]


def needs(permission):
    assert os.environ.get("GH_TOKEN"), "no GH_TOKEN"
    assert json.loads(os.environ["GH_TOKEN"]).get(permission) == "write", f"HTTP 403: needs {permission}"


def show(value):
    subprocess.run(["jq", "-r", given.jq], input=json.dumps(value), text=True, check=True)


def body():
    return Path(given.field.removeprefix("body=@")).read_text()


needs("pull-requests")
match given.words, given.method:
    case ["api", "repos/team/app/issues/7/comments"], None:
        for start in range(0, len(comments), 30) if given.paginate else [0]:
            show(comments[start : start + 30])
    case ["api", "repos/team/app/issues/7/comments"], "POST":
        comments.append({"id": len(comments), "user": {"login": "github-actions[bot]"}, "body": body()})
    case ["api", path], "PATCH":
        comments[int(re.fullmatch(r"repos/team/app/issues/comments/(\d+)", path)[1])]["body"] = body()
    case ["auth", "setup-git"], None:
        needs("contents")
    case ["pr", "list"], None:
        show([pull for pull in pulls if pull["head"] == given.head])
    case ["pr", "create"], None:
        assert not any(pull["head"] == given.head for pull in pulls), "a pull request already exists"
        fields = {name: getattr(given, name) for name in ("base", "head", "title", "body")}
        pulls.append({"number": len(pulls), "isCrossRepository": False, **fields})
    case ["pr", "edit", number], None:
        pulls[int(number)]["body"] = given.body
    case _:
        parser.error(f"unknown command {given.words}")
file.write_text(json.dumps(state))
