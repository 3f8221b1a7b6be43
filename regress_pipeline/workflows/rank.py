"""Every model that was compared on a dataset version, side by side."""

from collections import Counter
from functools import reduce
from math import inf

from pydantic import BaseModel

from regress_pipeline.comparison.history import kept_runs
from regress_pipeline.comparison.latest import LastRun, stored_diff
from regress_pipeline.comparison.vendor_ids import with_model
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import RegressError
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.reply import Side
from regress_pipeline.model.run import Verdict

_ORDER: list[Verdict] = ["pass", "inconclusive", "fail", "error"]


class Standing(BaseModel):
    model: str
    verdict: Verdict | None = None
    """Null for the baseline."""
    stale: bool = False
    unread_routes: list[str] = []
    """Those on which no gating check read what the replies say."""
    quality: float | None = None
    """The share of cases that pass every gating check."""
    regressed: int | None = None
    fixed: int | None = None
    latency_ms: float | None = None
    cost_usd: float | None = None


class Ranking(BaseModel):
    format: int = 1
    dataset: str
    baseline: Standing | None
    models: list[Standing]
    """Best first: by verdict, quality, cost and latency. Stale results come last."""
    not_compared: list[str]


def rank_models(project: Project, version: str) -> Ranking:
    standings, baselines, absent = [], [], []
    tried = dict.fromkeys(run.candidate for run in kept_runs(project.data) if run.dataset == version)
    for model in reduce(with_model, tried, project).config.models:
        partition = Partition(version, model)
        if (diff := stored_diff(project, partition)) is None:
            absent += [model] * (model != project.config.baseline)
            continue
        standing = Standing(model=model, verdict=diff.verdict, unread_routes=diff.unread_routes)
        if diff.rates:
            run = LastRun(project, partition, diff)
            routes = Counter(case.route for case in run.cases())
            standing.stale = run.is_stale() or not run.is_under_policy()
            standing = _measured(standing, diff, "candidate", routes)
            standing.regressed, standing.fixed = len(diff.regressed_cases), len(diff.fixed_cases)
            if not diff.errors["baseline"]:
                baseline = Standing(model=diff.baseline or project.config.baseline, stale=standing.stale)
                baselines.append(_measured(baseline, diff, "baseline", routes))
        standings.append(standing)
    if not standings:
        raise RegressError(f"No model has been compared on {version}. Run `regress compare MODEL` for each.")
    return Ranking(
        dataset=version,
        baseline=min(baselines, key=lambda standing: standing.stale, default=None),
        models=sorted(standings, key=_place),
        not_compared=absent,
    )


def _measured(standing: Standing, diff: Diff, side: Side, routes: Counter[str]) -> Standing:
    def mean(name: str) -> float | None:
        """Over cases. Unknown if any route's is, so that a model cannot look cheap by omission."""
        known = {m.route: getattr(m, side) for m in diff.metrics if m.metric == name}
        if any(known.get(route) is None for route in routes):
            return None
        return float(sum(known[route] * count for route, count in routes.items()) / routes.total())

    quality = diff.min_ratio and getattr(diff.min_ratio, side)
    return standing.model_copy(
        update={"quality": quality, "latency_ms": mean("latency_ms"), "cost_usd": mean("cost_usd")}
    )


def _place(standing: Standing) -> tuple[float, ...]:
    amounts = (inf if amount is None else amount for amount in (standing.cost_usd, standing.latency_ms))
    return standing.stale, _ORDER.index(standing.verdict or "pass"), -(standing.quality or 0), *amounts
