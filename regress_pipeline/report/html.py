"""report.html: one file that needs no network. Its script filters, marks words, and takes rulings."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.gate.rates import THIN
from regress_pipeline.model.diff import Diff, Metric
from regress_pipeline.report import causes, decisions, replies, rulings, tables
from regress_pipeline.report.escaping import visible
from regress_pipeline.report.page_data import page_data
from regress_pipeline.report.sections import sections

FORMAT = 1


@dataclass(frozen=True)
class _Chart:
    title: str
    metrics: list[Metric]
    largest: float


def render(diff: Diff, *, served: bool = False) -> str:
    """The page. One that is `served` sends its rulings to the server. A file keeps them in the browser."""
    cases, grouped = diff.shown_cases, sections(diff)
    data = page_data(diff, grouped, served=served)
    return _template().render(
        diff=diff,
        served=served,
        cases=cases,
        sections=grouped,
        data=data,
        reviewable=any(case["change"] for case in data["cases"]) and not diff.refresh,
        can_accept={case.id for case in cases.values() if case.can_accept},
        route_lines=tables.route_lines(diff),
        critical=set(diff.critical_cases),
        charts=_charts(diff),
        choices={
            "routes": sorted({case.route for case in cases.values()}),
            "checks": sorted({change.check for case in diff.cases for change in case.checks}),
            "tags": sorted({rate.tag for rate in diff.slices if rate.tag is not None}),
            "statuses": [status for status, ids in tables.case_lists(diff).items() if ids],
        },
    )


def _charts(diff: Diff) -> list[_Chart]:
    """A chart for each figure that is known anywhere, with one scale for all routes."""
    charts = []
    for name, title in tables.METRICS.items():
        metrics = [metric for metric in diff.metrics + diff.slice_metrics if metric.metric == name]
        if known := [value for m in metrics for value in (m.baseline, m.candidate) if value is not None]:
            charts.append(_Chart(title, metrics, max(*known, *(m.limit or 0 for m in metrics)) or 1))
    return charts


@cache
def _template() -> Template:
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
        status_of=causes.status_of,
        plural=plural,
        clip=clip,
        dumps=jsontext.dumps,
        style=_inlined("report.css"),
        script=_inlined("page.js", "words.js", "case.js", "list.js", "stores.js", "review.js"),
    )
    return environment.get_template("report.html")


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _inlined(*names: str) -> dict[str, str]:
    """Files as one text with its hash, by which the page's policy allows it and nothing else."""
    text = "".join((files(__package__) / "page" / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": f"sha256-{digest}"}
