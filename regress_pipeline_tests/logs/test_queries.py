"""Logs from a SQL query, and from a function of the user's."""

import json

import duckdb
import pytest

from regress_pipeline_tests.projects import BIN, run, write_config, write_lines

CALLS = """
    select 'r' || n as request_id, timestamptz '2026-01-01 00:00:00Z' + to_minutes(n) as ts,
        'Question ' || n || ' from marta.novak417@example.org' as input, 'yes' as output
    from range(300) as numbers(n)
"""
SHUFFLED = """
import random

def rows():
    numbers = list(range(300))
    random.shuffle(numbers)
    for n in numbers:
        yield ROW
"""
TURN = '{"request_id": f"r{n}", "input": f"Question {n}", "output": "yes"}'
CALL = """{"request": {"model": "m", "messages": [{"role": "user", "content": f"Question {n}"}]},
    "response": {"id": f"r{n}", "choices": [{"message": {"role": "assistant", "content": f"Answer {n}"}}]}}"""


@pytest.fixture
def drawn(tmp_path, tmp_path_factory, regress, monkeypatch):
    with duckdb.connect(tmp_path / "warehouse.duckdb") as database:
        database.execute(f"create table calls as {CALLS}; copy calls to '{tmp_path}/calls.parquet'")
    monkeypatch.setenv("REGRESS_PROJECT", str(tmp_path))
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))

    def draw(**logs):
        write_config(tmp_path, logs=logs, pii={"names": False}, datasets={"v1": {"per_route": 20}})
        done = regress("golden", "--redraw")
        if done.code:
            return " ".join(done.text.split())
        return [
            json.loads(line) for line in (tmp_path / "data/datasets/golden-v1.jsonl").read_text().splitlines()
        ]

    return draw


def test_every_source_gives_the_same_set_and_nothing_raw_is_stored(tmp_path, drawn):
    of_file = drawn(paths="calls.parquet")

    assert len(of_file) == 20
    assert drawn(database="warehouse.duckdb", query="select * from calls order by random()") == of_file
    assert drawn(query=f"attach '{tmp_path}/warehouse.duckdb' as w (read_only); from w.calls") == of_file
    assert drawn(query="select * from 'calls.parquet'") == of_file
    stored = [path for path in (tmp_path / "data").rglob("*") if path.is_file()]
    assert not [path for path in stored if b"novak417" in path.read_bytes()]


@pytest.mark.parametrize(
    "row", [TURN, '{"input": f"Question {n % 100}", "output": "yes"}'], ids=["ids", "none"]
)
def test_a_function_may_yield_its_turns_in_any_order(tmp_path, drawn, row):
    (tmp_path / "warehouse.py").write_text(SHUFFLED.replace("ROW", row))

    first = drawn(function="warehouse:rows")

    assert len({case["input"] for case in first}) == 20 and drawn(function="warehouse:rows") == first


def test_logged_calls_must_keep_their_order(tmp_path, drawn):
    (tmp_path / "warehouse.py").write_text(SHUFFLED.replace("ROW", CALL))
    assert "an `order by`" in drawn(function="warehouse:rows")

    (tmp_path / "warehouse.py").write_text(SHUFFLED.replace("ROW", CALL).replace("random.shuffle", "len"))
    cases = drawn(function="warehouse:rows")
    assert [case["expect"]["output"] for case in cases] == [
        c["input"].replace("Question", "Answer") for c in cases
    ]


def test_new_rows_are_seen_though_no_file_has_changed(tmp_path, drawn, regress, monkeypatch):
    (tmp_path / "warehouse.py").write_text(
        "import os\n" + SHUFFLED.replace("ROW", f'{TURN} | {{"route": os.environ.get("ROUTE")}}')
    )
    drawn(function="warehouse:rows")
    assert "still matches" in regress("traffic").out

    monkeypatch.setenv("ROUTE", "refunds")

    assert "New route refunds" in regress("traffic").out


@pytest.mark.parametrize(
    ("logs", "said"),
    [
        ({"format": "table"}, "needs `paths`, a `query` or a `function`"),
        ({"paths": "calls.parquet", "database": "warehouse.duckdb"}, "no `query`"),
        ({"function": "rows"}, "module:function"),
        ({"database": "absent.duckdb", "query": "from calls"}, "absent.duckdb"),
        ({"database": "warehouse.duckdb", "query": "from cals"}, "cals does not exist"),
        ({"database": "warehouse.duckdb", "query": "select input::int from calls"}, "may quote a log"),
        ({"database": "warehouse.duckdb", "query": "from calls where false"}, "no usable turn"),
        ({"query": "-- nothing"}, "`logs.query`"),
        ({"function": "warehouse:broken"}, "failed with KeyError"),
        ({"function": "warehouse:tuples"}, "it is not a dict (logs.function:1)"),
    ],
)
def test_a_fault_is_explained_and_quotes_no_row(tmp_path, drawn, logs, said):
    (tmp_path / "warehouse.py").write_text(
        "def broken(): raise KeyError('novak417')\ndef tuples(): yield (1, 2)"
    )

    found = drawn(**logs)

    assert said in found and "novak417" not in found and not (tmp_path / "absent.duckdb").exists()


def test_no_extension_is_downloaded_unasked(drawn):
    [case] = drawn(
        query="select current_setting('autoinstall_known_extensions')::text as input, 'a' as output"
    )

    assert case["input"] == "false"


def test_traffic_names_a_file_whose_lines_are_all_rejected(tmp_path, drawn, regress):
    drawn(paths=["calls.parquet", "*.jsonl"])
    write_lines(tmp_path / "tuesday.jsonl", ["not JSON"] * 20)

    said = regress("traffic").out

    assert "Every line of tuesday.jsonl was rejected" in said and "still matches" not in said


@pytest.mark.slow
@pytest.mark.parametrize("columns", ["*", "* exclude (request_id)"], ids=["ids", "none"])
def test_a_million_rows_are_drawn_from_in_under_a_gigabyte(tmp_path, columns):
    with duckdb.connect(tmp_path / "warehouse.duckdb") as database:
        database.execute("""
            create table calls as select 'r' || n as request_id, 'route' || n % 3 as route,
                'Question ' || n || repeat(' about a late order', 30) as input,
                'Answer ' || n || repeat(' with an apology', 40) as output
            from range(1_000_000) as numbers(n)
        """)
    logs = {"database": "warehouse.duckdb", "query": f"select {columns} from calls"}
    write_config(tmp_path, logs=logs, pii={"names": False}, datasets={"v1": {"per_route": 100}})
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )

    done = run(tmp_path, "python", "-c", measured, BIN / "regress", "golden")

    print(kilobytes := int(done.out.split()[-1]), "KiB")
    assert len((tmp_path / "data/datasets/golden-v1.jsonl").read_text().splitlines()) == 300
    assert kilobytes * 1024 < 1e9
