"""Bounds on the length of prose."""

import math
from collections.abc import Iterator

from regress_pipeline.onboarding.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    Evidence,
)
from regress_pipeline.onboarding.inference.roles import is_unspaced
from regress_pipeline.onboarding.noted_yaml import Noted

_MARGINS = (1.5, 2, 3)
"""Times the longest text, tightest first. Thin evidence starts at the second."""
_LEAST_ROOM = 4


def length_check(texts: Evidence, field: str | None = None) -> Iterator[Noted]:
    if texts.turns < FOR_A_LOOSE_CONTRACT or any(map(is_unspaced, texts.values)):
        return
    studied, plenty = [len(text.split()) for text in texts.studied], texts.turns >= FOR_A_TIGHT_CONTRACT
    counts = [len(text.split()) for text in texts.values]
    if not any(studied):
        return
    ceilings = [max(math.ceil(max(studied) * m), max(studied) + _LEAST_ROOM) for m in _MARGINS[not plenty :]]
    floors = [math.ceil(min(studied) / 3), 1] if plenty else []
    bounds = {
        "min": next((floor for floor in floors if 0 < floor <= min(counts)), None),
        "max": next((ceiling for ceiling in ceilings if ceiling >= max(counts)), None),
    }
    if not (value := {key: bound for key, bound in bounds.items() if bound}):
        return
    trial = texts.trial(lambda text: value.get("min", 0) <= len(text.split()) <= value.get("max", math.inf))
    aim = {"name": f"{field}-length", "field": field} if field else {"name": "length"}
    yield Noted(
        {"type": "word-count", **aim, "value": value},
        f"Production wrote {min(counts)} to {max(counts)} words. Fits {trial.told('reply', 'replies')}.",
    )
