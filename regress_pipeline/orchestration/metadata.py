"""What the Dagster UI shows on an asset."""

from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from pathlib import Path
from typing import Any, get_args

import dagster as dg
from msgspec.structs import replace

from regress_pipeline.comparison.stages import Made
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.sample import OutcomeStatus
from regress_pipeline.model.spend import Spend
from regress_pipeline.privacy.screen import Screen
from regress_pipeline.report import markdown
from regress_pipeline.report.escaping import code, grid, prose
from regress_pipeline.report.tables import Table
from regress_pipeline.storage.tables import Overview, overview, read_stamp

Metadata = dict[str, Any]
Results = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]

_PREVIEW_ROWS = 5
_CASE_COLUMNS = {"id": "string", "route": "string", "input": "string", "tags": "list", "expect": "object"}
_STATUSES = get_args(OutcomeStatus)
_MEANINGS = {
    "advisory": "True if the check is reported but never fails the gate.",
    "case_id": "The case's id in golden_set.",
    "check": "The check's name, which is its row in the report.",
    "disliked": "True if its user gave production's answer a thumbs-down.",
    "edge": "True if tagged `edge`. Such turns are always drawn.",
    "error": "Why there is no reply, if there is none.",
    "expect": "What a reply is checked against: tools, JSON or output.",
    "findings": "What a failed check found, as JSON: each kind, path, expected and actual value.",
    "history": "The earlier messages, as JSON.",
    "input_hash": "A keyed hash, to find repeats without keeping text.",
    "model": "The model's key in regress.yaml.",
    "multi_turn": "True if earlier messages came with the input.",
    "output_hash": "A keyed hash of what production replied.",
    "position": "Where the line starts in its file.",
    "reason": "Why the check did not pass.",
    "route": "The use of the model in your app.",
    "sample": "Which of the case's replies this is, from 0.",
    "side": "Baseline or candidate.",
    "status": "Passed, failed, errored or not applicable.",
    "tool_calls": "The calls with their arguments, as JSON.",
    "transcript": "Each round's text, calls and tool results, as JSON. Null if it would add nothing.",
    "type": "The check's type in regress.yaml.",
}
# More columns than these squeeze the text into a word per line.
_OUTPUTS_PREVIEW = ("case_id", "output", "tool_calls", "latency_ms", "cost_usd", "error")


def version_of(path: Path) -> dg.DataVersion:
    """A stage's stamp, which changes just when what its file is made from does."""
    return dg.DataVersion(jsontext.digest(read_stamp(path).inputs))


def of_golden(golden: GoldenSet, screen: Screen) -> Metadata:
    preview = [case.as_json() for case in golden.cases[:_PREVIEW_ROWS]]
    return {
        "cases_per_route": counts("Route", Counter(case.route for case in golden.cases)),
        "state": "draft" if golden.draft else "frozen",
        "content_hash": golden.content_hash,
        **notes(screen(golden.notes)),
        **of_table(golden.path, screen, Overview(len(golden.cases), _CASE_COLUMNS, preview)),
    }


def of_outputs(made: Made, run: str, screen: Screen) -> Iterator[Metadata]:
    """For each side, with what the run bought for it. A reply that both sides share counts for the first."""
    counted: set[tuple[str, int, str | None]] = set()
    for side, path in zip(SIDES, made.paths, strict=True):
        of_side = [sample for sample in made.samples if sample.side == side]
        bought = (sample for sample in of_side if sample.reply.bought_in == run)
        costs = {(s.case.id, s.number, s.reply.source): s.reply.cost_usd for s in bought}
        own = [cost for reply, cost in costs.items() if reply not in counted]
        counted.update(costs)
        spend = Spend(calls=len(own), spent=sum(filter(None, own)), unpriced=own.count(None))
        yield {
            "model": of_side[0].model,
            "errors": sum(sample.reply.error is not None for sample in of_side),
            "bought_in_this_run": _in_words(spend, "reply", "replies"),
            **of_table(path, screen, previewed=_OUTPUTS_PREVIEW),
            **notes(screen(made.notes)),
        }


def of_step(before: Spend, after: Spend) -> Metadata:
    since = {name: value - getattr(before, name) for name, value in after if name != "format"}
    return {"bought_in_this_run": _in_words(Spend(**since), "call")}


def of_run(total: Spend) -> Metadata:
    """In words, and as a number to plot if every price is known."""
    words = {"total_bought_in_this_run": _in_words(total, "call")}
    return words if total.cost_usd is None else words | {"cost_usd": round(float(total.cost_usd), 6)}


def unspent(shown: Metadata) -> Metadata:
    """An earlier run's metadata for showing again, less what that run bought."""
    return {name: value for name, value in shown.items() if name not in of_run(Spend())}


def _in_words(spend: Spend, *noun: str) -> str:
    anything = spend.calls or spend.spent or spend.unpriced
    return f"{plural(spend.calls, *noun)}, {spend.cost_in_words()}" if anything else "nothing"


def of_results(made: Made, screen: Screen) -> Metadata:
    """Counts by side, since a total hides whose failures they are, and a preview that starts with those."""
    rows = [(sample, outcome) for sample in made.samples for outcome in sample.outcomes]
    found = Counter((sample.side, outcome.status) for sample, outcome in rows)
    by_side = [[side, *(f"{found[side, status]:,}" for status in _STATUSES)] for side in SIDES]
    first = nsmallest(
        _PREVIEW_ROWS,
        rows,
        key=lambda row: (row[1].status not in ("failed", "errored"), row[0].side != "candidate"),
    )
    preview = [
        {"case_id": s.case.id, "side": s.side, "check": o.check, "status": o.status, "reason": o.reason}
        for s, o in first
    ]
    # A reason may quote a part of a value, from either side's reply.
    shown = {sample.case.id for sample, _ in first}
    preview, _ = screen((preview, [(s.case, s.reply) for s in made.samples if s.case.id in shown]))
    return {
        "by_side": dg.MetadataValue.md(grid(["side", *_STATUSES], by_side)),
        **{status: sum(found[side, status] for side in SIDES) for status in _STATUSES},
        **of_table(made.paths[0], screen, replace(overview(made.paths[0]), preview=preview)),
        **notes(screen(made.notes)),
    }


def table(cells: Table) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(markdown.table(cells))


def counts(label: str, found: dict[str, int]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(
        grid([label, "Count"], [[code(k), f"{n:,}"] for k, n in sorted(found.items())])
    )


def notes(texts: list[str]) -> Metadata:
    return {"notes": dg.MetadataValue.md("\n".join(f"- {prose(text)}" for text in texts))} if texts else {}


def of_table(
    path: Path, screen: Screen, table: Overview | None = None, previewed: Sequence[str] = ()
) -> Metadata:
    """With no `table`, of the Parquet file."""
    table = table or overview(path, _PREVIEW_ROWS)
    columns = [dg.TableColumn(name, kind, _MEANINGS.get(name)) for name, kind in table.columns.items()]
    names = [name for name in previewed or table.columns if any(_cell(r.get(name)) for r in table.preview)]
    preview = grid(names, [[_cell(row.get(name)) for name in names] for row in screen(table.preview)])
    return {
        "dagster/row_count": table.rows,
        "dagster/column_schema": dg.TableSchema(columns),
        "preview": dg.MetadataValue.md(preview if names else "No rows."),
        "path": dg.MetadataValue.path(path),
    }


def _cell(value: Any) -> str:
    if value in (None, "", [], {}):
        return ""
    return code(clip(jsontext.dumps(value) if isinstance(value, dict | list | bool) else str(value), 80))
