"""An audit in Markdown, in parts that the Dagster UI shows one by one."""

from regress_pipeline.audit import wording
from regress_pipeline.audit.result import Audit
from regress_pipeline.report import markdown
from regress_pipeline.report.escaping import fenced, prose


def table(audit: Audit) -> str:
    return markdown.table(wording.table(audit))


def missed(audit: Audit) -> str:
    parts = []
    for entry in audit.entries:
        if entry.missed:
            parts += [f"### {prose(wording.gap(entry))}", fenced("\n".join(wording.example(entry.missed)))]
            parts.append(prose(wording.advice(entry)))
            parts += [fenced(f"- {entry.suggestion.check}")] if entry.suggestion else []
    return "\n\n".join(parts)


def cannot_fail(audit: Audit) -> str:
    return "\n".join(f"- {prose(wording.idle(check))}" for check in audit.cannot_fail)


def notes(audit: Audit) -> str:
    return "\n".join(f"- {prose(note)}" for note in wording.notes(audit))
