"""A plan, and a model's noise, in a terminal."""

from rich.console import Console

from regress_pipeline.comparison.noise import THRESHOLDS, Noise
from regress_pipeline.comparison.plan import Plan
from regress_pipeline.errors import dollars, plural
from regress_pipeline.grouping import grouped
from regress_pipeline.report.tables import Table, percent
from regress_pipeline.report.terminal import say, show_table


def show_plan(console: Console, plan: Plan) -> None:
    rows = [[m.model, f"{m.stored:,}", f"{m.to_buy:,}", _dollars(m.cost_usd)] for m in plan.parts]
    show_table(console, Table(["Model", "Stored", "To buy", "Estimated cost"], rows, names=1))
    to_buy = plural(sum(model.to_buy for model in plan.replies), "reply", "replies")
    if unjudged := sum(judge.to_buy for judge in plan.judges):
        to_buy += f" and up to {plural(unjudged, 'grade or embedding', 'grades or embeddings')}"
    say(console, f"{to_buy} to buy on {plan.dataset}. Estimated cost: {_dollars(plan.cost_usd)}.", "bold")
    if pending := plan.pending:
        say(console, f"Pending in a batch, which the next run collects: {plural(pending, 'call')}.", "yellow")
    if plan.batch_cost_usd != plan.cost_usd:
        say(console, f"With --batch: {_dollars(plan.batch_cost_usd)}. Prompt caching may lower both.")
    if plan.confirmations_guessed:
        say(
            console,
            "Confirmations are a guess: none if the models agree, several a case if a route looks worse.",
        )
    elif plan.confirmations and plan.confirmations.to_buy:
        say(console, "These confirmations are the gate's next step, which may lead to more.")
    elif plan.confirmations and unjudged:
        say(console, "The judges' grades may lead to confirmations, which are not counted here.")
    if plan.cost_usd is None:
        needed = "" if plan.max_cost_usd is None else " With max_cost_usd set, the run needs one to start."
        say(console, f"Give a model of unknown price a `price` in regress.yaml.{needed}")
    elif plan.max_cost_usd is not None and plan.cost_usd > plan.max_cost_usd:
        say(
            console, f"That is over max_cost_usd ({plan.max_cost_usd:g}), where the run would stop.", "yellow"
        )


def _dollars(amount: float | None) -> str:
    return "unknown" if amount is None else dollars(amount)


_MOST_CASES = 20


def show_noise(console: Console, noise: Noise) -> None:
    rows = [[c.route, c.check, str(c.n), percent(c.rate), str(c.flaky)] for c in noise.checks]
    show_table(console, Table(["Route", "Check", "n", "Pass rate", "Flaky cases"], rows, names=2))
    for flaky in noise.flaky_cases[:_MOST_CASES]:
        say(console, f"  {flaky.case}: {flaky.check} passed {flaky.passed} of {flaky.samples}")
    if left_out := len(noise.flaky_cases[_MOST_CASES:]):
        say(console, f"  and {left_out:,} more with --json")
    say(console, "\nHow often a fixed rule would fail this model against itself, by max_drop:", "bold")
    shares = grouped((alarm.samples, percent(alarm.share)) for alarm in noise.false_alarms)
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
