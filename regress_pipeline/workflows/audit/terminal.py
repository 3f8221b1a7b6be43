"""An audit in a terminal."""

from rich.console import Console

from regress_pipeline.report.terminal import say, show_table
from regress_pipeline.workflows.audit import wording
from regress_pipeline.workflows.audit.result import Audit


def show(console: Console, audit: Audit) -> None:
    """The figure comes last, where the eye is when a command ends."""
    show_table(console, wording.table(audit))
    for entry in audit.entries:
        if entry.missed:
            say(console, wording.gap(entry), "bold")
            for line in [*wording.example(entry.missed), wording.advice(entry)]:
                say(console, f"  {line}")
            if entry.suggestion:
                say(console, f"      - {entry.suggestion.check}", "cyan")
            console.print()
    if audit.cannot_fail:
        say(console, "Checks that could not fail in this audit", "bold")
        for check in audit.cannot_fail:
            say(console, f"  {wording.idle(check)}")
        console.print()
    for note in wording.notes(audit):
        say(console, f"Note: {note}", "dim")
    say(console, wording.sources(audit))
    say(console, wording.headline(audit), "bold")
