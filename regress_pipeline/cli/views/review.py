"""Changes that wait for a ruling, and rulings that were recorded, in a terminal."""

from collections import Counter

from rich.console import Console

from regress_pipeline.comparison.latest import LastRun
from regress_pipeline.errors import plural, some
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import rulings
from regress_pipeline.report.decisions import command
from regress_pipeline.report.terminal import say
from regress_pipeline.workflows.review import Review


def show_changes(console: Console, diff: Diff) -> None:
    """Those with no ruling come last, nearest to the prompt."""
    for case, change in sorted(diff.reviewable.items(), key=lambda item: item[1].ruling is None):
        drawn = " [in the random sample]" * bool(diff.referee and case in diff.referee.sample)
        say(console, f"{case}: {rulings.mark(change)}{drawn}", "cyan")
        say(console, f"  {clip(' '.join(change.difference.split()), 300)}")
    say(console, rulings.headline(diff) or "No answer differs from production's.", "bold")
    if diff.pairs:
        say(console, f"{plural(len(diff.pairs), 'pair')} of replies in other words can be ruled on.", "bold")
    if diff.reviewable:
        say(console, f"To rule on one: {rulings.review_command(diff, ['CASE'])}")


def show_review(console: Console, run: LastRun, review: Review) -> None:
    if unchanged := review.unchanged:
        say(
            console,
            f"Left out {plural(len(unchanged), 'case')} on which the candidate failed no comparison check "
            f"({some(unchanged)}). A ruling cannot excuse any other check.",
            "yellow",
        )
    if overruled := review.overruled:
        say(console, f"That replaces another ruling on {some(overruled)}.", "yellow")
    if review.blank:
        say(console, f"Left out {plural(review.blank, 'row')} with no ruling.")
    if review.path is None:
        return say(console, "Nothing was recorded.", "bold")
    counts = ", ".join(f"{count:,} {ruling}" for ruling, count in Counter(review.rulings.values()).items())
    path = run.project.shown(review.path)
    say(console, f"Recorded rulings on {plural(len(review.rulings), 'case')} ({counts}) in {path}.", "bold")
    step = command("gate", [run.partition.model], dataset=run.partition.dataset)
    say(console, f"Next: `{step}` decides again. Commit data/rulings/.")
