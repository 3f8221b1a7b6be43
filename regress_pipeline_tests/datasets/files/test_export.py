import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.datasets.casefile import read_cases, read_golden
from regress_pipeline.datasets.files.review_csv import write_review
from regress_pipeline.datasets.versions.golden_set import case_hashes
from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline_tests.projects import recorded_project, write_config

PIECES = [
    *"=+-@'\",;|\t\r\n\0 é\ufeff\u2028",
    "json:",
    "007",
    "1e5",
    "TRUE",
    "[]",
    "a",
    "__expected",
    "sep=;",
]
texts = st.lists(st.sampled_from(PIECES), max_size=3).map("".join)
values = st.one_of(texts, st.sampled_from([None, 0, -1.5, True, 10**30, [], {"b": [""], "a": None}]))
mappings = st.dictionaries(st.sampled_from(["a", "b", "A", "a.b", "id", " ", "=x"]), values, max_size=3)
calls = st.lists(st.fixed_dictionaries({"name": st.just("t")}, optional={"result": values}), max_size=1)
records = st.fixed_dictionaries(
    {"input": texts},
    optional={
        **dict.fromkeys(("system", "prefix", "provider_output"), texts),
        **dict.fromkeys(("note", "extra", "regress_format", "expected_tools", "odd name?"), values),
        "route": texts.filter(bool),
        "tags": st.lists(texts, max_size=2),
        "vars": mappings,
        "checks": st.lists(mappings, max_size=1),
        "history": st.lists(st.fixed_dictionaries({"role": st.just("user"), "content": values}), max_size=1),
        "expect": st.fixed_dictionaries({}, optional={"tools": calls, "json": values, "output": texts}),
    },
)


@settings(max_examples=80)
@given(st.dictionaries(texts.filter(bool), records, min_size=1, max_size=3))
def test_nothing_is_lost_and_no_cell_is_a_formula(tmp_path_factory, by_id):
    path = tmp_path_factory.getbasetemp() / "review.csv"
    cases = [Case.model_validate(record | {"id": name}) for name, record in by_id.items()]
    write_review(path, cases)
    back = read_cases(path)
    assert case_hashes(back) == case_hashes(cases)
    assert [(c.id, list(c.vars)) for c in back] == [(c.id, list(c.vars)) for c in cases]
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert not [c for row in csv.reader(stream) for c in row if c.lstrip().startswith(tuple("=+-@"))]


def test_a_review_becomes_the_next_version(regress, tmp_path):
    cases = [{"id": "c0", "input": "=1+1", "expected_output": "old"}, {"id": "c1", "input": "x" * 40_000}]
    recorded_project(tmp_path, ["yes"] * 2, ["yes"] * 2, cases)
    result = regress("export")
    assert (result.code, "as in c1" in result.err) == (0, True)
    sheet = tmp_path / "review-v1.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b"old", b"new"))
    assert "may hold a review" in regress("export").err
    write_config(tmp_path, datasets={"v2": {"file": sheet.name}})
    assert regress("golden").code == 0
    built = read_golden(tmp_path / "data/datasets/golden-v2.jsonl")
    assert [case.as_json() for case in built] == [cases[0] | {"expected_output": "new"}, cases[1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,input,regress_format\na,q,1.0\nTotal,,2", "r.csv:3: `regress_format` is '2'.* upgrade"),
        ("id,input,chekcs,regress_format\na,q,[],1", "Did you mean 'checks'"),
        ("id,input,vars,regress_format\na,q,[],1", "should be a JSON object"),
    ],
)
def test_a_damaged_review(read, text, message):
    with pytest.raises(RegressError, match=message):
        read("r.csv", text)
