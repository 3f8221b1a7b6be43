from base64 import b64decode
from xml.etree import ElementTree

from regress_pipeline.model.diff import Diff
from regress_pipeline.orchestration.chart import MOST_ROWS, chart
from regress_pipeline.orchestration.verdict_metadata import of_diff
from regress_pipeline_tests.projects import recorded_project


def words_in(picture):
    svg = ElementTree.fromstring(b64decode(picture.partition("base64,")[2].removesuffix(")")))
    return list(svg.itertext())


def test_the_story_of_a_regression(tmp_path, regress):
    checks = [{"type": "fields", "value": ["priority"], "name": "<b>&\x1b"}]
    urgent, high = '{"priority": "urgent"}', '{"priority": "high"}'
    cases = [{"id": f"c{n}", "input": f"q{n}", "expect": {"json": {"priority": "urgent"}}} for n in range(4)]
    recorded_project(
        tmp_path, [urgent] * 4, [high] * 3 + [urgent], cases, routes={"default": {"checks": checks}}
    )
    diff = Diff.model_validate(regress("compare", "--json").diff)

    shown = of_diff(diff, tmp_path, {})

    assert shown["largest_cause"] == "priority: urgent to high (3 cases on default)"
    assert "`c0`, `c1`, `c2`" in shown["top_causes"].value
    assert (shown["all_checks_pass_percent"], shown["baseline_pass_percent"]) == (25.0, 100.0)
    assert {"default / <b>&\\x1b", "100.0% → 25.0% regressed"} <= set(words_in(shown["chart"].value))

    steady = diff.rates[0].model_copy(update={"status": "unchanged", "candidate": 1.0})
    long = words_in(chart(diff.model_copy(update={"rates": [steady] * (MOST_ROWS + 1) + diff.rates})))
    assert {"100.0% → 25.0% regressed", "2 more rows are in the table."} <= set(long)

    untrusted = of_diff(diff.model_copy(update={"verdict": "error"}), tmp_path, {})
    assert [key for key, value in untrusted.items() if isinstance(value, int | float)] == [
        "dagster/row_count"
    ]
