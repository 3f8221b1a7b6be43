"""A check's `value` as it arrives from YAML, from a spreadsheet's cell or from a filled-in variable."""

import re
from decimal import Decimal
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, model_validator

from regress_pipeline.config.section import Section

_CELL = re.compile(r'\s*+(?:"((?:\\["\\]|""|[^"])*+)"\s*|(?!")([^,]*))(?:,|\Z)')
_ESCAPED = re.compile(r'\\["\\]|""')


def _term(value: Any) -> Any:
    if value == "":
        raise ValueError("is empty, so it would say nothing about a reply. Give it some text.")
    if isinstance(value, float) and (value == 0 or 1e-6 <= abs(value) < 1e21):
        return f"{Decimal(repr(value)).normalize():f}"  # As JavaScript, and so promptfoo, writes it.
    return str(value) if type(value) in (int, float) else value


def _terms(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    terms, place = [], 0
    while place < len(value):
        if not (cell := _CELL.match(value, place)):
            raise ValueError("has a quote that does not enclose a term. Write it as a list, such as [a, b].")
        quoted, bare = cell.groups()
        terms.append(bare.strip() if quoted is None else _ESCAPED.sub(lambda sign: sign[0][1], quoted))
        place = cell.end()
    return [term for term in terms if term]


Term = Annotated[str, BeforeValidator(_term)]
"""Text to look for. A number stands for its digits."""

Terms = Annotated[list[Term], Field(min_length=1), BeforeValidator(_terms)]
"""A list, or one text with commas between the terms and double quotes around any that holds a comma."""


class Bounds(Section):
    """A count from `min` to `max`. A bare number is both."""

    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _exact(cls, data: Any) -> Any:
        if isinstance(data, str) and not data.strip().isdecimal():
            raise ValueError("should be a whole number, or a range such as {min: 1, max: 20}.")
        return {"min": data, "max": data} if type(data) in (int, float, str) else data

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs `min`, `max` or both.")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("has `min` above `max`. Swap them.")
        return self
