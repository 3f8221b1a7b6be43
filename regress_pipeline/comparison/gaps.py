"""Whether a stage got all that it asked for."""

from regress_pipeline.comparison.stages import Stored
from regress_pipeline.gate.assessment import gating_errors
from regress_pipeline.storage.tables import read_table, rows_with


def first_gap(made: Stored) -> str | None:
    """The first reply that a stage lacks, or the first result of a check that gates, in a sentence."""
    table = read_table(*made.paths)
    if "error" in table.column_names:
        if table["error"].null_count == len(table):
            return None
        row = next(row for row in table.select(["model", "case_id", "error"]).to_pylist() if row["error"])
        return f"Replies are missing. {row['model']} gave none to {row['case_id']}: {row['error']}"
    if not gating_errors(table):
        return None
    row = next(row for row in rows_with(table, "status", {"errored"}).to_pylist() if not row["advisory"])
    return f"Results are missing. Check {row['check']} could not run on {row['case_id']}: {row['reason']}"
