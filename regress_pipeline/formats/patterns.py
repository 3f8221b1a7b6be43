"""Regular expressions that are compiled on first use: a run needs few, and each takes milliseconds."""

from typing import Any, cast

import regex


class _Lazy:
    __isabstractmethod__ = False  # An abstract class asks this of each attribute, which would compile it.

    def __init__(self, source: str, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, getattr(regex.compile(self._source, self._flags), name))
        return vars(self)[name]


def lazy_pattern(source: str, flags: int = 0) -> regex.Pattern[str]:
    return cast(regex.Pattern[str], _Lazy(source, flags))
