"""The changed answers as a spreadsheet, for a reviewer to fill in."""

from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import clip
from regress_pipeline.formats.sheet import write_blank
from regress_pipeline.model.diff import Diff
from regress_pipeline.report import replies, tables
from regress_pipeline.report.sections import sections

_HEADER = [
    *("case", "route", "cause", "question", "before", "candidate"),
    *("ruling", "reason", "right_answer", "answer"),
]
_LONGEST_CELL = 30_000
"""Excel holds 32,767 characters in a cell."""


def write_sheet(path: Path, diff: Diff) -> int:
    """In the page's order, and without the referee's word. Gives the number of rows."""
    cases, changes, rows = diff.shown_cases, diff.reviewable, dict[str, list[str]]()
    for group in (group for groups in sections(diff).values() for group in groups):
        for case in (cases[case_id] for case_id in group.case_ids if case_id not in rows):
            if change := changes.get(case.id):
                _, before, after = replies.pairs_to_show(case, diff.rulings.get(case.id))[0]
                cause = change.difference if case.id in diff.rulings else group.headings[0].label
                said = [f"{message['role']}: {replies.message_text(message)}" for message in case.history]
                files = [f"[{each.url}]" for each in case.input_attachments]
                asked = [*said, f"user: {case.input}" if said else case.input, *files]
                question = "\n".join(asked)[-_LONGEST_CELL:]
                texts = [cause, question, tables.reply_text(before), tables.reply_text(after)]
                cells = [clip(text, _LONGEST_CELL) for text in texts]
                rows[case.id] = [case.id, case.route, *cells, "", "", "", change.sheet_key]
    if not rows:
        raise RegressError("No answer has changed, so there is nothing to rule on.")
    write_blank(path, _HEADER, rows.values())
    return len(rows)
