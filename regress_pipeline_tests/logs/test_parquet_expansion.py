"""Real logs compress well too, and must not be taken for files that expand without bound."""

import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regress_pipeline.logs.containers import parquet

WRITERS = {
    "dictionary": {},
    "plain": {"use_dictionary": False},
    "delta": {"use_dictionary": False, "column_encoding": {"system": "DELTA_BYTE_ARRAY"}},
    "delta lengths": {"use_dictionary": False, "column_encoding": {"input": "DELTA_LENGTH_BYTE_ARRAY"}},
    "small groups": {"row_group_size": 70},
}


@pytest.mark.parametrize("writer", WRITERS)
def test_a_long_prompt_on_every_row_and_one_long_input(writer):
    history = [{"role": "user", "content": "Hello"}] * 3
    rows = [{"system": "Be kind. " * 2000, "input": f"Q{n}", "history": history} for n in range(300)]
    rows[1]["input"] *= 2_000_000
    pq.write_table(pa.Table.from_pylist(rows), stream := io.BytesIO(), compression="zstd", **WRITERS[writer])
    assert list(parquet.rows(stream)) == rows


def test_columns_of_json_and_of_categories():
    columns = {"output": pa.array(["{}"], pa.json_()), "route": pa.array(["a"]).dictionary_encode()}
    pq.write_table(pa.table(columns), stream := io.BytesIO())
    assert list(parquet.rows(stream)) == [{"output": "{}", "route": "a"}]
