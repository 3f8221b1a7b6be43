"""Where two JSON values differ, in words that a person can act on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import ABSENT, JsonPath, show_path

_SHOWN = 80


@dataclass(frozen=True)
class Difference:
    path: JsonPath
    before: Any
    after: Any

    def excerpts(self) -> tuple[Any, Any]:
        """The two values. Long texts start near where they part, as cut short they could read alike."""
        before, after = self.before, self.after
        if isinstance(before, str) and isinstance(after, str):
            shared = next((i for i, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None)
            shared = min(len(before), len(after)) if shared is None else shared
            if shared > _SHOWN // 2 and max(len(before), len(after)) > _SHOWN:
                before, after = ("…" + text[shared - _SHOWN // 4 :] for text in (before, after))
        return before, after

    def __str__(self) -> str:
        change = " -> ".join(map(show, self.excerpts()))
        return f"{place}: {change}" if (place := show_path(self.path)) else change


def differences(before: Any, after: Any, path: JsonPath = ()) -> Iterator[Difference]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in before | after:
            yield from differences(before.get(key, ABSENT), after.get(key, ABSENT), (*path, key))
    elif isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, pair in enumerate(zip(before, after, strict=True)):
            yield from differences(*pair, (*path, index))
    elif not jsontext.same(before, after):
        yield Difference(path, before, after)


def show(value: Any) -> str:
    """A value on one short line. Text is quoted, so that '1' and 1 read differently."""
    if value is ABSENT:
        return "absent"
    return repr(clip(value, _SHOWN)) if isinstance(value, str) else clip(jsontext.dumps(value), _SHOWN)


def clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"
