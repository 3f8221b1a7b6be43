import json

import pytest

from regress_pipeline.checks.catalog import check_types
from regress_pipeline.datasets.files.documents import identified, placed
from regress_pipeline.datasets.files.promptfoo_tests import SUPPORTED, CaseReader, check_of
from regress_pipeline.errors import RegressError
from regress_pipeline_tests.projects import live_project


def sheet(cell):
    return 'q,__expected\nhi,"' + cell.replace('"', '""') + '"\n'


def test_every_supported_assertion_is_a_check_type():
    assert check_types().keys() >= SUPPORTED


@pytest.mark.parametrize(
    ("cell", "check"),
    [
        ("contains: 09:30", {"type": "contains", "value": "09:30"}),
        ("Note: closed", {"type": "equals", "value": "Note: closed"}),
        ("007", {"type": "equals", "value": "007"}),
        ("equals:", {"type": "equals", "value": ""}),
        ("not-is-json", {"type": "not-is-json"}),
        ("grade: is polite", {"type": "llm-rubric", "value": "is polite"}),
        ("similar: hi", {"type": "similar", "value": "hi", "threshold": 0.8}),
        ("similar:cosine(0.6): hi", {"type": "similar", "value": "hi", "threshold": 0.6}),
        ("latency(1000)", {"type": "latency", "threshold": 1000}),
        ("levenshtein: hi", {"type": "levenshtein", "value": "hi", "threshold": 0.75}),
        ("file://mine.py:grade", {"type": "python", "value": "file://mine.py:grade"}),
    ],
)
def test_an_assertion_cell(read, cell, check):
    warnings = []
    assert read("t.csv", sheet(cell), warn=warnings.append)[0].checks == [check]
    assert not warnings


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (sheet("fn: output.length"), "t.csv:2: the assertion type 'javascript'"),
        (sheet("file://grade.js:f"), "'javascript'"),
        (sheet("not-rouge-n(0.5): x"), "'not-rouge-n' is not supported"),
        (sheet("python: len(output) > 1"), "inline code"),
        ("q,__expectd\na,b\n", "Did you mean '__expected'"),
        ("q,_expected1\na,b\n", "Did you mean '__expected'"),
        ("q,__expected,__threshold\na,b,high\n", "`__threshold` is 'high'"),
        ("q;__expected;__config:__expected:threshold\na;latency;1,000\n", "Write a plain number"),
        ("q,__expected,__config:__expected4:threshold\na,b,1\n", "not a column"),
        ("q,r,__expected\na,b\nc,d\ne,f\n", "t.csv:2: fewer cells"),
    ],
)
def test_a_sheet_that_cannot_be_carried_over(read, text, message):
    with pytest.raises(RegressError, match=message):
        read("t.csv", text)


def test_special_columns(read):
    row = {
        "expected": "1.10",
        "description": "N/A",
        "__expected1": "levenshtein: a",
        "__expected2": "",
        "__config:__expected1:threshold": "2",
        "__description": "about",
        "__prefix": "<",
        "__suffix": ">",
        "__providerOutput": "said",
        "__metric": "near",
        "__threshold": "0,5",
        "__metadata:kind": "x",
        "__metadata:tags[]": r"a\,b, c",
    }
    (case,) = read("t.csv", ";".join(row) + "\n" + ";".join(row.values()))
    member = {"type": "levenshtein", "value": "a", "threshold": 2, "name": "near"}
    assert case.vars == {"expected": "1.10", "description": "N/A"}
    assert case.checks == [{"type": "assert-set", "threshold": 0.5, "assert": [member]}]
    assert (case.prefix, case.suffix, case.provider_output) == ("<", ">", "said")
    assert (case.tags, case.model_extra["description"]) == (["kind:x", "a,b", "c"], "about")


def test_ids_survive_reordering_even_where_a_question_repeats(read):
    rows = ["a,x", "b,x", "a,y", "a,y"]

    def named(lines):
        return {c.id: (c.vars, c.checks) for c in read("t.csv", "\n".join(["q,__expected", *lines]))}

    assert len(named(rows)) == 4
    assert named(rows) == named(rows[::-1])
    assert named(["b,other"]).keys() < named(rows).keys()


