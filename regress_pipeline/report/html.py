"""report.html: one file that needs no network. Its script only filters, and marks words in an opened case."""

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
from regress_pipeline.report import causes, decisions, preferences, replies, rulings, tables
from regress_pipeline.report.escaping import visible

FORMAT = 1


@dataclass(frozen=True)
class _Chart:
    title: str
    metrics: list[Metric]
    largest: float


def render(diff: Diff) -> str:
    numbers = {case.id: number for number, case in enumerate(diff.cases)}
    others: dict[tuple[str, str], list[int]] = {}
    for number, case in enumerate(diff.cases):
        for status in {causes.status_of(change) for change in case.checks} - {"regressed"}:
            others.setdefault((status, case.route), []).append(number)
    return _template().render(
        diff=diff,
        groups=causes.groups(diff),
        others=sorted(others.items()),
        numbers=numbers,
        critical=set(diff.critical_cases),
        charts=_charts(diff),
        routes=sorted({case.route for case in diff.cases}),
        checks=sorted({change.check for case in diff.cases for change in case.checks}),
    )


def _charts(diff: Diff) -> list[_Chart]:
    """One for each figure that is known anywhere, with one scale for all routes."""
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
    )
    environment.globals.update(
        format=FORMAT,
        thin=THIN,
        tables=tables,
        decisions=decisions,
        replies=replies,
        rulings=rulings,
        preferences=preferences,
        status_of=causes.status_of,
        check_of=causes.check_of,
        plural=plural,
        clip=clip,
        dumps=jsontext.dumps,
        style=_inlined("report.css"),
        script=_inlined("words.js", "cases.js"),
    )
    return environment.get_template("report.html")


def _shown(value: Any) -> Any:
    return visible(value) if type(value) is str else value


def _inlined(*names: str) -> dict[str, str]:
    """The page's policy allows these by their hash, and no other script, style or request."""
    text = "".join((files(__package__) / "page" / name).read_text(encoding="utf-8") for name in names)
    digest = base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
    return {"text": Markup(text), "hash": f"sha256-{digest}"}
