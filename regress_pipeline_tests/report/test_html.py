import json
import shlex
from html.parser import HTMLParser

import pytest
import yaml

from regress_pipeline.model.diff import Diff
from regress_pipeline.report import decisions, files, html, replies, tables
from regress_pipeline_tests.report.diffs import case, change, diff_of, hostile_diff, reply


def structure(diff):
    tags, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, [name for name, _ in attributes]))
    parser.feed(html.render(diff))
    return tags


def test_markup_anywhere_adds_no_element_or_attribute():
    hostile = hostile_diff("</script></title></template>\"' onload=x <img src=x><!-- {{ 7 * 7 }}")

    assert structure(hostile) == structure(hostile_diff("plain"))


def test_replies_are_in_the_file_whole_and_escaped():
    page = html.render(diff_of([case("a", change("x"), new="<b>so</b> " * 2000 + "\x1b")]))

    assert "&lt;b&gt;so&lt;/b&gt; " * 2000 + "\\x1b" in page


def test_a_broken_run_has_every_report_and_the_next_run_withdraws_them(tmp_path):
    files.publish(folder := tmp_path, Diff(verdict="error", reasons=["The key is missing."]))

    written = {path.name: path.read_text() for path in folder.iterdir()}
    assert written.keys() == {"diff.json", "report.md", "report.html", "junit.xml"}
    assert all("The key is missing." in text for text in written.values())
    files.withdraw(folder)
    assert not list(folder.iterdir())


def test_every_report_names_the_baseline_of_record_and_has_the_notes(tmp_path):
    diff = diff_of(verdict="pass", baseline_of_record="v0", notes=["The prompt changed too."])

    files.publish(folder := tmp_path, diff)

    for name in ("report.md", "report.html", "junit.xml"):
        assert "(baseline of record, from v0)" in (folder / name).read_text()
        assert "The prompt changed too." in (folder / name).read_text()


def test_calls_pair_in_any_order_and_only_what_differs_is_marked():
    old = reply("", ("find", {"at": "A", "n": 1}), ("find", {"at": "B", "n": 1}))
    new = reply("", ("find", {"n": 1.0, "at": "B"}), ("hold", {"at": "A"}), ("find", {"at": "A", "n": True}))

    before, after = replies.paired_calls(old, new)

    assert [[a.name for a in call.arguments if a.differs] for call in before] == [["n"], []]
    assert [[a.name for a in call.arguments if a.differs] for call in after] == [[], [], ["n"]]
    assert [call.name for call in before + after if call.alone] == ["hold"]


def test_fields_are_compared_through_a_fence():
    fenced = case("a", old='{"a": 1, "b": {"c": "x"}}', new='```json\n{"b": {"c": "y"}, "a": 1}\n```')

    assert replies.differing_fields(fenced.baseline, fenced.candidate) == [("b.c", "'x'", "'y'")]


@pytest.mark.parametrize("name", ["it's $(a) `b`; c: {d}", "no", "1.0", "été"])
def test_commands_and_settings_keep_a_name_whole(name):
    diff = diff_of(candidate=name)

    retry, parser, pin = (decision.text for decision in decisions.route_decisions(diff, name))

    assert shlex.split(retry) == ["regress", "compare", name, "--dataset", "v1", "--only-failing"]
    assert yaml.safe_load(parser) == {"parser": "module:function"}
    assert yaml.safe_load(pin) == {"routes": {name: {"model": "old"}}}
    assert shlex.split(decisions.accept_command(diff, [name, "b"]))[2:6] == [name, "b", "--model", name]


def test_long_values_are_shown_where_they_differ():
    old, new = (reply(json.dumps({"note": "word " * 100 + end})) for end in ("Oslo", "Bergen"))

    ((_, before, after),) = replies.differing_fields(old, new)

    assert (before[-5:], after[-7:]) == ("Oslo'", "Bergen'")


def test_a_call_in_a_history_reads_as_a_call():
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": '{"city": "Oslo"}'}}

    shown = replies.message_text({"role": "assistant", "content": None, "tool_calls": [call]})

    assert shown.replace(" ", "") == 'find({"city":"Oslo"})'


def test_a_tiny_cost_is_not_zero():
    assert [tables.amount("cost_usd", cost) for cost in (0, 0.0000012, 0.5)] == [
        "$0.00000",
        "$0.0000012",
        "$0.50000",
    ]


def test_an_id_is_never_taken_for_an_option():
    assert decisions.show_command(diff_of(), "--help") == "regress show --model new --dataset v1 -- --help"