def test_an_id_column_names_the_cases_only_if_it_can(read):
    assert [c.id for c in read("t.csv", "id,q,__expected\n1,a,x\n2,b,x")] == ["1", "2"]
    assert [c.vars["id"] for c in read("t.csv", "id,q,__expected\n1,a,x\n1,b,x")] == ["1", "1"]


def test_lists_files_and_defaults(tmp_path):
    (tmp_path / "sub").mkdir()
    for name, text in {
        "doc.txt": "{{as is}}\r\n",
        "sub/vars.yaml": "lang: [fr, de]\ndoc: file://doc.txt",
        "sub/a.tests.yaml": "- vars: vars.yaml\n  assert: [{type: equals, value: 'file://doc.txt'}]",
        "more.csv": "lang,__expected\nit,ciao",
    }.items():
        (tmp_path / name).write_bytes(text.encode())
    default = {"vars": {"tone": "warm"}, "assert": [{"type": "is-json", "weight": 0}]}
    tests = placed(["file://sub/*.tests.yaml", "more.csv"], "tests")
    reader = CaseReader(print, attaches=False)
    cases = identified(reader.drafts(tests, [tmp_path], placed(default, "defaultTest")))
    assert [c.vars["lang"] for c in cases] == ["fr", "de", "it"]
    assert cases[0].vars == {"tone": "warm", "lang": "fr", "doc": "{{as is}}"}
    assert cases[0].checks == [
        {"type": "is-json", "advisory": True, "name": "is-json (weight 0)"},
        {"type": "equals", "value": "{{as is}}"},
    ]


def test_a_judged_assertion_keeps_its_grader_and_promptfoos_threshold():
    raw = {"type": "g-eval", "value": "kind", "provider": {"id": "openai:x"}}
    assert check_of(placed(raw, "t"), []) == {
        "type": "g-eval",
        "value": "kind",
        "threshold": 0.7,
        "judge": "openai:x",
    }


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("assert:\n    - type: is-json\n    - type: javascript", "t.yaml:4: the assertion type 'javascript'"),
        ("assert: [{type: assert-set, assert: [{type: bleu}]}]", "'bleu' is not supported"),
        ("assert: [{type: contians}]", "Did you mean 'contains'"),
        ("assert: [{type: equals, transform: output.a}]", "`transform`"),
        ("assert: [{type: equals, value: 'file://v.js'}]", "JavaScript"),
        ("assert: [is-json]", "should be a mapping"),
        ("asert: []", "t.yaml:2: .*Did you mean 'assert'"),
        ("options: {transform: output.a}", "JavaScript"),
        ("provider: other", "`provider`"),
        ("vars: {a: 'file://gone.txt'}", "matches no file"),
        ("vars: {a: 'file://make.py'}", "Python"),
        ("vars: {a: &n [a, b, c, d, e, f, g], b: *n, c: *n, d: *n, e: *n}", "more than 10,000 cases"),
        ("vars: {a: b}\n- file://t.yaml", "in a circle"),
        ("vars: {a: b}\n- file://https://example.com/t.csv", "not fetched"),
    ],
)
def test_yaml_that_cannot_be_carried_over(read, test, message):
    with pytest.raises(RegressError, match=message):
        read("t.yaml", f"- description: d\n  {test}\n")


def test_a_sheet_is_compared_through_the_routes_prompt(regress, server, tmp_path):
    routes = {"shop": {"prompt": "In {{language}}: {{body}}"}}
    live_project(tmp_path, server, datasets={"v1": {"file": "t.csv", "route": "shop"}}, routes=routes)
    (tmp_path / "t.csv").write_text(
        'Language,body,__expected\nfr,{{language}},"contains-any: ""2,500"",refund"\nde,007,contians: x\n'
    )
    asked = []
    server.answer = lambda call: asked.append(json.dumps(call.body)) or "it is 2,500"
    result = regress("compare", "--json")
    assert result.rate("contains-any", "shop")["candidate"] == 1
    assert "Did you mean 'contains'" in result.out
    assert all(any(text in body for body in asked) for text in ("In fr: {{language}}", "In de: 007"))
