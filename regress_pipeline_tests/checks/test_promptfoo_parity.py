"""The verdicts that benchmarks/promptfoo_parity.py confirms on the real promptfoo, without promptfoo."""

import pytest

from benchmarks.promptfoo import Promptfoo
from benchmarks.promptfoo_parity import load_pairs, our_verdicts
from regress_pipeline_tests.manual.pages import DOCS, code, table

PAIRS = list(load_pairs())
TYPES = sorted({pair.assertion["type"] for pair in PAIRS})


@pytest.fixture(scope="module")
def verdicts(tmp_path_factory):
    return list(zip(PAIRS, our_verdicts(PAIRS, tmp_path_factory.mktemp("parity")), strict=True))


@pytest.mark.parametrize("kind", TYPES)
def test_the_verdict_is_promptfoos(verdicts, kind):
    shared = [
        (pair, found) for pair, found in verdicts if pair.assertion["type"] == kind and not pair.differs
    ]
    assert {"pass", "fail"} <= {pair.theirs for pair, _ in shared}
    assert [f"{pair}: {found}" for pair, found in shared if found[0] != pair.theirs] == []


def test_a_deliberate_difference_still_holds(verdicts):
    assert [f"{pair}: {found}" for pair, found in verdicts if pair.differs and found[0] != pair.ours] == []


def test_the_docs_give_the_figure_and_explain_every_difference():
    explained = {name for row in table(DOCS / "migrating.md", "Name") for name in code(row[0])}
    assert explained == {pair.differs for pair in PAIRS} - {None}
    figure = f"{sum(pair.ours == pair.theirs for pair in PAIRS)} of {len(PAIRS)} pairs"
    assert figure in (DOCS / "benchmarks.md").read_text(encoding="utf-8")


def test_promptfoo_is_not_run_outside_its_network_namespace(tmp_path):
    with pytest.raises(RuntimeError, match="loopback_only"):
        Promptfoo(tmp_path).run("--version", cwd=tmp_path)
