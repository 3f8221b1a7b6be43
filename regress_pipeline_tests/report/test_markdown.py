from regress_pipeline.model.diff import Habit, Metric
from regress_pipeline.report import markdown
from regress_pipeline_tests.report.diffs import case, change, diff_of, rate


def test_a_huge_comparison_fits_a_short_comment_and_counts_what_is_left_out():
    wide = "語|\n" * 500
    routes = [f"{n}{wide}" for n in range(300)]
    diff = diff_of(
        [case(f"c{n}", change(wide), new=wide, route=route) for n, route in enumerate(routes)]
        + [case("better", change("x", kind="fixed"), new=wide, old=wide, input=wide)],
        rates=[*(rate(status="unchanged", route=route) for route in routes), rate("the-one-that-broke")],
        metrics=[Metric(route=route, metric="latency_ms", baseline=1, candidate=2) for route in routes],
        habits=[Habit(route=route, habit="bold", baseline=0, candidate=1) for route in routes],
        reasons=[wide] * 50,
        notes=[wide] * 50,
    )

    report = markdown.render(diff)

    assert len(report) < 60_000 and len(report.splitlines()) < 76
    assert "the-one-that-broke" in report and "the-one-that-broke" in markdown.rates(diff)
    for part in ("45 reasons", "295 causes", "45 notes", "297 routes"):
        assert f"Left out for length: {part}" in report
