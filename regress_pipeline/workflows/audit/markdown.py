"""An audit in Markdown, in parts that the Dagster UI shows one by one."""

import textwrap

from regress_pipeline.report import markdown
from regress_pipeline.report.escaping import fenced, prose
from regress_pipeline.workflows.audit import wording
from regress_pipeline.workflows.audit.result import Audit

_WIDTH = 110


def table(audit: Audit) -> str:
    return markdown.table(wording.table(audit))


def missed(audit: Audit) -> str:
    parts = []
    for entry in audit.entries:
        if entry.missed:
            parts += [f"### {prose(wording.gap(entry))}", _wrapped(wording.example(entry.missed))]
            parts.append(prose(wording.advice(entry)))
            parts += [fenced(f"- {entry.suggestion.check}")] if entry.suggestion else []
    return "\n\n".join(parts)


def cannot_fail(audit: Audit) -> str:
    return "\n".join(f"- {prose(wording.idle(check))}" for check in audit.cannot_fail)


def notes(audit: Audit) -> str:
    return "\n".join(f"- {prose(note)}" for note in wording.notes(audit))


def _wrapped(lines: list[str]) -> str:
    """The UI lets a long line of code run out of its dialog."""
    return fenced("\n".join(textwrap.fill(line, _WIDTH, subsequent_indent=" " * 9) for line in lines))
