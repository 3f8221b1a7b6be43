from markdown_it import MarkdownIt

from regress_pipeline_tests.projects import numbered_cases, recorded_project

HOSTILE = "```\n<img src=x> ![a](b.png) [red]x[/red] \x1b[2J | `"


def test_markup_in_replies_and_names_stays_text(tmp_path, regress):
    route = "<b>a|b</b> [x](y)"
    routes = {route: {"checks": [{"type": "equals", "value": "yes"}]}}
    recorded_project(tmp_path, ["yes"], [HOSTILE], numbered_cases(1, route=route), routes=routes)

    shown = regress("compare").out

    assert "[red]x[/red]" in shown
    assert "\x1b" not in shown
    report = (tmp_path / "data/reports/v1/new/report.md").read_text()
    page = MarkdownIt("commonmark").enable("table").render(report)
    assert "&lt;img src=x&gt;" in page
    assert "<td><code>&lt;b&gt;a|b&lt;/b&gt; [x](y)</code></td>" in page
    assert not any(tag in page for tag in ("<img", "<a ", "<b>"))
