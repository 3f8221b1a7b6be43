"""The pages that show a terminal, followed as a reader would: each command exits and prints as shown."""

import re
import shlex
import sys

import pytest
import yaml

from regress_pipeline.example import write_example
from regress_pipeline_tests.checks.desk import Desk, production
from regress_pipeline_tests.manual.pages import DOCS, blocks, with_fragment

pytestmark = pytest.mark.slow


def plain_lines(text):
    """Without the padding and the rules of tables."""
    return [" ".join(line.split()) for line in text.splitlines() if line.strip(" ─")]


def shows(excerpt, output):
    pattern = "".join(
        "(?:.*\n)*?" if line == "..." else f"{re.escape(line)}\n" for line in plain_lines(excerpt)
    )
    return re.fullmatch(pattern, "".join(f"{line}\n" for line in plain_lines(output))) is not None


def follow(page, regress, root, languages=("console", "yaml")):
    """A block of YAML is an edit to regress.yaml. A command exits 0, unless its comment says otherwise."""
    config, exits = root / "regress.yaml", []
    for block in blocks(page, *languages):
        if block.info == "yaml":
            edited = with_fragment(yaml.safe_load(config.read_text()), block.content)
            config.write_text(yaml.safe_dump(edited, sort_keys=False))
            continue
        for step in re.split(r"^\$ regress ", block.content, flags=re.M)[1:]:
            line, _, excerpt = step.partition("\n")
            outcome = regress(*shlex.split(line, comments=True))
            assert outcome.code == int(line.partition("# exits ")[2] or 0), f"{line}\n{outcome.text}"
            assert shows(excerpt, outcome.out or outcome.err), f"{line}\n{outcome.text}"
            exits.append(outcome.code)
    return exits


def test_the_main_pages_lead_from_an_empty_folder_to_a_promotion(tmp_path, regress):
    """The first page's YAML is for the reader's own project."""
    exits = follow(DOCS / "start.md", regress, tmp_path, ["console"])
    for page in ("review.md", "fix.md", "ci.md"):
        exits += follow(DOCS / page, regress, tmp_path)

    assert set(exits) == {0, 1, 2}
    record = (tmp_path / "data/baselines/v1.0.0.jsonl").read_text().splitlines()
    assert yaml.safe_load(record[0])["model"] == "good"


def test_the_audit_that_is_quoted_is_the_examples(tmp_path, regress):
    write_example(tmp_path)
    assert follow(DOCS / "checks.md", regress, tmp_path, ["console"]) == [0]


def test_the_agents_page_leads_to_a_red_gate_and_then_plugs_in_real_tools(
    tmp_path, regress, server, monkeypatch
):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tools,) = blocks(page := DOCS / "agents.md", "python")
    (tmp_path / "hotel_tools.py").write_text(tools.content)
    desk = Desk(tmp_path, server, monkeypatch, 12)
    desk.agent = lambda n: [step for step in production(n) if step != "cancel_booking" or n > 2]

    assert follow(page, regress, tmp_path) == [0, 1]

    line = re.search(r"`(tool_function: .*?)`", page.read_text())[1]
    config = yaml.safe_load((tmp_path / "regress.yaml").read_text())
    config["routes"]["default"] |= yaml.safe_load(line)
    (tmp_path / "regress.yaml").write_text(yaml.safe_dump(config))
    assert regress("compare").code == 1
    assert any('"booking"' in call.results[1] for call in server.calls if call.results[1:])
