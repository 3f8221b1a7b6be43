"""The thresholds, in exact fractions: 6 of 300 is not more than 0.02, though it is in floating point."""

from fractions import Fraction

from regress_pipeline.config.schema import Config
from regress_pipeline.gate.diff import Rate, Ratio, Status
from regress_pipeline.gate.evidence import Row


def exact(threshold: float) -> Fraction:
    return Fraction(str(threshold))


def rate_row(row: Row, config: Config) -> Rate:
    override = config.route(row.route).gate.max_drop
    max_drop = config.gate.max_drop if override is None else override
    baseline, candidate = row.rate("baseline"), row.rate("candidate")
    losses = [pair.loss for pair in row.cases.values() if not pair.errored]
    errored = len(row.cases) - len(losses)
    return Rate(
        route=row.route,
        check=row.check,
        n=len(row.cases),
        baseline=float(baseline) if row.cases else None,
        candidate=float(candidate) if row.cases else None,
        status="error"
        if errored
        else "unscored"
        if not row.cases
        else _status(baseline - candidate, exact(max_drop)),
        advisory=row.advisory,
        max_drop=max_drop,
        regressed=sum(loss > 0 for loss in losses),
        fixed=sum(loss < 0 for loss in losses),
        errored=errored,
        unscored=len(row.unscored),
    )


def _status(drop: Fraction, max_drop: Fraction) -> Status:
    if drop > max_drop:
        return "regressed"
    return "noise" if drop > 0 else "improved" if drop < 0 else "unchanged"


def rate_overall(overall: Row, min_ratio: float) -> Ratio:
    baseline, candidate = overall.rate("baseline"), overall.rate("candidate")
    return Ratio(
        n=len(overall.cases),
        baseline=float(baseline),
        candidate=float(candidate),
        ratio=float(candidate / baseline) if baseline else None,
        threshold=min_ratio,
        passed=candidate >= exact(min_ratio) * baseline,
    )
