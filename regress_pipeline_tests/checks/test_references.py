"""Values that come from files and variables, and the user's own functions."""

import pytest

from regress_pipeline.checks.catalog import dependencies
from regress_pipeline.comparison.project import load_project
from regress_pipeline_tests.checks.running import assert_outcomes, judge_all, refusal
from regress_pipeline_tests.loopback import Say
from regress_pipeline_tests.projects import live_project, recorded_project

ECHO = """
import os, time

async def get_assert(output, context):
    print("noise")
    if output == "hang":
        time.sleep(600)
    return eval(output)
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_a_value_is_read_from_a_file_however_it_was_saved(folder):
    (folder / "a.txt").write_bytes(b"\xef\xbb\xbfone\r\n{{two}}\r\n")
    (folder / "b.json").write_bytes(b'\xef\xbb\xbf{"required": ["a"]}')
    (folder / "c.yaml").write_text("- no\n- 09:30\n")
    assert_outcomes(
        [
            ({"type": "equals", "value": "file://a.txt"}, "one\n{{two}}", True),
            ({"type": "contains-any", "value": ["x", "file://a.txt"]}, "one\n{{two}}", True),
            ({"type": "is-json", "value": "file://b.json"}, "{}", False),
            ({"type": "contains-all", "value": "file://c.yaml"}, "no, 09:30", True),
        ],
        vars={"two": "2"},
    )


def test_a_file_that_gives_no_value_is_refused(folder):
    (folder / "empty.yaml").write_text("")
    (folder / "broken.json").write_text("{")
    causes = {
        "gone.txt": "cannot be read",
        "empty.yaml": "is empty",
        "broken.json": "not JSON",
        "a.js:f": "is code",
    }
    for name, cause in causes.items():
        assert cause in refusal({"type": "not-contains", "value": f"file://{name}"})


def test_a_variable_names_no_file_and_alone_keeps_its_shape(folder):
    (folder / "a.txt").write_text("secret")
    link = {"type": "equals", "value": "{{link}}"}
    assert_outcomes(
        [
            (link, "file://a.txt", True),
            ({"type": "assert-set", "assert": [link]}, "file://a.txt", True),
            ({"type": "contains", "value": "{% raw %}file://{% endraw %}"}, "file://", True),
            ({"type": "contains-all", "value": "{{ terms }}"}, "c a,b", True),
            ({"type": "equals", "value": "{{order}}"}, '{"n":1}', True),
            ({"type": "number", "value": "{{zero}}"}, "0.0", True),
        ],
        vars={"link": "file://a.txt", "terms": ["a,b", "c"], "order": {"n": 1}, "zero": 0},
    )


def test_what_a_function_may_return(folder):
    (folder / "echo.py").write_text(ECHO)
    check = {"type": "python", "value": "file://echo.py", "config": {"k": 1}}
    scored = check | {"value": "echo:get_assert", "threshold": 0.5}
    half, never = {"type": "assert-set", "threshold": 0.5}, {"type": "contains", "value": "never"}
    unclear = (
        "file://echo.py returned {}. Return True, False, a score, or a dict whose `pass` is True or False."
    )
    assert_outcomes(
        [
            (check, "context['vars']['city'] == 'Oslo' and context['config'] == {'k': 1}", True),
            (check, "0", "file://echo.py returned 0"),
            (check, "0.1", True),
            (check, "'False'", False),
            (check, "{'pass': False, 'reason': 'too long'}", "too long"),
            (scored, "0.5", True),
            (scored, "{'pass': True, 'score': 0.4}", "scored 0.4, below 0.5"),
            (check, "None", ("errored", unclear.format(None))),
            (check, "float('nan')", ("errored", unclear.format("nan"))),
            (check, "{'pass': 'false'}", ("errored", unclear.format({"pass": "false"}))),
            (check, "1 / 0", ("errored", "echo:get_assert raised ZeroDivisionError: division by zero")),
            (check, "True", True),
            ({"type": "assert-set", "assert": [check]}, "0.1", True),
            (half | {"assert": [check]}, "0.1", "scored 0.1, below 0.5"),
            (half | {"assert": [check | {"type": "not-python"}]}, "0.1", True),
            (half | {"assert": [{"type": "assert-set", "assert": [check, never]}]}, "1", True),
        ],
        vars={"city": "Oslo"},
    )


@pytest.mark.parametrize(
    ("function", "output", "cause"),
    [
        ("get_assert", "hang", "took over 0.2 s"),
        ("get_assert", "os._exit(0)", "ended its"),
        ("x", "", "loaded"),
    ],
)
def test_a_function_that_gives_no_answer_is_an_error(folder, function, output, cause):
    (folder / "echo.py").write_text(ECHO)
    check = {"type": "not-python", "value": f"echo:{function}", "timeout": 0.2 if output == "hang" else 30}
    for status, reason in judge_all([(check, output)] * 2):
        assert (status, cause in reason) == ("errored", True)


def test_only_a_named_function_is_run(folder):
    assert "inline code is not run" in refusal({"type": "python", "value": "len(output) > 3"})
    assert "no module gone" in refusal({"type": "python", "value": "gone:check"})
    assert "not a file" in refusal({"type": "python", "value": "file://gone.py:check"})


def test_an_edited_function_makes_results_stale_and_is_run_anew(tmp_path, regress):
    routes = {"default": {"checks": [{"type": "python", "value": "mine:check"}]}}
    recorded_project(tmp_path, ["a"], ["b"], routes=routes)
    (tmp_path / "mine.py").write_text("def check(output, context): return output in 'ab'")
    assert regress("compare", "--json").rate("python")["candidate"] == 1

    (tmp_path / "mine.py").write_text("def check(output, context): return output in 'ac'")
    stale = regress("gate")
    assert (stale.code, "check_results" in stale.text) == (2, True)
    assert regress("compare", "--json").rate("python")["candidate"] == 0


def test_results_rest_on_the_files_that_values_name(tmp_path):
    recorded_project(tmp_path, ["a"], ["a"])
    entries = [{"type": "assert-set", "assert": [{"type": "contains-any", "value": ["file://a.txt"]}]}]
    found = []
    for text in ("one", "two"):
        (tmp_path / "a.txt").write_text(text)
        found.append(list(dependencies(entries, load_project(tmp_path))))
    assert found[0] != found[1]


def test_an_empty_cut_off_reply_does_not_get_by_on_not_contains(tmp_path, server, regress):
    server.answer = lambda call: "fine" if call.model == "old" else Say("", finish="length")
    live_project(
        tmp_path, server, routes={"default": {"checks": [{"type": "not-contains", "value": "sorry"}]}}
    )
    outcome = regress("compare", "--json")
    assert (outcome.code, outcome.rate("completed")["candidate"]) == (1, 0)
