"""Bounds on the length of prose."""

import math
from collections.abc import Callable, Iterator
from typing import Any

from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    Evidence,
)
from regress_pipeline.workflows.init.inference.roles import is_unspaced

_LEAST_ROOM = 3
_LONGEST_REPEAT = 5000


def length_check(texts: Evidence, field: str | None = None) -> Iterator[Commented]:
    """In words, or in characters for a script without spaces."""
    aim = {"name": f"{field}-length", "field": field} if field else {"name": "length"}
    entry: dict[str, Any]
    if any(map(is_unspaced, texts.values)):
        measure, unit, bounds = _characters, "characters", _bounds(texts, _characters)
        if not 0 < bounds.get("max", 0) <= _LONGEST_REPEAT:
            return
        entry = {"type": "regex", **aim, "value": rf"^[\s\S]{{{bounds.get('min', 0)},{bounds['max']}}}$"}
    else:
        measure, unit, bounds = _words, "words", _bounds(texts, _words)
        entry = {"type": "word-count", **aim, "value": bounds}
    if bounds:
        sizes = list(map(measure, texts.values))
        trial = texts.trial(lambda text: bounds.get("min", 0) <= measure(text) <= bounds.get("max", math.inf))
        told = trial.told("reply", "replies")
        yield Commented(entry, f"Production wrote {min(sizes)} to {max(sizes)} {unit}. Fits {told}.")


def most_characters(texts: Evidence) -> int | None:
    return _bounds(texts, _characters).get("max")


def _bounds(texts: Evidence, measure: Callable[[str], int]) -> dict[str, int]:
    """The tightest proposals that the held-out texts fit too."""
    studied, sizes = list(map(measure, texts.studied)), list(map(measure, texts.values))
    if texts.turns < FOR_A_LOOSE_CONTRACT or not any(studied):
        return {}
    # The more turns, the nearer their longest text is to the longest of all.
    margins = [min(max(1 + 15 / texts.turns, 1.25), 2), 2, 3]
    ceilings = [max(math.ceil(max(studied) * margin), max(studied) + _LEAST_ROOM) for margin in margins]
    floors = [math.ceil(min(studied) / 3), 1] if texts.turns >= FOR_A_TIGHT_CONTRACT else []
    bounds = {
        "min": next((floor for floor in floors if 0 < floor <= min(sizes)), None),
        "max": next((ceiling for ceiling in ceilings if ceiling >= max(sizes)), None),
    }
    return {key: bound for key, bound in bounds.items() if bound}


def _words(text: str) -> int:
    return len(text.split())


def _characters(text: str) -> int:
    return len(text)
