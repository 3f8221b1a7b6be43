"""A ranking, an acceptance and a partial run, in a terminal."""

from rich.console import Console

from regress_pipeline.comparison.latest import compare_command
from regress_pipeline.config.project import Partition
from regress_pipeline.datasets.versions.accepted import accepted_file
from regress_pipeline.errors import plural, some
from regress_pipeline.report.tables import Table, change_line, nothing_read, percent
from regress_pipeline.report.terminal import say, show_table
from regress_pipeline.workflows.accept import Acceptance
from regress_pipeline.workflows.only_failing import PartialRun
from regress_pipeline.workflows.rank import Ranking, Standing


def show_ranking(out: Console, ranking: Ranking) -> None:
    standings = [*ranking.models, *filter(None, [ranking.baseline])]
    headers = ["Model", "Verdict", "Quality", "Regressed", "Fixed", "Latency", "Cost per 1,000"]
    show_table(out, Table(headers, [_cells(standing) for standing in standings], names=1))
    say(
        out,
        f"On {ranking.dataset}, best first. Quality: cases that pass every check. "
        "Latency and cost are means over cases.",
        "dim",
    )
    if unread := sorted({route for standing in ranking.models for route in standing.unread_routes}):
        say(out, f"Unread: {nothing_read(unread)}, so quality there is only a matter of form.", "yellow")
    if stale := [standing.model for standing in ranking.models if standing.stale]:
        say(
            out,
            f"The project or the thresholds changed since these were compared: {some(stale, 20)}.",
            "yellow",
        )
    if ranking.not_compared:
        say(out, f"Not compared yet: {some(ranking.not_compared, 20)}. Run `regress compare MODEL`.")


def show_acceptance(out: Console, done: Acceptance) -> None:
    for case_id, changes in done.changes.items():
        say(out, f"Accepted {case_id}", "green")
        for change in changes:
            say(out, f"  {change}")
    for case_id, why in done.already_passing.items():
        say(out, f"Nothing to accept in {case_id}: {why}")
    for case_id, why in done.refused.items():
        say(out, f"Cannot accept {case_id}: {why}", "red")
    for warning in done.warnings:
        say(out, f"Warning: {warning}", "yellow")
    out.print()
    if done.version is None:
        say(out, "No version was added.", "bold")
    else:
        cases, file = plural(len(done.changes), "case"), accepted_file(done.version)
        say(out, f"Added {done.version} to regress.yaml: {done.base} with {cases} from {file}.", "bold")


def show_partial(out: Console, run: PartialRun) -> None:
    for case in run.cases:
        say(out, f"  {case.id}", "cyan")
        for change in case.checks:
            if change.change == "regressed":
                say(out, f"    {' '.join(change_line(change).splitlines())}")
    if run.no_longer_regressed:
        say(out, f"No longer regressed: {some(run.no_longer_regressed, 20)}", "green")
    for warning in run.warnings:
        say(out, f"Warning: {warning}", "yellow")
    for error in run.errors:
        say(out, f"Error: {error}", "magenta")
    if run.dataset is None or run.candidate is None:
        return
    if run.errors:
        found = "the replay cannot be trusted"
    elif run.replayed:
        found = (
            f"{len(run.still_regressed):,} of {plural(len(run.replayed), 'replayed case')} still regressed"
        )
    else:
        found = "no case regressed in the last run, so none was replayed"
    out.print()
    say(out, f"PARTIAL, not a verdict: {found}.", "bold yellow")
    say(
        out,
        f"Not replayed: {plural(run.not_replayed or 0, 'case')}. The reports are unchanged. "
        f"For a verdict, run {compare_command(Partition(run.dataset, run.candidate))}.",
    )


def _cells(standing: Standing) -> list[str]:
    latency, cost = standing.latency_ms, standing.cost_usd
    return [
        standing.model,
        (standing.verdict or "(baseline)")
        + " (stale)" * standing.stale
        + " (unread)" * bool(standing.unread_routes),
        percent(standing.quality),
        *("-" if count is None else f"{count:,}" for count in (standing.regressed, standing.fixed)),
        "unknown" if latency is None else f"{latency:,.0f} ms",
        "unknown" if cost is None else f"${cost * 1000:,.2f}",
    ]
