import csv
import json

from typer.main import get_command

from regress_pipeline.cli.main import app
from regress_pipeline_tests.projects import live_project, recorded_project, run

_ARGUMENTS = {
    "compare": [[], ["--only-failing"]],
    "datasets": [[], ["v1", "v1"]],
    "judge-audit": [["--read", "labels.csv"]],
    "noise": [["--samples", "2"]],
}


def test_every_json_output_carries_its_format(tmp_path, regress, server):
    verdict = json.dumps({"reason": "fine", "pass": True, "score": 1})
    server.answer = lambda call: verdict if call.body["model"] == "judge" else "yes"
    checks = [{"type": "equals", "value": "yes"}, {"type": "llm-rubric", "value": "Agrees."}]
    judges = {"default": server.entry("chat", "judge")}
    live_project(tmp_path, server, judges=judges, routes={"default": {"checks": checks}})
    assert regress("compare").code == regress("judge-audit", "--write", "labels.csv").code == 0
    sheet = tmp_path / "labels.csv"
    rows = [row | {"label": "pass"} for row in csv.DictReader(sheet.read_text("utf-8-sig").splitlines())]
    with sheet.open("w", newline="") as stream:
        csv.writer(stream).writerows([rows[0], *(row.values() for row in rows)])

    formats = {}
    for name, command in get_command(app).commands.items():
        if any("--json" in parameter.opts for parameter in command.params):
            for arguments in _ARGUMENTS.get(name, [[]]):
                printed = json.loads(regress(name, *arguments, "--json").out)
                items = printed if isinstance(printed, list) else [printed]
                formats[" ".join([name, *arguments])] = {item.get("format") for item in items}

    assert formats.keys() >= {"compare", "gate", "audit", "datasets"}
    assert [command for command, found in formats.items() if found != {1}] == []


def test_a_terminal_that_lacks_a_letter_stops_no_command_and_spoils_no_json(tmp_path, regress):
    recorded_project(tmp_path, ["yes"], ["yes"], datasets={"v1": {"file": "cases.jsonl", "note": "日本語"}})
    assert regress("golden").code == 0

    shown = run(tmp_path, "regress", "datasets", PYTHONIOENCODING="ascii")
    printed = run(tmp_path, "regress", "datasets", "--json", PYTHONIOENCODING="ascii")

    assert shown.code == 0 and "???" in shown.out
    assert json.loads(printed.out)[0]["note"] == "日本語"
