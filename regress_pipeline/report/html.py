"""report.html: one file that needs no network. Its script filters, marks words, and takes rulings."""

import base64
import hashlib
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup
from msgspec import Struct

from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.gate.rates import THIN
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.model.diff import Diff, Metric
from regress_pipeline.report import causes, decisions, replies, rulings, summary, tables
from regress_pipeline.report.escaping import visible
from regress_pipeline.report.page_data import page_data
from regress_pipeline.report.sections import sections

FORMAT = 1


class _Chart(Struct, frozen=True):
    title: str
    metrics: list[Metric]
    largest: float


def render(diff: Diff, *, served: bool = False) -> str:
    """The page. One that is `served` sends its rulings to the server. A file keeps them in the browser."""
    cases, grouped = diff.shown_cases, sections(diff)
    return _template("report").render(
        _shared(diff),
        served=served,
        folder="attachments/" if served else "../" * (2 if diff.refresh else 3) + "attachments/",
        shows_files=any(case.input_attachments or attachments_in(case.history) for case in cases.values()),
        cases=cases,
        sections=grouped,
        data=page_data(diff, grouped, served=served),
        reviewable=bool(diff.reviewable) and not diff.refresh,
        can_accept={case.id for case in cases.values() if case.can_accept},
        critical=set(diff.critical_cases),
    )


def decided_parts(diff: Diff) -> dict[str, str]:
    """The parts of the page that a ruling can change, by their elements' ids."""
    return {name: _template(name).render(_shared(diff)) for name in ("overview", "charts")}


def _shared(diff: Diff) -> dict[str, Any]:
    choices = {
        "routes": sorted({case.route for case in diff.shown_cases.values()}),
        "checks": sorted({change.check for case in diff.cases for change in case.checks}),
        "tags": sorted({rate.tag for rate in diff.slices if rate.tag is not None}),
        "statuses": [status for status, ids in tables.case_lists(diff).items() if ids],
    }
    return {"diff": diff, "choices": choices, "charts": _charts(diff)}


def _charts(diff: Diff) -> list[_Chart]:
    """A chart for each figure that is known anywhere, with one scale for all routes."""
    charts = []
    for name, title in tables.METRICS.items():
        metrics = [metric for metric in diff.metrics + diff.slice_metrics if metric.metric == name]
        if known := [value for m in metrics for value in (m.baseline, m.candidate) if value is not None]:
            charts.append(_Chart(title, metrics, max(*known, *(m.limit or 0 for m in metrics)) or 1))
    return charts


@cache
def _template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("regress_pipeline.report", "page"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_shown,
        optimized=False,  # It is rendered once, so folding its constants would cost more than it saves.
    )
    environment.globals.update(
        format=FORMAT,
        thin=THIN,
        tables=tables,
        decisions=decisions,
        replies=replies,
        rulings=rulings,
        summary=summary,
        status_of=causes.status_of,
        attachments_in=attachments_in,
        plural=plural,
        clip=clip,
        dumps=jsontext.dumps,
        style=_inlined("report.css"),
        script=_inlined("page.js", "words.js", "prose.js", "case.js", "list.js", "stores.js", "review.js"),
    )
    return environment.get_template(f"{name}.html")


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _inlined(*names: str) -> dict[str, str]:
    """Files as one text with its hash, by which the page's policy allows it and nothing else."""
    text = "".join((files(__package__) / "page" / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": f"sha256-{digest}"}
