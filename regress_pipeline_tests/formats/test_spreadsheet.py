import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regress_pipeline.formats import csv_reading as spreadsheet
from regress_pipeline.formats.csv_reading import CsvFault, CsvRow, read_rows

NAMES = ("id", "input", "expected_output")


def read(text, expected=NAMES):
    return list(read_rows(io.StringIO(text, newline=""), expected))


@pytest.mark.parametrize(
    "text",
    [
        'id,input\n007,"1,50"\n',
        '\ufeffid,input\r\n007,"1,50"\r\n',
        'id,input\r007,"1,50"',
        "id;input\n007;1,50\n",
        "id\tinput\n007\t1,50\n",
        "\ufeffsep=;\r\nid;input\r\n007;1,50\r\n",
        "Cases, October;\n;\n\nid;input\n;\n007;1,50\n\n",
        ' ID , Input ,,\n007,"1,50",,\n',
        'id, input\n007, "1,50"\n',
        ',id,input\n0,007,"1,50"\n',
    ],
)
def test_a_file_as_saved_gives_the_same_cells(text):
    assert [row.cells for row in read(text)] == [{"id": "007", "input": "1,50"}]


def test_the_header_is_found_with_no_expected_names():
    assert read("Export, today\nq;a\n1,5;x\ny;z\n", ()) == [
        CsvRow(3, {"q": "1,5", "a": "x"}),
        CsvRow(4, {"q": "y", "a": "z"}),
    ]


def test_a_faulty_row_is_named_by_its_line_and_the_rest_are_read():
    rows = read('id,input\n1,"two\nlines"\n2,"open\n3,fine\n4,a,b\n5\n6,"x"\n7,"open\n8,last\n')
    assert [(r.line, r.cells["id"]) for r in rows if isinstance(r, CsvRow)] == [
        (2, "1"),
        (5, "3"),
        (8, "6"),
        (10, "8"),
    ]
    faults = [(r.line, r.cause[:7]) for r in rows if isinstance(r, CsvFault)]
    assert faults == [(4, "a quote"), (6, "more ce"), (7, "fewer c"), (9, "a quote")]


@pytest.mark.parametrize(
    ("header", "cause"), [("id,input,Input", "columns 2 and 3"), ('id,"input,x', "a quote is not closed")]
)
def test_a_faulty_header_ends_the_reading(header, cause):
    (fault,) = read(f"{header}\n1,a,b\n2,c,d\n")
    assert (fault.line, fault.fatal) == (1, True)
    assert cause in fault.cause


def test_a_row_past_the_limit_costs_only_itself(monkeypatch):
    monkeypatch.setattr(spreadsheet, "MAX_ROW_CHARACTERS", 50)
    fault, row = read(f"id,input\n1,{'x' * 200}\n2,b\n")
    assert (fault.line, fault.cause, row) == (
        2,
        "longer than 50 characters",
        CsvRow(3, {"id": "2", "input": "b"}),
    )


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('a1 ,;\t|"\r\né'), max_size=5), st.sampled_from(",;\t"))
def test_any_text_comes_back_unchanged(texts, delimiter):
    stream = io.StringIO(newline="")
    csv.writer(stream, delimiter=delimiter).writerows([("id", "input"), *enumerate(texts)])
    assert [row.cells["input"] for row in read(stream.getvalue())] == texts
