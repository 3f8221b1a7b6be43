import pytest

from regress_pipeline.storage.tables import build_table

COLUMNS = {"text": "string", "cost": "float64", "count": "int64", "names": "string[]"}


@pytest.mark.parametrize("size", [10, 2**20 - 100, 2**20, 3_000_000])
@pytest.mark.parametrize("last", [2, 3])
def test_a_table_holds_its_values_exactly(size, last):
    rows = [
        {"text": 'a\n"b"\x00\u2028😀', "cost": 0.1 + 0.2, "count": 2**63 - 1, "names": ["", "2026-01-01"]},
        {"text": "x" * size, "cost": 5e-324, "count": -1, "names": []},
        {"text": "12", "cost": 3, "count": None, "names": None},
    ][:last]
    assert build_table(rows, COLUMNS).to_pylist() == rows


def test_a_table_has_its_columns_whatever_the_rows_have():
    assert build_table([], COLUMNS).column_names == list(COLUMNS)
    assert build_table([{"other": 1}, {}], COLUMNS).to_pylist() == [dict.fromkeys(COLUMNS)] * 2
