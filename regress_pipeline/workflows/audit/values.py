"""One value made wrong, or written in another form."""

import re
from collections.abc import Sequence
from random import Random
from typing import Any

from regress_pipeline.formats import jsontext

_DATE = re.compile(r"(\d{4})-(\d{2})-(\d{2})")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")
_LAST_DIGIT = re.compile(r"[0-9](?=[^0-9]*\Z)")
_TRIES = 20


def another(value: Any, seen: Sequence[Any], right: Sequence[Any], random: Random) -> Any:
    """A wrong value in the same form: one that the place has on other cases, or else a near one.

    It is none of `right`, as moving to production's value would be a repair. Failing that it is `value`.
    """
    for other in [*random.sample(seen, min(len(seen), _TRIES)), _near(value)]:
        if _kind(other) is _kind(value) and other != value and other not in right:
            return other
    return value


def reformatted(value: Any) -> Any:
    """The same meaning in a form that the app may not read."""
    if not isinstance(value, str):
        return jsontext.dumps(value)
    if _DATE.match(value):
        return _DATE.sub(r"\2/\3/\1", value, count=1)
    if _WHOLE_NUMBER.fullmatch(value):
        return int(value)
    forms = (value.lower(), value.title(), re.sub(r"[-_:/.]", " ", value))
    return next((form for form in forms if form != value), value)


def _near(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if not isinstance(value, str):
        return value + 1
    if _LAST_DIGIT.search(value):
        return _LAST_DIGIT.sub(lambda digit: "2" if digit[0] == "1" else "1", value)
    return "OTHER" if value.isupper() else "other"


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)
