"""A dataset's columns are found by their names, as a log's are."""

import pytest

from regress_pipeline.comparison.project import open_project
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.errors import RegressError
from regress_pipeline_tests.projects import write_config


def cases(root, name, text, routes=None, **dataset):
    (root / name).write_text(text)
    models = {"old": {"provider": "openai"}}
    datasets = {"v1": {"file": name} | dataset}
    write_config(root, datasets=datasets, baseline="old", candidate="old", models=models, routes=routes or {})
    return [(case.input, case.expected_output) for case in build_golden(open_project(root), "v1").cases]


@pytest.mark.parametrize(
    ("name", "text", "settings"),
    [
        ("a.jsonl", '{"question": "Q", "answer": "Said", "ground_truth": "A"}', {}),
        ("a.yaml", "- {query: Q, expected: A}", {}),
        ("a.csv", "Our questions\n\nUser Message;Reference Answer\nQ;A\n", {}),
        ("a.csv", "Frage,Soll\nQ,A\n", {"columns": {"input": "frage", "expected_output": "Soll"}}),
        ("a.jsonl", '{"item": {"text": "Q"}, "ideal": "A"}', {"columns": {"input": "item.text"}}),
    ],
)
def test_the_question_and_its_answer_are_found(tmp_path, name, text, settings):
    assert cases(tmp_path, name, text, **settings) == [("Q", "A")]


def test_a_prompts_variables_stay_variables(tmp_path):
    routes = {"default": {"prompt": "Answer {{question}}"}}
    assert cases(tmp_path, "a.csv", "question,answer\nQ,A\n", routes) == [("", None)]


def test_the_datasets_route_is_for_the_cases_that_name_none(tmp_path):
    cases(tmp_path, "a.csv", "input,route\nQ,\nR,own\n", route="r")
    assert [case.route for case in build_golden(open_project(tmp_path), "v1").cases] == ["r", "own"]


def test_a_column_that_is_not_there_is_named(tmp_path):
    with pytest.raises(RegressError, match=r"a\.csv:2: has no column 'Frag'.*'Frage'"):
        cases(tmp_path, "a.csv", "Frage,Soll\nQ,A\n", columns={"input": "Frag"})
