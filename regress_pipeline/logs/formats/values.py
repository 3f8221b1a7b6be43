"""Values as exports spell them: under dotted keys, as JSON in a string, and as times."""

import re
from functools import lru_cache
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.times import milliseconds

Json = dict[str, Any]

_NANOSECOND_DIGITS = 19
_OPENS_JSON = re.compile(r'\s*(\{\s*["}]|\[\s*[{\["\]])')


def decoded(value: Any) -> Any:
    """The JSON in a text, or else the value as it is. For known fields only: a user's text can look alike."""
    if isinstance(value, str) and _OPENS_JSON.match(value):
        return jsontext.loads_or(value, value, nan_as_null=True)
    return value


def structured(value: Any) -> Any:
    """Like `decoded`, where broken JSON would otherwise pass for what a user wrote."""
    value = decoded(value)
    if isinstance(value, str) and _OPENS_JSON.match(value):
        raise UnusableError("the messages are JSON that is cut short or malformed")
    return value


def mapping(value: Any) -> Json:
    value = decoded(value)
    return value if isinstance(value, dict) else {}


def listed(value: Any) -> list[Any]:
    value = decoded(value)
    return value if isinstance(value, list) else [] if value in (None, "", {}) else [value]


def at(value: Any, path: str) -> Any:
    """The value at a dotted path, where a key may itself hold dots, and a number indexes a list."""
    if not isinstance(value, dict):
        value = decoded(value)
        if isinstance(value, list):
            value = {str(index): item for index, item in enumerate(value)}
        elif not isinstance(value, dict):
            return None
    if path in value:
        return value[path]
    for key, rest in _splits(path):
        if key in value and (found := at(value[key], rest)) is not None:
            return found
    return None


@lru_cache(maxsize=4096)
def _splits(path: str) -> list[tuple[str, str]]:
    """Each way to take a key off its front, the longest first."""
    return [(path[:dot], path[dot + 1 :]) for dot in range(len(path) - 1, 0, -1) if path[dot] == "."]


def first(value: Any, *paths: str) -> Any:
    """The value at the first of the paths that is set. A table's empty cell is not."""
    value = value if type(value) is dict else decoded(value)
    is_flat = type(value) is dict
    for path in paths if value else ():
        found = value.get(path) if is_flat and "." not in path else at(value, path)
        if found is not None and found != "":
            return found
    return None


def name(value: Any, *paths: str) -> str | None:
    """The first value at the paths that can serve as a name or an id."""
    is_flat = type(value) is dict
    for path in paths if value else ():
        found = value.get(path) if is_flat and "." not in path else at(value, path)
        if found is not None and isinstance(found, str | int) and str(found).strip():
            return str(found).strip()
    return None


def under(attributes: Json, prefix: str) -> Any:
    """What is at a path, or else what was flattened below it as `prefix.0.key`, nested again."""
    below = {key[len(prefix) + 1 :]: v for key, v in attributes.items() if key.startswith(prefix + ".")}
    return _nested(below) if below else _nested(decoded(at(attributes, prefix)), deep=False)


def _nested(flat: Any, deep: bool = True) -> Any:
    if isinstance(flat, list):
        return [_nested(item) for item in flat]
    if not isinstance(flat, dict) or not deep:
        return flat
    tree: Json = {}
    groups: dict[str, Json] = {}
    for key, value in flat.items():
        head, dot, rest = key.partition(".")
        if key.count(".") > jsontext.MAX_DEPTH:
            raise UnusableError(f"nested more than {jsontext.MAX_DEPTH} levels deep")
        if dot:
            groups.setdefault(head, {})[rest] = value
        else:
            tree[key] = _nested(value) if key in ("tool_calls", "contents") else value
    tree |= {key: _nested(group) for key, group in groups.items()}
    if tree and all(key.isdecimal() for key in tree):
        return [tree[key] for key in sorted(tree, key=int)]
    return tree


def seconds(time: Any) -> float | None:
    """A time since the epoch. None for what is no time, and for the zero that stands for an unset one."""
    if type(time) is str and len(time) == _NANOSECOND_DIGITS and time.isdecimal():  # As OTLP has it.
        time = float(time)
    if isinstance(time, list) and len(time) == 2 and all(type(part) is int for part in time):  # Node's own.
        time = time[0] + time[1] / 1e9
    since = milliseconds(time) if isinstance(time, str | float) or type(time) is int else None
    return since / 1000 if since else None


def elapsed_ms(start: Any, end: Any) -> float | None:
    start, end = seconds(start), seconds(end)
    return round((end - start) * 1000, 1) if start and end and end >= start else None
