"""The commands that test the suite itself: its checks, its judges, and how steady its cases are."""

from pathlib import Path
from typing import Annotated

import typer

from regress_pipeline.cli.options import DatasetOption, JsonOption, ModelArgument, YesOption
from regress_pipeline.cli.output import console, print_json, say, table
from regress_pipeline.cli.running import dagster_keeps_runs, opened
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.grouping import grouped

_MOST_CASES = 20


def audit(
    dataset: DatasetOption = None,
    as_json: JsonOption = False,
    judges: Annotated[
        bool, typer.Option("--judges", help="Ask the judges about what the rest miss. This costs money.")
    ] = False,
    limit: Annotated[int, typer.Option(min=1, help="The most mutations of one kind on one route.")] = 2000,
    yes: YesOption = False,
) -> None:
    """Damage the baseline's replies as upgrades do, and see how many the checks catch. Calls no model."""
    from regress_pipeline.workflows.audit.report import show
    from regress_pipeline.workflows.audit.run import run_audit

    with opened(dataset, kind="audit", yes=yes) as run:
        run.inputs.build_golden()
        found = run_audit(run, judges=judges, limit=limit)
        if dagster_keeps_runs():
            from regress_pipeline.orchestration.audit import record

            run.inputs.default_to_baseline()
            record(run.inputs.partition, found)
    if as_json:
        return print_json(found)
    show(console(), found)


def judge_audit(
    model: ModelArgument = None,
    dataset: DatasetOption = None,
    write: Annotated[Path | None, typer.Option(help="A new CSV, for you to label.")] = None,
    read: Annotated[Path | None, typer.Option(help="That CSV, labelled.")] = None,
    size: Annotated[int, typer.Option(min=1, help="With --write: the most rows.")] = 40,
    check: Annotated[str | None, typer.Option(help="Only the check of this name.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Label a sample of the judges' calls, and see how often they agree with you. Calls no model."""
    from regress_pipeline.comparison.judge_calls import stored_calls
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.workflows import judge_audit as audit

    if (write is None) == (read is None):
        raise RegressError("Give either --write FILE, for a sample to label, or --read FILE, once you have.")
    if write and as_json:
        raise RegressError("--json goes with --read. Remove it.")
    with opened(dataset, model) as run:
        calls = run_sync(stored_calls(run, check))
    if write:
        written = plural(audit.write_sheet(write, calls, size), "call")
        say(f"Wrote {written} of {len(calls):,} to {write}.", "bold")
        return say(
            "Under `label`, write pass if `output` meets the row's rubric, criteria or reference, and fail "
            "if not. Where there is an `other_output`, write fail only if `output` is worse. "
            "Then run this again with --read.",
        )
    assert read
    found = audit.audit(calls, audit.read_labels(read))
    if as_json:
        return print_json(found)
    for call in found.wrong:
        said, meant = ("pass", "fail") if call.passed else ("fail", "pass")
        say(f"{call.case}, {call.check}: the judge said {said}, you said {meant} ({call.id})", "bold")
        for name, text in (("output", call.material["output"]), ("judge", call.reason or "")):
            say(f"  {name}: {' '.join(text.split())[:300]}")
    rows = [
        [
            c.check,
            f"{c.labelled:,}",
            f"{c.agreed / c.labelled:.0%}",
            f"{c.wrongly_passed:,} of {c.passed:,}",
            f"{c.wrongly_failed:,} of {c.failed:,}",
        ]
        for c in found.checks
    ]
    table(["Check", "Labelled", "Agreed", "Wrong passes", "Wrong fails"], rows)
    total = plural(sum(check.labelled for check in found.checks), "call")
    say(f"The judge agrees with you on {found.agreement:.0%} of {total}.", "bold")
    if found.unlabelled:
        say(f"Left out: {plural(found.unlabelled, 'row')} with no label.")
    if found.unmatched:
        say(f"Left out: {plural(found.unmatched, 'label')} with no call in this comparison.", "yellow")


def noise(
    model: Annotated[str | None, typer.Argument(help="A key under `models`. Default: the baseline.")] = None,
    dataset: DatasetOption = None,
    samples: Annotated[int, typer.Option(min=2, help="Samples of each case.")] = 6,
    refresh: Annotated[bool, typer.Option("--refresh", help="Buy them again.")] = False,
    yes: YesOption = False,
    as_json: JsonOption = False,
) -> None:
    """Run a model against itself, to see its flaky cases and how often a fixed threshold would cry wolf."""
    from regress_pipeline.comparison.noise import THRESHOLDS, measure_noise
    from regress_pipeline.eventloop import run_sync
    from regress_pipeline.report.tables import percent

    with opened(dataset, kind="noise", refresh=refresh, yes=yes) as run:
        found = run_sync(measure_noise(run, model, samples))
    found = run.inputs.screen(found)
    if as_json:
        return print_json(found)
    rows = [[c.route, c.check, str(c.n), percent(c.rate), str(c.flaky)] for c in found.checks]
    table(["Route", "Check", "n", "Pass rate", "Flaky cases"], rows)
    for flaky in found.flaky_cases[:_MOST_CASES]:
        say(f"  {flaky.case}: {flaky.check} passed {flaky.passed} of {flaky.samples}")
    if left_out := len(found.flaky_cases[_MOST_CASES:]):
        say(f"  and {left_out:,} more with --json")
    say("\nHow often a fixed rule would fail this model against itself, by max_drop:", "bold")
    shares = grouped((alarm.samples, percent(alarm.share)) for alarm in found.false_alarms)
    rows = [[f"samples: {count}", *cells] for count, cells in shares.items()]
    table(["Rule", *(f"{limit:g}" for limit in THRESHOLDS)], rows)
    for note in found.notes:
        say(note, "yellow")
    cases = plural(len({flaky.case for flaky in found.flaky_cases}), "case")
    say(
        f"{found.model} disagrees with itself on {cases} of {found.dataset}, in {found.samples} samples.",
        "bold",
    )
    say("The default, `samples: auto`, confirms a drop on fresh samples before it fails.")
