"""A model's noise in the terminal."""

from rich.console import Console

from regress_pipeline.errors import plural
from regress_pipeline.report.tables import Table, percent
from regress_pipeline.report.terminal import say, show_table
from regress_pipeline.workflows.noise import THRESHOLDS, Noise

_MOST_CASES = 20


def show_noise(console: Console, noise: Noise) -> None:
    rows = [[c.route, c.check, str(c.n), percent(c.rate), str(c.flaky)] for c in noise.checks]
    show_table(console, Table(["Route", "Check", "n", "Pass rate", "Flaky cases"], rows, names=2))
    for flaky in noise.flaky_cases[:_MOST_CASES]:
        say(console, f"  {flaky.case}: {flaky.check} passed {flaky.passed} of {flaky.samples}")
    if left_out := len(noise.flaky_cases[_MOST_CASES:]):
        say(console, f"  and {left_out:,} more with --json")
    say(console, "\nHow often a fixed rule would fail this model against itself, by max_drop:", "bold")
    shares: dict[int, list[str]] = {}
    for alarm in noise.false_alarms:
        shares.setdefault(alarm.samples, []).append(percent(alarm.share))
    rows = [[f"samples: {count}", *cells] for count, cells in shares.items()]
    show_table(console, Table(["Rule", *(f"{limit:g}" for limit in THRESHOLDS)], rows, names=0))
    for note in noise.notes:
        say(console, note, "yellow")
    cases = plural(len({flaky.case for flaky in noise.flaky_cases}), "case")
    say(
        console,
        f"{noise.model} disagrees with itself on {cases} of {noise.dataset}, in {noise.samples} samples.",
        "bold",
    )
    say(console, "The default, `samples: auto`, confirms a drop on fresh samples before it fails.")
