"""Where two JSON values differ, in words that a person can act on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regress_pipeline.formats import jsontext

ABSENT: Any = object()
_SHOWN = 80


@dataclass(frozen=True)
class Difference:
    path: str
    before: Any
    after: Any

    def __str__(self) -> str:
        before, after = self.before, self.after
        if isinstance(before, str) and isinstance(after, str):
            # Two long texts cut at the same length could read alike, so start near where they part.
            shared = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
            shared = min(len(before), len(after)) if shared is None else shared
            if shared > _SHOWN // 2 and max(len(before), len(after)) > _SHOWN:
                before, after = ("…" + text[shared - _SHOWN // 4 :] for text in (before, after))
        change = f"{show(before)} -> {show(after)}"
        return f"{self.path}: {change}" if self.path else change


def differences(before: Any, after: Any, path: str = "") -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(
                before.get(key, ABSENT), after.get(key, ABSENT), f"{path}.{key}" if path else key
            )
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not jsontext.same(before, after):
        yield Difference(path, before, after)


def at_path(value: Any, path: str) -> Any:
    """The value at a key, or at a dotted path such as `order.items.0.sku`; else ABSENT."""
    if isinstance(value, dict) and path in value:
        return value[path]
    for key in path.split("."):
        if isinstance(value, dict):
            value = value.get(key, ABSENT)
        elif isinstance(value, list) and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return ABSENT
    return value


def show(value: Any) -> str:
    """A value on one short line. Text is quoted, so that '1' and 1 read differently."""
    if value is ABSENT:
        return "absent"
    return repr(clip(value, _SHOWN)) if isinstance(value, str) else clip(jsontext.dumps(value), _SHOWN)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
