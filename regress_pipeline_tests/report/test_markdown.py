from regress_pipeline.model.diff import Metric
from regress_pipeline.report import markdown
from regress_pipeline_tests.report.diffs import case, change, diff_of, rate


def test_a_huge_comparison_fits_a_comment_and_counts_all_that_is_left_out():
    wide = "語|" * 500
    routes = [f"{n}{wide}" for n in range(300)]
    diff = diff_of(
        [case(f"c{n}", change(wide), new=wide, route=route) for n, route in enumerate(routes)]
        + [case("better", change("x", kind="fixed"), new=wide, old=wide, input=wide)],
        rates=[*(rate(status="unchanged", route=route) for route in routes), rate("the-one-that-broke")],
        metrics=[Metric(route=route, metric="latency_ms", baseline=1, candidate=2) for route in routes],
        reasons=[wide] * 50,
        notes=[wide] * 50,
    )

    report = markdown.render(diff)

    assert len(report.encode()) <= markdown.MAX_BYTES
    assert "the-one-that-broke" in report
    assert f"Left out for length: {300 - report.count('unchanged')} pass rates" in report
    left_out = " ".join(line for line in report.split("\n") if line.startswith("Left out"))
    for part in ("reasons", "more causes", "latency and cost rows", "notes", "regressed cases"):
        assert part in left_out


def test_causes_follow_the_verdict_and_each_gets_an_example_before_any_gets_two():
    common = [case(f"a{n}", change("too low"), new="x" * 800) for n in range(200)]

    report = markdown.render(diff_of([*common, case("rare", change("extra tool refund", "tool-set"))]))

    assert report.index("| 200 | `triage` | `too low`") < report.index("| Baseline |")
    assert report.index("#### `rare`") < report.index("#### `a1`")
