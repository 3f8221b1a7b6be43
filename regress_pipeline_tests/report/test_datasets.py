from regress_pipeline.datasets.versions.manifest import Stratum
from regress_pipeline.report.datasets import mix_table


def test_a_behaviours_share_is_of_its_routes_turns_though_each_turn_has_several():
    counts = {"no tool": (40, 10), "single-turn": (30, 5), "multi-turn": (10, 5), "output = spam": (4, 2)}
    mix = [Stratum(route="r", behaviour=name, logged=n, drawn=m) for name, (n, m) in counts.items()]

    assert [row[2:] for row in mix_table(mix).rows] == [
        ["40 (100.0%)", "10 (100.0%)"],
        ["30 (75.0%)", "5 (50.0%)"],
        ["10 (25.0%)", "5 (50.0%)"],
        ["4 (10.0%)", "2 (20.0%)"],
    ]
