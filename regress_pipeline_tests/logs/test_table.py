import json

import pytest

from regress_pipeline.config.logs import LogColumns, LogsConfig
from regress_pipeline.errors import RegressError
from regress_pipeline.logs.formats import table
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.times import milliseconds
from regress_pipeline.logs.turn import Turn
from regress_pipeline_tests.logs.projects import project_with

ROW = {"input": "Q", "output": "A"}


def turn(record, **settings):
    return table.turn(record, LogsConfig(paths=["a"], **settings))


def test_every_field_of_a_turn_can_be_mapped():
    assert LogColumns.model_fields.keys() == Turn.model_fields.keys() - {"settings", "input_attachments"}


def test_a_misspelt_field_gets_the_nearest_name(tmp_path):
    with pytest.raises(RegressError, match="Did you mean 'output'"):
        project_with(tmp_path, logs={"paths": ["a"], "columns": {"ouput": "answer"}})


@pytest.mark.parametrize("spell", [json.dumps, repr])
def test_only_structured_cells_are_decoded(spell):
    texts = {"request_id": "007", "input": '{"a":  1}', "output": "NULL", "system": "[1]"}
    lists = {"history": [{"role": "user", "content": None}], "tool_calls": [{"name": "f"}], "tags": ["edge"]}
    row = texts | {field: spell(value) for field, value in lists.items()} | {"route": "", "tools": "NULL"}
    assert turn(row) == Turn.model_validate(texts | lists)


def test_columns_and_paths_are_mapped():
    record = {
        "SampleRequest": "Q",
        "body": '{"choices": [{"text": "A"}]}',
        "meta.app": "shop",
        "tags": "a; edge",
    }
    config = LogsConfig(
        paths=["a"],
        columns={"input": "SampleRequest", "output": "body.choices.0.text"},
        route_field="meta.app",
    )
    found = table.turn(record, config)
    assert (found.input, found.output, found.route, found.tags) == ("Q", "A", "shop", ["a", "edge"])
    assert table.recognises(record, config)
    assert not table.recognises(record, LogsConfig(paths=["a"]))


def test_a_row_with_no_id_gets_one_from_what_it_says():
    assert turn(ROW).request_id == turn({"request_id": "", "history": "[]", "n": 1} | ROW).request_id
    assert turn(ROW).request_id != turn(ROW | {"input": "other"}).request_id


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"input": "secret"}, "`output` is missing"),
        (ROW | {"input": ""}, "`input` is missing"),
        (ROW | {"history": '[{"role": "secret'}, "`history` is malformed"),
    ],
)
def test_an_unusable_row_is_not_quoted(record, cause):
    with pytest.raises(UnusableError, match=f"^{cause}$"):
        turn(record)


@pytest.mark.parametrize("text", ["1234.5", "1234,5", "1,234.5", "1.234,5", "1 234,5"])
def test_a_number_is_read_in_any_clear_spelling(text):
    assert turn(ROW | {"latency_ms": text}).latency_ms == 1234.5


@pytest.mark.parametrize(
    "text",
    [
        "2026/03/14 18:00",
        "14/03/2026 18:00:00",
        "3/14/26 6:00 PM",
        "14.03.2026 18:00",
        "March 14th, 2026 at 6:00 pm",
        "Sat, 14 Mar 2026 18:00:00 GMT",
        "2026-03-14 18:00:00 UTC",
        "46095.75",
    ],
)
def test_a_time_is_read_in_any_clear_spelling(text):
    assert turn(ROW | {"ts": text}).ts == "2026-03-14T18:00:00"


def test_an_ambiguous_time_is_never_guessed_and_matters_only_to_a_filter():
    row = ROW | {"ts": "01/02/2026"}
    assert milliseconds(turn(row).ts) is None
    with pytest.raises(UnusableError, match="`ts` is ambiguous"):
        turn(row, filter={"since": "2026-01-01"})
