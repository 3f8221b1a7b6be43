"""What `python -m benchmarks.fuzz` has found, and a few of its inputs so that it keeps working."""

import pytest

from benchmarks.fuzz import TARGETS, finding
from regress_pipeline.datasets.casefile import read_cases
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline_tests.logs.formats.exports import read
from regress_pipeline_tests.logs.projects import turn


@pytest.mark.parametrize("target", TARGETS)
def test_the_first_inputs_find_nothing(tmp_path, target):
    assert {finding(target, seed, tmp_path) for seed in range(20)} <= {None, "slow"}


@pytest.mark.parametrize("text", ["!!set", "!!map x", "!!bool x", "!!timestamp x", "!!int ''"])
def test_a_yaml_tag_that_does_not_fit_its_value(tmp_path, text):
    with pytest.raises(RegressError, match="tagged value"):
        parse_yaml(tmp_path / "a.yaml", text)


def test_a_file_reference_of_many_brackets(tmp_path):
    (tmp_path / "cases.csv").write_text(f"input,__expected\nq,starts-with: file://{'[' * 20_000}\n")
    with pytest.raises(RegressError, match=r"cases\.csv:2: a `file://` path is over"):
        read_cases(tmp_path / "cases.csv")


@pytest.mark.parametrize("latency", ["9" * 5000, "inf", "nan"], ids=["digits", "inf", "nan"])
def test_a_logged_latency_that_is_no_finite_number(tmp_path, latency):
    (found,), rejects = read(tmp_path, [turn(1, latency_ms=latency)])
    assert (found.latency_ms, rejects) == (None, {})
