"""A judge's audit in the terminal."""

from rich.console import Console

from regress_pipeline.errors import plural
from regress_pipeline.report.tables import Table
from regress_pipeline.report.terminal import say, show_table
from regress_pipeline.workflows.judge_audit import Audit


def show_audit(console: Console, audit: Audit) -> None:
    for call in audit.wrong:
        said, meant = ("pass", "fail") if call.passed else ("fail", "pass")
        say(
            console, f"{call.case}, {call.check}: the judge said {said}, you said {meant} ({call.id})", "bold"
        )
        for name, text in (("output", call.material["output"]), ("judge", call.reason or "")):
            say(console, f"  {name}: {' '.join(text.split())[:300]}")
    rows = [
        [
            c.check,
            f"{c.labelled:,}",
            f"{c.agreed / c.labelled:.0%}",
            f"{c.wrongly_passed:,} of {c.passed:,}",
            f"{c.wrongly_failed:,} of {c.failed:,}",
        ]
        for c in audit.checks
    ]
    show_table(console, Table(["Check", "Labelled", "Agreed", "Wrong passes", "Wrong fails"], rows, names=1))
    total = plural(sum(check.labelled for check in audit.checks), "call")
    say(console, f"The judge agrees with you on {audit.agreement:.0%} of {total}.", "bold")
    if audit.unlabelled:
        say(console, f"Left out: {plural(audit.unlabelled, 'row')} with no label.")
    if audit.unmatched:
        say(
            console,
            f"Left out: {plural(audit.unmatched, 'label')} with no call in this comparison.",
            "yellow",
        )
