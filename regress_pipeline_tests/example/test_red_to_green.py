"""The example's bad candidate, served live so that a prompt can change what it says."""

import json

import pytest

from regress_pipeline.example import write_example
from regress_pipeline_tests.loopback import Say

BARE = "No code fence. Anything that can hurt the rider is unsafe."
PARSER = """
import json

def clean(text):
    ticket = json.loads(text)
    return ticket | {"note": " ".join(ticket["note"].split()[:15])}
"""


def by_id(path):
    return {line["id"]: line for line in map(json.loads, path.read_text().splitlines())}


def serve(server, root):
    """Each model says what was recorded of it. Told to, the bad one labels faults as the baseline does."""
    cases = by_id(root / "data/datasets/golden-v1.0.0.jsonl")
    ids = {(case["input"], len(case["history"])): name for name, case in cases.items()}
    recorded = {model: by_id(root / f"data/replies/{model}.jsonl") for model in ("baseline", "bad")}

    def answer(call):
        messages = call.body["messages"]
        case = ids[call.message, max(n for n, m in enumerate(messages) if m["role"] == "user") - 1]
        reply = recorded[call.model][case]
        if calls := reply["tool_calls"][len(call.results) :]:
            return Say(calls=[(c["name"], c["args"]) for c in calls if c["round"] == calls[0]["round"]])
        if BARE in messages[0]["content"]:
            ticket = json.loads(reply["output"].removeprefix("```json").strip("`\n"))
            return json.dumps(
                ticket | {"severity": json.loads(recorded["baseline"][case]["output"])["severity"]}
            )
        return reply["output"]

    server.answer = answer


@pytest.mark.slow
def test_four_decisions_take_the_example_from_red_to_green(tmp_path, regress, server):
    config = tmp_path / "regress.yaml"

    def edit(old, new):
        assert config.read_text().count(old) == 1
        config.write_text(config.read_text().replace(old, new))

    def still_red():
        return set(regress("compare", "--only-failing", "--json").diff["still_regressed"])

    write_example(tmp_path)
    regress("golden")
    serve(server, tmp_path)
    for model in ("baseline", "bad"):
        live = f"\n    provider: openai\n    base_url: {server.url}/v1\n    routes:  # {model}"
        edit(f" {{provider: recorded, path: data/replies/{model}.jsonl}}", live)
    first = regress("compare", "--json")
    red = set(first.diff["regressed_cases"])
    assert (first.code, len(red)) == (1, 17)
    assert "severity: 'unsafe' -> 'minor'" in regress("show", "repairs-035").out

    # Fix the prompt.
    edit("routes:  # bad", f"routes:\n      repairs: {{system: Sort the report as JSON. {BARE}}}")
    red -= {f"repairs-0{n}" for n in range(35, 40)}
    assert still_red() == red

    # Add a parser.
    (tmp_path / "workshop.py").write_text(PARSER)
    edit("  repairs:\n", "  repairs:\n    parser: workshop:clean\n")
    red -= {"repairs-040", "repairs-041"}
    assert still_red() == red

    # Pin the old model.
    edit("      repairs: {", "      rides: {model: baseline}\n      repairs: {")
    red = {case for case in red if not case.startswith("rides")}
    assert still_red() == red == {"billing-039", "billing-040", "billing-041", "billing-042"}
    third = regress("compare", "--json")
    assert (third.code, set(third.diff["regressed_cases"])) == (1, red)

    # Accept the rest.
    bought, written = len(server.calls), config.read_text().splitlines()
    assert regress("accept", *sorted(red), "--reason", "The refund policy changed").code == 0
    assert [line for line in config.read_text().splitlines() if line in written] == written
    assert set(by_id(tmp_path / "data/datasets/accepted-v1.0.1.jsonl")) == red

    last = regress("compare", "--json")
    assert (last.code, last.diff["dataset"], last.diff["regressed_cases"]) == (0, "v1.0.1", {})
    assert len(server.calls) == bought
    assert regress("rank", "--json").diff["models"][0]["verdict"] == "pass"
