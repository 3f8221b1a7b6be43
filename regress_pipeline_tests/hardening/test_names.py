"""Names with slashes, quotes or dots stay text: in paths, in SQL, in reports and in the commands we print."""

import shlex
import xml.etree.ElementTree as ET

import pytest

import regress_pipeline
from regress_pipeline_tests.projects import write_config, write_lines

NAMES = [
    "../../o'brien\"; DROP TABLE subjects; --/x.y",
    "../.a",
    "/a=b/*?{c}%2E $1 \\ <i>&",
    "-" + "模型" * 45,
]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES, ids=["quotes", "dots", "signs", "long"])
def test_one_name_for_the_model_route_version_and_case(tmp_path, monkeypatch, regress, server, name):
    (root := tmp_path / "a/b/it's [x]=1").mkdir(parents=True)
    monkeypatch.chdir(root)
    server.answer = lambda call: "no" if (call.model, call.message) == (name, "q0") else "yes"
    cases = [{"id": name + "." * n, "input": f"q{n}", "route": name, "tags": [name]} for n in range(2)]
    write_lines(root / "cases.jsonl", [case | {"expected_output": "yes"} for case in cases])
    write_config(
        root,
        datasets={name: {"file": "cases.jsonl"}},
        candidate=name,
        models={"old": server.entry("chat", "old"), name: server.entry("chat", name)},
        routes={name: {"checks": [{"type": "equals", "name": name}]}},
    )
    assert regress("promote", "old").code == 0

    diff = regress("compare", "--json").diff
    assert (diff["dataset"], diff["candidate"], diff["regressed_cases"]) == (name, name, {name: [name]}), (
        diff["reasons"]
    )
    assert (name, name) in [(rate["route"], rate["check"]) for rate in diff["rates"]]
    (folder,) = root.glob("data/reports/*/*")
    assert name in [test.get("name") for test in ET.parse(folder / "junit.xml").iter("testcase")]
    assert "<i>&" not in (folder / "report.html").read_text()
    assert name in set(regress_pipeline.load_comparison(name).replies["case_id"])
    assert regress("gate").code == 1
    shown = regress("show", f"--model={name}", f"--dataset={name}", "--", name)
    assert shown.code == 0 and "q0" in shown.out

    accepted = regress("accept", "--reason", name, "--", name)
    assert accepted.code == 0, accepted.text
    printed = accepted.out.partition("Next: `")[2].partition("`, then")[0]
    assert regress(*shlex.split(printed)[1:]).code == 0, printed
    assert regress("promote", "--", name).code == 0

    assert [path.name for path in tmp_path.iterdir()] == ["a"] == [root.parent.parent.name]
    assert [*root.parent.parent.iterdir(), *root.parent.iterdir()] == [root.parent, root]
    assert {path.name for path in root.iterdir()} == {"regress.yaml", "cases.jsonl", "data"}
    assert len(list(root.glob("data/baselines/*.jsonl"))) == 2
