"""How well a version covers what production does."""

from collections import Counter

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.datasets.versions.manifest import (
    ENOUGH_FOR_A_BEHAVIOUR,
    FEWEST_ON_A_ROUTE,
    Stratum,
    draws_of,
)
from regress_pipeline.errors import plural


def mix_of(project: Project, version: str) -> list[Stratum]:
    """The logs' behaviours beside the cases drawn of each, with those of the versions that this extends."""
    strata: dict[tuple[str, str], Stratum] = {}
    for draw in draws_of(project, version):
        for stratum in draw.mix:
            key = (stratum.route, stratum.behaviour)
            stratum.drawn += strata[key].drawn if key in strata else 0
            strata[key] = stratum
    return sorted(strata.values(), key=lambda stratum: (stratum.route, -stratum.logged, stratum.behaviour))


def latest_mix(project: Project, version: str) -> list[Stratum]:
    """The logs' behaviours as they were at the last draw in a version's line."""
    return draws[-1].mix if (draws := draws_of(project, version)) else []


def thin_spots(golden: GoldenSet, mix: list[Stratum]) -> list[str]:
    """Warnings of too few cases. Routes are counted in the set as it stands, which may have been edited."""
    routes = sorted(Counter(case.route for case in golden.cases).items())
    return [
        *(
            f"Route {r} has {plural(n, 'case')}, under {FEWEST_ON_A_ROUTE}."
            for r, n in routes
            if n < FEWEST_ON_A_ROUTE
        ),
        *(
            f"Route {s.route} has {plural(s.drawn, 'case')} of: {s.behaviour}."
            for s in mix
            if s.drawn < ENOUGH_FOR_A_BEHAVIOUR
        ),
    ]
