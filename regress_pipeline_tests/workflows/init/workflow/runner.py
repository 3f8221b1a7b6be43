"""Enough of GitHub Actions to run the workflow: its shell steps for real, and its actions as file copies."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path

import yaml

from regress_pipeline_tests.projects import BIN

TEMPLATE = files("regress_pipeline.workflows.init") / "templates" / "regress.yml"
WORKFLOW = yaml.safe_load(TEMPLATE.read_text())


def git(folder, *arguments):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    command = ["git", *settings, *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def evaluate(expression, context):
    """`context` is flat, from dotted names to values."""
    words = {"&&": " and ", "||": " or ", "!": " not ", "always()": "True", "cancelled()": "False"}

    def python(match):
        token = match[0]
        return token if token[0] == "'" else words.get(token) or repr(context.get(token, ""))

    tokens = r"'[^']*'|&&|[|]{2}|!(?!=)|[a-z][\w.]*(?:[(][)])?"
    return eval(f"({re.sub(tokens, python, expression)})")


def filled(text, context):
    def shown(match):
        value = evaluate(match[1], context)
        return json.dumps(value) if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{(.*?)\}\}", shown, str(text), flags=re.DOTALL)


def runs(item, context, so_far_good):
    condition = item.get("if", "'yes'").removeprefix("${{").removesuffix("}}")
    return (so_far_good or "()" in condition) and evaluate(condition, context)


@dataclass
class Run:
    jobs: dict[str, bool] = field(default_factory=dict)
    """Whether each job that ran was green."""
    outputs: dict[str, str] = field(default_factory=dict)
    log: str = ""
    summary: str = ""
    artifact: Path | None = None


class Hub:
    """One repository, with its cache, comments and pull requests. `work` is a developer's clone."""

    def __init__(self, folder):
        self.folder, self.origin, self.work = folder, folder / "origin", folder / "work"
        git(folder, "init", "--bare", "--initial-branch=main", "origin")
        git(folder, "init", "--initial-branch=main", "work")
        self.caches, self.count = {}, 0
        self.write(comments=[], pulls=[])
        (folder / "bin").mkdir()
        gh = Path(__file__).with_name("gh.py")
        for name, script in {"gh": f'"{sys.executable}" "{gh}" "$@"', "pip": 'echo pip "$@"'}.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / "bin" / name).chmod(0o755)

    def write(self, **state):
        (self.folder / "state.json").write_text(json.dumps(state))

    def read(self, what):
        return json.loads((self.folder / "state.json").read_text())[what]

    def run(self, event, context=(), package="./vendor/regress-pipeline"):
        """Commit what is in `work`, push it, and run the workflow on it."""
        git(self.work, "add", ".")
        git(self.work, "commit", "--allow-empty", "--message", "Change")
        git(self.work, "push", self.origin, "HEAD:main")
        self.count += 1
        sha, run = git(self.work, "rev-parse", "HEAD"), Run()
        github = {
            "event_name": event,
            "workflow": WORKFLOW["name"],
            "repository": "team/app",
            "server_url": "https://github.example",
            "ref_name": "main",
            "sha": sha,
            "run_id": self.count,
            "run_attempt": 1,
            "event.pull_request.number": 7,
            "event.pull_request.head.sha": sha,
            "event.pull_request.head.repo.full_name": "team/app",
        }
        variables = WORKFLOW["env"] | {"REGRESS_PACKAGE": package}
        context = dict(
            {f"github.{k}": v for k, v in github.items()} | {f"env.{k}": v for k, v in variables.items()},
            **dict(context),
        )
        variables |= {f"GITHUB_{k.upper()}": str(v) for k, v in github.items() if "." not in k}
        for name, job in WORKFLOW["jobs"].items():
            if runs(job, context, run.jobs.get(job.get("needs"), True)):
                run.jobs[name] = self._job(name, job, context, variables, run)
                for key, value in job.get("outputs", {}).items():
                    context[f"needs.{name}.outputs.{key}"] = run.outputs[key] = filled(value, context)
        return run

    def _job(self, name, job, context, variables, run):
        temp = self.folder / f"{self.count}-{name}"
        workspace, output, summary = temp / "workspace", temp / "output", temp / "summary"
        workspace.mkdir(parents=True)
        summary.touch()
        context |= {"github.job": name, "github.token": json.dumps(job["permissions"])}
        context["runner.temp"] = str(temp)
        environment = os.environ | variables
        environment |= {
            "PATH": os.pathsep.join([str(self.folder / "bin"), str(BIN), os.environ["PATH"]]),
            "GH_STATE": self.folder / "state.json",
            "RUNNER_TEMP": temp,
            "GITHUB_OUTPUT": output,
            "GITHUB_STEP_SUMMARY": summary,
        }
        green = True
        for step in job["steps"]:
            if not runs(step, context, green):
                continue
            if "uses" in step:
                inputs = {key: filled(value, context) for key, value in step.get("with", {}).items()}
                self._action(step["uses"].partition("@")[0], inputs, workspace, run)
                continue
            output.write_text("")
            own = {key: filled(value, context) for key, value in step.get("env", {}).items()}
            shell = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(shell, cwd=workspace, env=environment | own, capture_output=True, text=True)
            run.log += done.stdout + done.stderr
            green &= done.returncode == 0
            for key, _, value in (line.partition("=") for line in output.read_text().splitlines()):
                context[f"steps.{step['id']}.outputs.{key}"] = value
        run.summary += summary.read_text()
        return green

    def _action(self, name, inputs, workspace, run):
        path = workspace / inputs.get("path", "")
        match name.removeprefix("actions/"):
            case "checkout":
                git(workspace, "clone", "--depth", inputs.get("fetch-depth", "1"), self.origin.as_uri(), ".")
            case "cache/restore":
                if found := [key for key in self.caches if key.startswith(inputs["restore-keys"])]:
                    shutil.copytree(self.caches[found[-1]], path)
            case "cache/save":
                assert inputs["key"] not in self.caches, "A cache cannot be replaced."
                if path.exists():
                    self.caches[inputs["key"]] = shutil.copytree(path, self.folder / inputs["key"])
            case "upload-artifact":
                run.artifact = path
            case "download-artifact":
                shutil.copytree(run.artifact, path, dirs_exist_ok=True)
            case other:
                assert other == "setup-python"
