import gzip
import json
from datetime import UTC, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from regress_pipeline.errors import RegressError
from regress_pipeline.logs.containers import jsonstream
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.sources import LogFile

RECORDS = [{"input": f'{n} }}, {{ "\\ \u2028', "history": [{"role": "user"}]} for n in range(40)]
LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)
LAYOUTS = {
    "lines": LINES,
    "compact": json.dumps(RECORDS),
    "pretty": json.dumps(RECORDS, indent=2),
    "windows": "\ufeff" + json.dumps(RECORDS, indent="\t").replace("\n", "\r\n"),
    "unindented": json.dumps(RECORDS, indent=0),
    "in a row": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.fixture
def read(tmp_path):
    def read(name, data=None, columns=()):
        if data is not None:
            (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        rejects = Rejects()
        found = list(containers.rows(LogFile(tmp_path / name, name, 0, 0), rejects, columns))
        return found, {reject.cause: reject.places for reject in rejects.by_cause()}

    return read


@pytest.fixture
def small_limit(monkeypatch):
    monkeypatch.setattr(jsonstream, "MAX_ROW_BYTES", 300)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_any_layout_of_json_gives_the_same_records(read, small_limit, layout, pack):
    found, rejects = read("a.json", pack(LAYOUTS[layout].encode()))
    assert ([record for _, record in found], rejects) == (RECORDS, {})


@pytest.mark.parametrize("form", ["{}\n{}\n{}\n", "[{},\n{},\n{}\n]"])
@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"a": "secret', "not JSON"),
        ('{"a": {"secret": 1', "not JSON"),
        ('"secret"', "not a JSON object"),
        ('{"a":' + "[" * 120 + "]" * 120 + "}", "nested more than 100 levels deep"),
        ('{"a":"' + "x" * 5000 + '"}', "longer than 300 bytes"),
    ],
    ids=["cut text", "cut object", "text", "deep", "long"],
)
def test_a_bad_record_costs_only_itself(read, small_limit, form, bad, cause):
    found = read("a.json", form.format('{"n":1}', bad, '{"n":3}'))
    assert found == ([(1, {"n": 1}), (3, {"n": 3})], {cause: ["a.json:2"]})


def test_a_gzip_file_that_is_cut_short_gives_what_it_has(read):
    found, rejects = read("a.jsonl.gz", gzip.compress(LINES.encode())[:-20])
    assert found and [record for _, record in found] == RECORDS[: len(found)]
    assert any("gzip" in cause for cause in rejects)


def test_a_csv_row_that_is_not_utf8_costs_only_itself(read):
    found = read("a.csv.gz", gzip.compress(b"Input;Output\ncaf\xe9;a\nb;c\n"))
    assert found == ([(3, {"input": "b", "output": "c"})], {"not UTF-8 text": ["a.csv.gz:2"]})


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.gz", lambda: gzip.compress(b"x\n" * 17_000_000), "more than 500 times its size"),
        ("a.csv", lambda: "input,output,input\na,b,c\n", "a.csv:1: columns 1 and 3"),
        ("a.csv", lambda: "input,output\na,b\n".encode("utf-16"), "not UTF-8"),
        ("a.csv", lambda: "question,answers\na,b\n", "no column 'answer'.*Did you mean 'answers'"),
        ("a.parquet", lambda: "PAR1 and no more", "damaged"),
        ("a.json", lambda: json.dumps([{"a": "x" * 5000}, {}]), "a.json:1: a record is longer"),
    ],
)
def test_a_fault_that_costs_the_whole_file_is_an_error(read, small_limit, name, data, message):
    with pytest.raises(RegressError, match=message):
        read(name, data(), ["question", "answer"])


def test_parquet_values_become_json_values(read, tmp_path):
    columns = {
        "ts": pa.array([datetime(2026, 1, 2, 3, tzinfo=UTC)], pa.timestamp("ns", "Europe/Oslo")),
        "cost": [Decimal("1.50")],
        "nan": [float("nan")],
        "text": [b"caf\xc3\xa9"],
        "map": pa.array([[("k", 1)]], pa.map_(pa.string(), pa.int64())),
        "calls": [[{"args": {"a": 1}}, {"args": {"b": 2}}]],
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    expected = {"ts": "2026-01-02T03:00:00+00:00", "cost": 1.5, "nan": None, "text": "café", "map": {"k": 1}}
    assert read("a.parquet") == ([(1, expected | {"calls": columns["calls"][0]})], {})


def test_a_parquet_row_with_no_json_form_costs_only_itself(read, tmp_path):
    pq.write_table(pa.table({"ts": pa.array([2**62, 0], pa.timestamp("us"))}), tmp_path / "a.parquet")
    found, rejects = read("a.parquet")
    assert (found, list(rejects.values())) == ([(2, {"ts": "1970-01-01T00:00:00"})], [["a.parquet:1"]])


def test_a_comment_above_a_document_costs_only_itself(read):
    found, rejects = read("a.json", "// exported\n" + LAYOUTS["pretty"])
    assert ([record for _, record in found], rejects) == (RECORDS, {"not JSON": ["a.json:1"]})
