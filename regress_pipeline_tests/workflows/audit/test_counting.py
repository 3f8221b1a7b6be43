import json

import pytest

from regress_pipeline.errors import RegressError
from regress_pipeline.workflows.audit import report
from regress_pipeline_tests.workflows.audit.auditing import (
    INERT,
    audit,
    entries,
    figures,
    json_expectations,
    project_with,
    tool_expectations,
)

TOOL_CHECKS = [
    {"type": "tool-set"},
    {"type": "answered"},
    {"type": "tool-args", "free_text": ["search.words"]},
]


def test_the_figure_drops_when_a_check_is_removed(tmp_path):
    project_with(tmp_path, tool_expectations(), TOOL_CHECKS)
    whole = audit(tmp_path)
    project_with(tmp_path, tool_expectations(), TOOL_CHECKS[:2])
    less = audit(tmp_path)

    assert figures(whole) == {
        **{"tool-added": (5, 5), "tool-dropped": (6, 6), "tool-swapped": (6, 6), "tool-for-answer": (1, 1)},
        **{"argument-value": (6, 6), "argument-format": (6, 6), "empty": (6, 6)},
        **{"fenced": (0, 6), "truncated": (0, 6), "doubled": (0, 6)},
        **{"call-repeated": (6, 6), "call-as-text": (6, 6)},
        **{"refused": (0, 5), "off-subject": (0, 6), "other-language": (0, 6), "looping": (0, 6)},
        **{"debris": (0, 6), "echoed": (0, 6), "emoji": (0, 6), "number-scaled": (2, 2)},
    }
    lost = dict.fromkeys(("argument-value", "argument-format", "call-repeated"), (0, 6))
    lost["number-scaled"] = (0, 2)
    assert figures(less) == figures(whole) | lost
    assert (whole.caught, less.caught, less.total) == (50, 30, whole.total)
    assert whole.routes[0].free_text == ["search.words"]


def test_names_do_not_matter(tmp_path):
    project_with(tmp_path, tool_expectations(), TOOL_CHECKS)
    before = figures(audit(tmp_path))
    for file in (tmp_path / "cases.jsonl", tmp_path / "regress.yaml"):
        file.write_text(
            file.read_text().replace("search", "x1").replace("words", "x2").replace('"date', '"x3')
        )
    assert figures(audit(tmp_path)) == before


@pytest.mark.parametrize(
    "checks",
    [
        [INERT, {"type": "is-json", "advisory": True}],
        [INERT, {"type": "contains", "value": "never there"}],
        [{"type": "is-json", "name": "row"}, {"type": "contains", "value": "never there", "name": "row"}],
    ],
    ids=["advisory", "fails the intact reply too", "shares a row that fails"],
)
def test_only_a_gating_row_that_passed_can_catch(tmp_path, checks):
    project_with(tmp_path, json_expectations(), checks)
    found = audit(tmp_path)
    assert (found.caught, found.total > 0) == (0, True)
    missed = entries(found)["fenced"].missed
    assert missed.already_failing or missed.advisory == ["is-json"]


def test_a_check_that_errors_catches_nothing_and_is_noted(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import json\ndef check(output, context): return bool(json.loads(output))"
    )
    project_with(tmp_path, json_expectations(), [{"type": "python", "value": "mine:check"}])
    found = audit(tmp_path)
    assert found.caught == 0
    assert "12 results errored, which is not a catch: default/python." in found.notes


def test_the_parser_runs_and_what_it_undoes_is_no_damage(tmp_path):
    (tmp_path / "app.py").write_text("def clean(text): return text[text.index('{') : text.rindex('}') + 1]")
    replies = [f"Sure: {expect['output']}" for expect in json_expectations()]
    project_with(
        tmp_path, json_expectations(), [{"type": "fields", "value": "level"}], replies, parser="app:clean"
    )
    found = figures(audit(tmp_path))
    assert (found["label-moved"], found["truncated"], "fenced" in found) == ((4, 4), (4, 4), False)


def test_checks_that_cannot_fail_say_why(tmp_path):
    checks = [
        {"type": "is-json"},
        {"type": "tool-args"},
        {"type": "contains", "value": "never there"},
        INERT | {"name": "is-json"},
        {"type": "latency", "threshold": 5},
    ]
    project_with(tmp_path, json_expectations(), checks)
    config = json.loads((tmp_path / "regress.yaml").read_text())
    config["routes"]["unused"] = {"checks": [{"type": "is-json"}]}
    (tmp_path / "regress.yaml").write_text(json.dumps(config))

    found = audit(tmp_path)

    assert [(c.route, c.type, c.why, c.tried) for c in found.cannot_fail] == [
        ("default", "tool-args", "applies_to_no_case", 0),
        ("default", "contains", "never_passed", 0),
        ("default", "not-contains", "no_mutation_failed_it", found.total),
        ("unused", "is-json", "applies_to_no_case", 0),
    ]
    assert found.notes == ["No mutation changes latency or cost, so these were not tested: default/latency."]


def test_the_limit_samples_and_says_so(tmp_path):
    project_with(tmp_path, json_expectations(), [{"type": "is-json"}])
    found = audit(tmp_path, limit=4)
    assert figures(found)["field-lost"] == (0, 4)
    assert found.notes == ["Only a seeded sample of 4 was run of default/field-lost. See --limit."]


def test_cases_with_no_reply_are_named_and_none_at_all_is_an_error(tmp_path):
    project_with(tmp_path, [{}, {"output": "yes"}, {}], [INERT], ["yes"])
    found = audit(tmp_path)
    assert found.replies == {"recorded": 1, "production": 1}
    assert "1 case (c2)" in found.notes[0]

    project_with(tmp_path, [{}], [INERT])
    with pytest.raises(RegressError, match="has a reply to damage"):
        audit(tmp_path)


def test_a_reply_stays_text_in_markdown(tmp_path):
    project_with(tmp_path, [{"output": "``` ![x](y) \x1b[2J is all that I have to say."}], [INERT])
    page = report.markdown_pages(audit(tmp_path))["missed"]
    assert "````text\nc0: is cut short\nintact:  ``` ![x](y) \\x1b[2J" in page


def test_a_share_is_never_rounded_up_to_all():
    assert [report.share(*pair) for pair in ((9999, 10000), (3, 3), (0, 0))] == ["99.9%", "100.0%", "-"]
