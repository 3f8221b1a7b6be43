"""Numbers that moved by a power of ten, such as dollars that became cents. Only a person can excuse one."""

import math
import re
from collections.abc import Iterator
from typing import Any

from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.paths import JsonPath
from regress_pipeline.model.calls import CallMatcher
from regress_pipeline.model.transcript import Transcript

_AMOUNT = re.compile(r"(?<![\w.,/:#-])([$€£¥₹]?)(\d+(?:,\d{3})*(?:\.\d+)?)(?![.,/:-]?\d) ?(%|[^\W\d]*)")
_MULTIPLES = {"k", "m", "bn", "thousand", "million", "billion", "trillion"}


def scale_moved(before: Transcript, after: Transcript) -> Difference | None:
    """The first such number in their calls, their JSON or their text."""
    pairs, _ = CallMatcher([]).pairs(before.tool_calls, after.tool_calls)
    values: list[tuple[Any, Any, JsonPath]] = [(old.args, new.args, (old.name,)) for old, new in pairs if new]
    is_json = isinstance(before.json, dict | list) and isinstance(after.json, dict | list)
    values.append((before.json, after.json, ()) if is_json else (before.text, after.text, ()))
    return next((moved for each in values for moved in _moved(*each)), None)


def _moved(before: Any, after: Any, path: JsonPath) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in (key for key in before if key in after):
            yield from _moved(before[key], after[key], (*path, key))
    elif isinstance(before, list) and isinstance(after, list):
        gone, come = (
            [item for item in own if item not in other] for own, other in [(before, after), (after, before)]
        )
        for old, new in zip(gone, come, strict=False):
            yield from _moved(old, new, (*path, before.index(old)))
    elif isinstance(before, str) and isinstance(after, str):
        yield from _moved_in_prose(before, after, path)
    elif {type(before), type(after)} <= {int, float} and _is_power_of_ten_apart(before, after):
        yield Difference(path, before, after)


def _moved_in_prose(before: str, after: str, path: JsonPath) -> Iterator[Difference]:
    """Two long texts may well hold a 5 and a 50, so it counts only where no other number differs."""
    old, new = _amounts(before), _amounts(after)
    gone, come = [n for n in old if n not in new], [n for n in new if n not in old]
    pairs = list(zip(gone, come, strict=True)) if len(gone) == len(come) else []
    if pairs and all(old[a] == new[b] and _is_power_of_ten_apart(a, b) for a, b in pairs):
        yield Difference(path, *(int(n) if n.is_integer() else n for n in pairs[0]))


def _amounts(text: str) -> dict[float, str]:
    """Each number with its unit: its currency, or else the word after it."""
    amounts: dict[float, str] = {}
    for currency, digits, word in _AMOUNT.findall(text.casefold()):
        unit = currency if currency and word not in _MULTIPLES else currency + word
        amounts.setdefault(float(digits.replace(",", "")), unit)
    return amounts


def _is_power_of_ten_apart(one: float, other: float) -> bool:
    if not (0 < abs(one) < math.inf and 0 < abs(other) < math.inf):
        return False
    power = math.log10(abs(one)) - math.log10(abs(other))
    return round(power) != 0 and abs(power - round(power)) < 1e-9
