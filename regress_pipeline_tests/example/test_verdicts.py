from regress_pipeline.example import write_example


def test_the_bad_candidate_shows_each_silent_failure_and_the_good_one_passes(tmp_path, regress):
    write_example(tmp_path)

    bad = regress("compare", "bad", "--verbose")
    assert bad.code == 1
    for reason in (
        "expected no tool, called refund_trip",
        "list_trips.date: '2026-05-14' -> 'today'",
        "extra tool hold_bike",
        "refund_trip.reason: 'dock_fault' -> 'bike_fault'",
        "severity: 'unsafe' -> 'minor'",
        "wrapped in a code fence",
        "note: 37 words, at most 15 allowed",
    ):
        assert reason in bad.out

    good = regress("compare", "good", "--json")
    assert (good.code, good.diff["regressed_cases"], len(good.diff["fixed_cases"])) == (0, {}, 2)
