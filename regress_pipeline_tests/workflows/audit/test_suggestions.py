import json

import pytest

from regress_pipeline_tests.projects import recorded_project, write_lines
from regress_pipeline_tests.workflows.audit.auditing import (
    INERT,
    NOTES,
    audit,
    call,
    entries,
    json_expectations,
    paste,
    project_with,
    tool_expectations,
)

NEED_LONG_TEXT = ("off-subject", "other-language", "echoed")


@pytest.mark.slow
@pytest.mark.parametrize(
    "expectations",
    [
        tool_expectations(),
        json_expectations(),
        [{"output": label} for label in ("no", "yes") * 2],
        [{"output": note} for note in NOTES],
    ],
    ids=["tools", "json", "labels", "prose"],
)
def test_every_gap_gets_a_line_that_catches_what_it_says_once_pasted(tmp_path, expectations):
    project_with(tmp_path, expectations, [INERT])
    gaps = [gap for gap in audit(tmp_path).entries if gap.suggestion or gap.kind not in NEED_LONG_TEXT]
    assert len(gaps) >= 4
    for line in {gap.suggestion.check for gap in gaps}:
        project_with(tmp_path, expectations, [INERT])
        paste(tmp_path, line)
        after = entries(audit(tmp_path))
        for gap in (gap for gap in gaps if gap.suggestion.check == line):
            assert (gap.caught, gap.suggestion.under, gap.suggestion.fails_intact) == (0, "route", 0)
            assert after[gap.kind].caught == gap.suggestion.catches > 0


@pytest.mark.slow
def test_a_pasted_line_turns_a_comparison_red_and_takes_a_row_of_its_own(tmp_path, regress):
    checks = [INERT, {"type": "fields", "value": ["note"], "advisory": True}]
    expectations = json_expectations()
    project_with(tmp_path, expectations, checks, [expect["output"] for expect in expectations])
    gap = entries(audit(tmp_path))["label-moved"]
    replies = {f"c{n}": expect["output"] for n, expect in enumerate(expectations)}
    replies[gap.missed.case] = gap.missed.damaged.output
    write_lines(tmp_path / "new.jsonl", [{"id": case, "output": text} for case, text in replies.items()])
    assert regress("compare").code == 0

    paste(tmp_path, gap.suggestion.check)

    assert gap.suggestion.check == "{type: fields, name: fields-2, value: [level]}"
    assert regress("compare", "--json").diff["regressed_cases"] == {gap.missed.case: ["fields-2"]}


def test_a_case_that_expects_nothing_gets_a_check_of_its_own(tmp_path):
    replies = [{"id": "c0", "output": "", "tool_calls": [call("day", date="2026-01-05")]}]
    project_with(tmp_path, [{}], [INERT], replies)
    before = entries(audit(tmp_path))
    assert {before.pop(kind).suggestion.under for kind in ("argument-format", "call-as-text")} == {"route"}
    assert {gap.suggestion.under for gap in before.values()} == {"case"}

    checks = [json.loads(gap.suggestion.check) for gap in before.values()]
    write_lines(tmp_path / "cases.jsonl", [{"id": "c0", "input": "q", "checks": checks}])

    after = audit(tmp_path)
    assert after.caught == after.total == len(before) + 2


def test_a_reply_is_never_suggested_as_a_template_or_a_file(tmp_path):
    (tmp_path / "name").write_text("file://name")
    for text in ("file://name", "{{input}}"):
        project_with(tmp_path, [{}], [INERT], [text])
        assert entries(audit(tmp_path))["value-changed"].suggestion is None


def test_a_pasted_line_leaves_the_implied_equals_in_place(tmp_path):
    cases = [{"id": "c0", "input": "q", "expected_output": "Done."}]
    replies = [{"id": "c0", "output": "Done.", "tool_calls": [call("save")]}]
    recorded_project(tmp_path, replies, replies, cases, routes={})
    before = entries(audit(tmp_path))

    cases[0]["checks"] = [json.loads(before["tool-dropped"].suggestion.check)]
    write_lines(tmp_path / "cases.jsonl", cases)

    after = audit(tmp_path)
    assert entries(after)["fenced"].caught_by == before["fenced"].caught_by == {"equals": 1}
    assert (entries(after)["tool-dropped"].caught, after.notes) == (1, [])


def test_a_format_rule_is_offered_where_the_arguments_already_differ_from_productions(tmp_path):
    replies = [{"id": "c0", "output": "", "tool_calls": [call("day", date="2026-01-06")]}]
    project_with(tmp_path, tool_expectations()[:1], [{"type": "tool-args"}], replies)
    gaps = entries(audit(tmp_path))
    assert (gaps["argument-value"].suggestion, gaps["argument-value"].missed.already_failing) == (
        None,
        ["tool-args"],
    )

    paste(tmp_path, gaps["argument-format"].suggestion.check)

    assert entries(audit(tmp_path))["argument-format"].caught_by == {"arg-format": 1}
