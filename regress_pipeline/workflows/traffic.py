"""Today's traffic, set against a dataset version: what is new, what has shifted, and what has no case."""

import math
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.datasets.sampling import coverage, drawing
from regress_pipeline.datasets.sampling.behaviours import UNNAMED, behaviours_of
from regress_pipeline.datasets.versions.manifest import MULTI_TURN, SINGLE_TURN, Stratum
from regress_pipeline.errors import RegressError, some

_SHIFT = 0.1
"""A share that moves by less is not worth a warning, however sure the move is."""
_SURE = 3
"""Standard errors."""
_NOTABLE = 0.005
"""Of a route's turns. A new behaviour that is rarer counts only towards the share without a case."""


class Traffic(Struct, frozen=True):
    version: str
    turns: int
    without_a_case: int
    """Turns of a route, or with a behaviour, that no case has."""
    changes: list[str]
    unread: list[str]
    """The log files of which no line could be used. Their traffic is unknown."""

    @property
    def headline(self) -> str:
        state = "no longer matches" if self.changes else "still matches"
        share = f"{self.without_a_case / self.turns:.1%} of their {self.turns:,} turns"
        if self.unread:
            return (
                f"Every line of {some(self.unread)} was rejected, so its traffic is unknown: mend it, or set "
                f"`logs.format`. In the other logs, no case of {self.version} stands for {share}."
            )
        return f"{self.version} {state} the logs. No case stands for {share}."


def measure_traffic(inputs: Inputs) -> Traffic:
    """It reads the logs, and calls no model."""
    project, golden = inputs.project, inputs.golden
    if project.config.logs is None:
        raise RegressError("regress.yaml has no `logs`, so there is no traffic to read. Add `logs.paths`.")
    unread = drawing.index_logs(project).totals.unread
    survey = drawing.survey(project, golden.version, golden.cases)
    then = coverage.latest_mix(project, golden.version)
    held = {(case.route, behaviour) for case in golden.cases for behaviour in behaviours_of(case)}
    called = {
        (case.route, call.name)
        for case in golden.cases
        for calls in (case.expect.tools or [], *(turn.tools for turn in case.logged_turns))
        for call in calls
    }
    changes = [*_news(then, survey.mix, held, called), *_shifts(then, survey.mix)]
    return Traffic(golden.version, _turns(survey.mix).total(), survey.without_a_case, changes, unread)


def _turns(mix: list[Stratum]) -> Counter[str]:
    turns: Counter[str] = Counter()
    for stratum in mix:
        turns[stratum.route] += stratum.logged * (stratum.behaviour in (SINGLE_TURN, MULTI_TURN))
    return turns


def _news(
    then: list[Stratum], now: list[Stratum], held: set[tuple[str, str]], called: set[tuple[str, str]]
) -> Iterator[str]:
    turns, known = _turns(now), held | {(stratum.route, stratum.behaviour) for stratum in then}
    routes = {route for route, _ in held}
    for route in sorted(turns.keys() - routes):
        yield f"New route {route}: {turns[route] / turns.total():.1%} of all turns."
    for s in now:
        if s.route in routes and (s.route, s.behaviour) not in known and s.behaviour != UNNAMED:
            share = f"{s.logged / turns[s.route]:.1%} of its turns"
            if tools := [name for name in s.tools if (s.route, name) not in called]:
                yield f"New tool on {s.route}: {', '.join(tools)}, in {share}."
            elif s.logged >= max(2, _NOTABLE * turns[s.route]):
                yield f"New behaviour on {s.route}: {s.behaviour}, in {share}."


def _shifts(then: list[Stratum], now: list[Stratum]) -> Iterator[str]:
    before, after = _turns(then), _turns(now)
    today = {(stratum.route, stratum.behaviour): stratum.logged for stratum in now}
    for route in sorted(before):
        if moved := _moved(before[route], before.total(), after[route], after.total()):
            yield f"Route {route} went from {moved} of all turns."
    for s in (stratum for stratum in then if after[stratum.route] and stratum.behaviour != UNNAMED):
        if moved := _moved(s.logged, before[s.route], today.get((s.route, s.behaviour), 0), after[s.route]):
            yield f"On {s.route}, {s.behaviour} went from {moved}."


def _moved(was: int, of_then: int, is_now: int, of_now: int) -> str | None:
    old, new, pooled = was / of_then, is_now / of_now, (was + is_now) / (of_then + of_now)
    error = math.sqrt(pooled * (1 - pooled) * (1 / of_then + 1 / of_now))
    return f"{old:.0%} to {new:.0%}" if abs(new - old) >= max(_SHIFT, _SURE * error) else None
