"""What the Dagster UI shows on an asset."""

from collections import Counter
from pathlib import Path
from typing import Any

import dagster as dg

from regress_pipeline.gate.diff import Diff
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.report import markdown
from regress_pipeline.report.escaping import code, grid, prose
from regress_pipeline.storage.differences import clip
from regress_pipeline.storage.tables import Overview, overview, read_table

Metadata = dict[str, Any]

_PREVIEW_ROWS = 5
_CASE_COLUMNS = {"id": "string", "route": "string", "input": "string", "tags": "list", "expect": "object"}


def of_parquet(path: Path) -> Metadata:
    return _of_table(path, overview(path, _PREVIEW_ROWS))


def of_golden(golden: GoldenSet) -> Metadata:
    preview = [case.as_json() for case in golden.cases[:_PREVIEW_ROWS]]
    return _of_table(golden.path, Overview(len(golden.cases), _CASE_COLUMNS, preview)) | {
        "cases_per_route": counts("Route", Counter(case.route for case in golden.cases)),
        "state": "draft" if golden.draft else "frozen",
        "content_hash": golden.content_hash,
        **notes(golden.notes),
    }


def of_outputs(path: Path) -> Metadata:
    table = read_table(path)
    errors = len(table) - table["error"].null_count
    return {"model": table["model"][0].as_py(), "errors": errors} | of_parquet(path)


def of_results(path: Path) -> Metadata:
    found = Counter(read_table(path)["status"].to_pylist())
    statuses = {status: found[status] for status in ("passed", "failed", "errored", "not_applicable")}
    return statuses | of_parquet(path)


def of_verdict(diff: Diff) -> Metadata:
    return {
        "verdict": diff.verdict,
        "table": dg.MetadataValue.md(markdown.summary(diff)),
        "regressed_cases": len(diff.regressed_cases),
        "fixed_cases": len(diff.fixed_cases),
    }


def of_diff(diff: Diff, folder: Path) -> Metadata:
    return of_verdict(diff) | {
        "dagster/row_count": len(diff.rates),
        "report": dg.MetadataValue.md(markdown.render(diff)),
        "path": dg.MetadataValue.path(folder),
    }


def counts(label: str, found: dict[str, int]) -> dg.MarkdownMetadataValue:
    return dg.MetadataValue.md(
        grid([label, "Count"], [[code(k), f"{n:,}"] for k, n in sorted(found.items())])
    )


def notes(texts: list[str]) -> Metadata:
    return {"notes": dg.MetadataValue.md("\n".join(f"- {prose(text)}" for text in texts))} if texts else {}


def _of_table(path: Path, table: Overview) -> Metadata:
    def cell(value: Any) -> str:
        return "" if value in (None, "") else code(clip(str(value), 60))

    cells = [[cell(row.get(name)) for name in table.columns] for row in table.preview]
    return {
        "dagster/row_count": table.rows,
        "dagster/column_schema": dg.TableSchema(
            [dg.TableColumn(*column) for column in table.columns.items()]
        ),
        "preview": dg.MetadataValue.md(grid(list(table.columns), cells)),
        "path": dg.MetadataValue.path(path),
    }
