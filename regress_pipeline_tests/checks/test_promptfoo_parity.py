"""The verdicts that benchmarks/promptfoo_parity.py confirms on the real promptfoo, without promptfoo."""

import re
from pathlib import Path

import pytest

from benchmarks.promptfoo import Promptfoo
from benchmarks.promptfoo_parity import load_pairs, our_verdicts

PAIRS = list(load_pairs())
TYPES = sorted({pair.assertion["type"] for pair in PAIRS})
PAGE = (Path(__file__).parents[2] / "docs" / "promptfoo-parity.md").read_text(encoding="utf-8")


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
    assert set(re.findall(r"^\| `([a-z-]+)` \|", PAGE, re.MULTILINE)) == {p.differs for p in PAIRS} - {None}
    assert f"{sum(pair.ours == pair.theirs for pair in PAIRS)} of {len(PAIRS)} pairs" in PAGE


def test_promptfoo_is_not_run_outside_its_network_namespace(tmp_path):
    with pytest.raises(RuntimeError, match="loopback_only"):
        Promptfoo(tmp_path).run("--version", cwd=tmp_path)
