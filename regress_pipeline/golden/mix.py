"""What production did on each route, beside how many cases do the same."""

from pydantic import BaseModel

from regress_pipeline.errors import plural

SINGLE_TURN, MULTI_TURN = "single-turn", "multi-turn"
ENOUGH_FOR_A_ROUTE = 20
ENOUGH_FOR_A_BEHAVIOUR = 2


class Stratum(BaseModel):
    """A turn is in several: one for its tools, one for single or multi-turn, and one for each label."""

    route: str
    behaviour: str
    logged: int
    drawn: int


def thin_coverage(mix: list[Stratum]) -> list[str]:
    """A sentence for each route and behaviour with too few cases to show a regression."""
    warnings = []
    for route in dict.fromkeys(stratum.route for stratum in mix):
        strata = [stratum for stratum in mix if stratum.route == route]
        cases = sum(stratum.drawn for stratum in strata if stratum.behaviour in (SINGLE_TURN, MULTI_TURN))
        if cases < ENOUGH_FOR_A_ROUTE:
            warnings.append(f"Route {route} has {plural(cases, 'case')}, fewer than {ENOUGH_FOR_A_ROUTE}.")
        warnings += [
            f"Route {route} has {plural(s.drawn, 'case')} of `{s.behaviour}`, "
            f"from {plural(s.logged, 'logged turn')}."
            for s in strata
            if s.drawn < ENOUGH_FOR_A_BEHAVIOUR
        ]
    return warnings
