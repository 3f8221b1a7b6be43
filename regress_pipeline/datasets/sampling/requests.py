"""The request settings that the drawn turns of each route share."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from regress_pipeline.logs.settings import SCHEMA, TurnWithSettings
from regress_pipeline.logs.turn import Turn
from regress_pipeline.privacy.scrubber import Scrubber


def shared_settings(turns: Sequence[Turn], scrubber: Scrubber) -> dict[str, dict[str, Any]]:
    """By route. A setting is None where it varies, or where it holds personal data."""
    logged = defaultdict(list)
    for turn in turns:
        logged[turn.route].append(turn.settings if isinstance(turn, TurnWithSettings) else {})
    routes = {}
    for route, (first, *others) in logged.items():
        names = sorted(set(first).union(*others))
        shared = {n: first.get(n) if all(o.get(n) == first.get(n) for o in others) else None for n in names}
        if shared.get(SCHEMA) and scrubber.scrub([{"tools": [{"parameters": shared[SCHEMA]}]}])[0].counts:
            shared[SCHEMA] = None
        if shared:
            routes[route] = shared
    return routes
