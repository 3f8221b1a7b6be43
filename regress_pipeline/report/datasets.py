"""Dataset versions as tables and in the terminal."""

from collections import Counter

from rich.console import Console

from regress_pipeline.datasets.versions.catalogue import Version, VersionChanges
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.datasets.versions.manifest import MULTI_TURN, SINGLE_TURN, Stratum
from regress_pipeline.errors import plural
from regress_pipeline.report.tables import Table
from regress_pipeline.report.terminal import say, show_table

_MOST_WARNINGS = 8


def mix_table(mix: list[Stratum]) -> Table:
    logged: Counter[str] = Counter()
    drawn: Counter[str] = Counter()
    for stratum in mix:
        if stratum.behaviour in (SINGLE_TURN, MULTI_TURN):  # Every turn is in exactly one of these two.
            logged[stratum.route] += stratum.logged
            drawn[stratum.route] += stratum.drawn
    rows = [
        [s.route, s.behaviour, _part(s.logged, logged[s.route]), _part(s.drawn, drawn[s.route])] for s in mix
    ]
    return Table(["Route", "Behaviour", "Logged when drawn", "In the set"], rows, names=2)


def show_golden(console: Console, golden: GoldenSet, mix: list[Stratum], thin: list[str]) -> None:
    routes = sorted(Counter(case.route for case in golden.cases).items())
    by_route = Table(["Route", "Cases"], [[route, str(count)] for route, count in routes], names=1)
    show_table(console, mix_table(mix) if mix else by_route)
    for warning in thin[:_MOST_WARNINGS]:
        say(console, f"Thin: {warning}", "yellow")
    if left_out := len(thin[_MOST_WARNINGS:]):
        say(console, f"Thin: and {left_out} more.", "yellow")
    for note in golden.notes:
        say(console, f"Note: {note}", "dim")
    state = "draft" if golden.draft else "frozen"
    say(console, f"{golden.version} ({state}): {plural(len(golden.cases), 'case')} in {golden.path}", "bold")


def show_versions(console: Console, versions: list[Version]) -> None:
    rows = [
        [
            v.version + " (current)" * v.current,
            v.state,
            str(v.cases or ""),
            v.source,
            v.model or "",
            _record(v),
            v.note or "",
        ]
        for v in versions
    ]
    header = ["Version", "State", "Cases", "Source", "Authored against", "Baseline of record", "Note"]
    show_table(console, Table(header, rows, names=len(header)))
    for version in versions:
        if version.problem:
            say(console, version.problem, "red")


def show_changes(console: Console, found: VersionChanges) -> None:
    for mark, ids, style in (("+", found.added, "green"), ("-", found.removed, "red")):
        for case_id in ids:
            say(console, f"{mark} {case_id}", style)
    for case_id, lines in found.changed.items():
        say(console, f"~ {case_id}", "yellow")
        say(console, "\n".join(f"    {line}" for line in lines))
    counts = f"{len(found.added)} added, {len(found.removed)} removed, {len(found.changed)} changed"
    say(console, f"{counts}, {found.unchanged} unchanged", "bold")


def _record(version: Version) -> str:
    inherited = version.record_from not in (None, version.version)
    return (version.baseline_of_record or "none") + f" (from {version.record_from})" * inherited


def _part(count: int, total: int) -> str:
    return f"{count:,} ({count / max(total, 1):.1%})"
