import json

import pytest

from regress_pipeline.errors import RegressError

TABLES = {
    "promptfoo": [["question", "__expected"], ["a, b", "equals: 1,50"], ["two\nlines", "NULL"]],
    "variables": [["question", "history"], ["a, b", "none"], ["1e5", ""]],
    "deepeval": [["input", "expected_output", "expected_tools"], ["a, b", "1,50", "x;y"], ["2/3", "007", ""]],
    "plain": [["id", "input", "expected_output"], ["01", "a, b", "1,50"], ["02", "TRUE", "2026-01-02"]],
}


def saved(rows, separator=","):
    def quoted(cell):
        return f'"{cell}"' if separator in cell or "\n" in cell else cell

    return "".join(separator.join(map(quoted, row)) + "\n" for row in rows)


def meaning(cases):
    return [case.as_json() | {"vars": {k.lower(): v for k, v in case.vars.items()}} for case in cases]


@pytest.mark.parametrize("rows", TABLES.values(), ids=TABLES)
def test_a_table_as_people_save_it(read, rows):
    header, *body = rows
    clean, blank = meaning(read("t.csv", saved(rows))), [""] * len(header)
    assert len(clean) == 2
    for text in (
        "\ufeff" + saved(rows),
        saved(rows).replace("\n", "\r\n"),
        saved(rows, ";"),
        saved(rows, "\t"),
        "sep=;\n" + saved(rows, ";"),
        saved([["Our tests"], [], *rows]),
        saved([["Our tests", *blank[1:]], *rows], ";"),
        saved([header, blank, body[0], [], body[1], blank]),
        saved([[name.upper() for name in header], *body]),
    ):
        assert meaning(read("T.CSV", text)) == clean, text


def test_plain_columns(read):
    (case,) = read("t.csv", 'Input,Expected Output,tags,city,expect.tools,route\n{{x}},007,"a, b",NA,[],r')
    assert (case.input, case.expected_output, case.tags) == ("{{x}}", "007", ["a", "b"])
    assert (case.route, case.vars, case.expect.tools) == ("r", {"city": "NA"}, [])


def test_a_golden_is_the_same_case_in_each_of_deepevals_files(read):
    tools = [{"name": "map", "inputParameters": {"q": "x"}, "output": "here", "description": "d"}]
    golden = {"input": "where?", "actual_output": None, "context": ["a", "b"], "expected_tools": tools}
    cell = json.dumps(tools).replace('"', '""')
    (case,) = read("g.json", json.dumps([golden], indent=4))
    assert case.expect.as_json() == {"tools": [{"name": "map", "args": {"q": "x"}, "result": "here"}]}
    assert case.variables["context"] == ["a", "b"]
    assert read("g.jsonl", json.dumps(golden | {"context": "a|b"})) == [case]
    assert read("g.csv", f'input,actual_output,context,expected_tools\nwhere?,,a|b,"{cell}"') == [case]


def test_tool_names_in_a_cell(read):
    (case,) = read("g.csv", "input,expected_tools\nq,map; search")
    assert [call.name for call in case.expect.tools] == ["map", "search"]


def test_one_question_with_two_contexts_is_two_cases(read):
    lines = [json.dumps({"input": "q", "context": context}) for context in ("a|b", "c")]
    assert [case.variables["context"] for case in read("g.json", "\n".join(lines))] == ["a|b", "c"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.json", '[{"scenario": "s", "turns": []}]', "conversational"),
        ("g.csv", "scenario,expected_outcome\ns,o", "conversational"),
        (
            "g.json",
            '[{"input": "q", "source_file": null, "expectations": {"must": ["x"]}}]',
            "`expectations`",
        ),
        ("g.json", '[\n{"input": "q"},\n]', "g.json:3: is not JSON"),
        ("g.json", '[{"input": "q"}, 3]', r"g.json\[1\]: a case should be a mapping"),
        ("g.jsonl", '{"input": "q", "assert": []}', "Rename it `checks`"),
        ("g.yaml", "- input: !!binary aGk=", "tagged value"),
        ("g.xlsx", "", "is a workbook"),
        ("g.csv", "input,expected_output\n", "is empty"),
        ("g.csv", "input,Input\na,b", "are one column"),
        ("g.csv", "id,input\n1,a\n1,b", "g.csv:3: duplicate case id '1', first used at .*g.csv:2"),
        ("g.csv", "input,checks\na,contains", "g.csv:2: the cell under `checks` is not JSON"),
    ],
)
def test_a_file_that_cannot_be_read(read, name, text, message):
    with pytest.raises(RegressError, match=message):
        read(name, text)
