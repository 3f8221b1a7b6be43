"""A stored result stands only while all that it rests on is unchanged, and then it is free."""

import shutil
import sys

import pytest

from regress_pipeline.usercode import code_hash
from regress_pipeline_tests.hardening.stored import KEY_VARIABLE, RELEASES, vouch_for_the_agent, write_app
from regress_pipeline_tests.projects import live_project, recorded_project
from regress_pipeline_tests.replay.providers.calling import make

pytestmark = pytest.mark.slow

YES = [{"type": "equals", "value": "yes"}]


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_a_headers_variable_is_part_of_the_request_unless_it_is_a_credential(
    tmp_path, server, regress, monkeypatch
):
    server.answer = lambda call: "no" if call.headers.get("x-deployment") == "green-7" else "yes"
    headers = {"x-deployment": "${DEPLOY}", "x-api-key": "${GATEWAY}"}
    live_project(tmp_path, server, new={"headers": headers}, gate={"samples": 1})

    def compared(deploy, secret):
        monkeypatch.setenv("DEPLOY", deploy)
        monkeypatch.setenv("GATEWAY", secret)
        server.calls.clear()
        return regress("compare").code, len(server.calls)

    assert compared("blue-7", "hush-1") == (0, 6)
    assert compared("green-7", "hush-1") == (1, 3)
    assert compared("blue-7", "hush-2") == (0, 0)
    assert regress("promote").code == 0
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(value in written for value in (b"blue-7", b"green-7", b"hush-"))


@pytest.mark.parametrize(
    ("header", "value", "counts"),
    [
        ("x-portkey-provider", "${WHO}", True),
        ("x-design", "v-${WHO}", True),
        ("x-config", "${WHO};${MY_TOKEN}", True),
        ("x-config", "${MY_TOKEN}", False),
        ("x-gateway", "Bearer ${WHO}", False),
        ("Helicone-Auth", "${WHO}", False),
        ("X-ApiKey", "${WHO}", False),
        ("x-token", "{}", False),
    ],
)
def test_which_header_values_count(server, monkeypatch, header, value, counts):
    identities = []
    for setting in ("one", "two"):
        monkeypatch.setenv("WHO", setting)
        monkeypatch.setenv("MY_TOKEN", setting)
        identities.append(make(server, "chat", headers={header: value.replace("{}", setting)}).identity)
    assert (identities[0] != identities[1]) == counts


def test_line_ends_of_a_system_file_buy_nothing(tmp_path, server, regress):
    live_project(tmp_path, server, routes={"default": {"system_file": "system.txt", "checks": YES}})
    for end in (b"\r\n", b"\n"):
        (tmp_path / "system.txt").write_bytes(b"Be kind." + end + b"Be brief.")
        assert (regress("compare").code, len(server.calls)) == (0, 6)


@pytest.mark.parametrize(
    ("code", "followed"),
    [
        ("import top", {"top.py", "deep/er.py"}),
        ("def run():\n from . import near", {"shop/near.py"}),
        ("from .sub.leaf import x", {"shop/sub/__init__.py", "shop/sub/leaf.py", "shop/near.py"}),
        ("import importlib\nimportlib.import_module('deep.er')", {"deep/er.py", "top.py"}),
        ("import json, pytest, absent\nfrom ... import beyond", set()),
        ("def broken(:", set()),
    ],
)
def test_the_projects_own_imports_are_followed_without_running_them(tmp_path, code, followed):
    others = {
        "top.py": "import deep.er",
        "deep/er.py": "import top",
        "shop/__init__.py": "raise SystemExit",
        "shop/near.py": "",
        "shop/sub/__init__.py": "",
        "shop/sub/leaf.py": "from ..near import *",
        "unused.py": "",
    }
    write(tmp_path, others | {"shop/agent.py": code})
    before, noticed = code_hash(tmp_path, "shop.agent:run"), set()
    for name, text in others.items():
        write(tmp_path, {name: text + "\n# edited"})
        noticed |= {name} if code_hash(tmp_path, "shop.agent:run") != before else set()
        write(tmp_path, {name: text})
    assert noticed == followed | {"shop/__init__.py"}


@pytest.mark.parametrize("user", ["model", "check", "parser"])
def test_a_broken_import_is_not_hidden_by_stored_results(tmp_path, regress, user):
    models = {name: {"provider": "recorded", "path": f"{name}.jsonl"} for name in ("old", "new")}
    route = {"checks": YES}
    if user == "model":
        models["new"] = {"provider": "python", "function": "front:run"}
    elif user == "check":
        route = {"checks": [{"type": "python", "value": "file://front.py:check"}]}
    else:
        route["parser"] = "front:run"
    front = "from back import fix\ndef run(t): return fix(t)\ndef check(t, context): return fix(t) == 'yes'"
    write(tmp_path, {"front.py": front, "back.py": "def fix(text): return 'yes'"})
    recorded_project(tmp_path, ["yes"], ["YES"], models=models, routes={"default": route})
    assert regress("compare").code == 0

    write(tmp_path, {"back.py": "def fix(text): return text"})
    assert "is stale" in regress("gate").text
    assert regress("compare").code == 1


@pytest.fixture
def released(tmp_path, monkeypatch):
    """With its key unset, a run that needed a call to the server would end in an error."""
    monkeypatch.delenv(KEY_VARIABLE, raising=False)
    monkeypatch.setenv("DEPLOY", "blue")
    shutil.copytree(RELEASES / "0.1.0-wired", tmp_path, dirs_exist_ok=True)
    write_app(tmp_path)
    vouch_for_the_agent(tmp_path)
    return tmp_path


def test_a_releases_replies_stand_for_the_first_values_seen_and_no_others(released, regress, monkeypatch):
    assert [regress("compare", model).code for model in ("new", "agent")] == [0, 0]
    assert not (released / "app/calls").exists()

    monkeypatch.setenv("DEPLOY", "green")
    assert f"{KEY_VARIABLE} is not set" in regress("compare", "new").text
    monkeypatch.setenv("DEPLOY", "blue")
    (released / "app/system.txt").write_bytes(b"Be kind.\nBe brief.\n")
    assert regress("compare", "new").code == 0

    (released / "app/words.py").write_text("def say(): return 'no'")
    assert regress("compare", "agent").code == 1


def test_a_releases_record_and_grades_are_still_the_baselines_in_a_fresh_clone(released, regress):
    shutil.rmtree(released / "data/store")
    assert "it was the baseline" in regress("promote", "old").out
    assert not (released / "app/calls").exists()
