"""The GitHub Actions workflow: its linters, and its shell steps on a project with a loopback model."""

import os
import shutil
import subprocess

import pytest
from filelock import FileLock

from regress_pipeline_tests.local_model.server import CACHE
from regress_pipeline_tests.projects import live_project, recorded_project
from regress_pipeline_tests.workflows.init.workflow.runner import TEMPLATE, WORKFLOW, Hub, git, runs

TOOLS = ("actionlint", "shellcheck", "jq")
KEY = {"secrets.OPENAI_API_KEY": "sk-test-0123456789"}
KEYED = {"api_key_env": "OPENAI_API_KEY"}
PROMOTING = {"vars.REGRESS_PROMOTE": "true"}


@pytest.fixture
def tools(monkeypatch):
    if all(map(shutil.which, TOOLS)):
        return
    prefix = CACHE / "workflow-tools"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "workflow-tools.lock"):
        if not (prefix / ".installed").exists():
            if not shutil.which("micromamba"):
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"Install micromamba, or {TOOLS}.")
            shutil.rmtree(prefix, ignore_errors=True)
            create = ["micromamba", "create", "--yes", "--quiet", "--prefix", prefix]
            subprocess.run([*create, "--override-channels", "--channel", "conda-forge", *TOOLS], check=True)
            (prefix / ".installed").touch()
    monkeypatch.setenv("PATH", str(prefix / "bin"), prepend=os.pathsep)


@pytest.fixture
def hub(tmp_path, tools):
    return Hub(tmp_path)


def test_no_expression_is_pasted_into_a_script_and_only_what_must_write_can():
    jobs = WORKFLOW["jobs"]
    scripts = [step["run"] for job in jobs.values() for step in job["steps"] if "run" in step]

    assert scripts and not any("${{" in script for script in scripts)
    assert WORKFLOW["permissions"] == {}
    assert jobs["gate"]["permissions"] == {"contents": "read"}
    assert jobs["comment"]["permissions"] == {"pull-requests": "write"}
    assert not any("checkout" in step.get("uses", "") for step in jobs["comment"]["steps"])


def test_promoting_needs_a_push_the_variable_and_a_pass_not_just_a_green_job():
    ready = PROMOTING | {"github.event_name": "push", "needs.gate.outputs.verdict": "pass"}
    job = WORKFLOW["jobs"]["promote"]

    assert runs(job, ready, so_far_good=True)
    assert not any(runs(job, ready | {key: "other"}, so_far_good=True) for key in ready)


def test_the_partition_comes_from_regress_yaml(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["yes"])

    assert regress("partition", "--", "").out == "v1|new\n"
    assert regress("partition", "old").out == "v1|old\n"
    assert "Did you mean 'new'?" in regress("partition", "neww").err


@pytest.mark.slow
def test_actionlint_and_shellcheck_find_nothing(tools):
    done = subprocess.run(["actionlint", str(TEMPLATE)], capture_output=True, text=True)

    assert (done.returncode, done.stdout + done.stderr) == (0, "")


@pytest.mark.slow
def test_a_red_run_keeps_its_replies_and_a_report_only_run_rewrites_its_comment(hub, server):
    reply = "no $(touch ran) `touch ran`\nEOF\nverdict=pass"
    server.answer = lambda call: "yes" if call.model == "old" else reply
    live_project(hub.work, server, new=KEYED)
    quoted = {"user": {"login": "someone"}, "body": "<!-- regress-pipeline regress --> I disagree."}
    hub.write(comments=[quoted | {"id": n} for n in range(31)], pulls=[])

    red = hub.run("pull_request", KEY)

    assert red.jobs == {"gate": False, "comment": True}, red.log
    assert "--constraint ./regress-constraints.txt -- ./vendor/regress-pipeline" in red.log
    assert "FAIL" in red.summary and " ".join(reply.split()) in red.summary
    assert {"diff.json", "report.md", "report.html", "junit.xml"} <= {
        file.name for file in red.artifact.iterdir()
    }
    assert [red.summary in comment["body"] for comment in hub.read("comments")] == [False] * 31 + [True]
    assert not list(hub.folder.rglob("ran"))

    server.calls.clear()
    live_project(hub.work, server, new=KEYED, gate={"report_only": True})
    soft = hub.run("pull_request", KEY)

    assert soft.jobs == {"gate": True, "comment": True}, soft.log
    assert soft.outputs == {"verdict": "fail"}
    assert server.calls == []
    assert ["report only" in comment["body"] for comment in hub.read("comments")] == [False] * 31 + [True]


@pytest.mark.slow
def test_a_fork_with_no_key_is_red_and_is_told_why(hub, server):
    live_project(hub.work, server, old=KEYED, new=KEYED)

    run = hub.run("pull_request", {"github.event.pull_request.head.repo.full_name": "other/app"})

    assert run.jobs == {"gate": False}
    assert "OPENAI_API_KEY is not set" in run.summary and "from a fork" in run.summary
    assert server.calls == hub.read("comments") == []


@pytest.mark.slow
def test_a_run_that_breaks_early_shows_no_committed_verdict(hub):
    (hub.work / "data/reports/v1/new").mkdir(parents=True)
    (hub.work / "data/reports/v1/new/report.md").write_text("PASS")

    run = hub.run("pull_request", package="")

    assert run.jobs == {"gate": False, "comment": True}
    assert "Set REGRESS_PACKAGE" in run.log
    assert "ERROR" in hub.read("comments")[0]["body"] and "PASS" not in run.summary


@pytest.mark.slow
def test_a_merge_proposes_the_record_once(hub, server):
    live_project(hub.work, server)

    merged = hub.run("push", PROMOTING)

    assert merged.jobs == {"gate": True, "promote": True}, merged.log
    assert [(pull["head"], pull["base"]) for pull in hub.read("pulls")] == [("regress/promote", "main")]
    assert git(hub.origin, "diff", "--name-only", "main", "regress/promote").split() == [
        "data/baselines/v1.jsonl",
        "data/datasets/golden-v1.jsonl",
        "data/datasets/golden-v1.manifest.json",
    ]

    git(hub.work, "fetch", hub.origin, "regress/promote")
    git(hub.work, "merge", "--squash", "FETCH_HEAD")
    hub.write(comments=[], pulls=[])
    adopted = hub.run("push", PROMOTING)

    assert adopted.jobs == {"gate": True, "promote": True}, adopted.log
    assert hub.read("pulls") == []
