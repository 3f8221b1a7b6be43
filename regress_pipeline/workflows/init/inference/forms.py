"""The form of a text value: a date, one of a few labels, or a code."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from regress_pipeline.checks.schemas import Schema
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    NEARLY_ALL,
    Evidence,
    Trial,
)
from regress_pipeline.workflows.init.inference.roles import are_labels
from regress_pipeline.workflows.init.inference.safe_literals import Discretion

_STANDARD: list[dict[str, Any]] = [
    {"format": "date"},
    {"format": "date-time"},
    {"format": "uuid"},
    {"pattern": r"^\d{4}-\d{2}-\d{2}T\d{2}:\d{2}"},
    {"pattern": r"^\d{4}-\d{2}-\d{2} \d{2}:\d{2}"},
    {"pattern": r"^\d{1,2}:\d{2}(:\d{2})?$"},
    {"pattern": r"^https?://"},
]
_CODE = re.compile(r"[A-Za-z0-9#_./:-]{1,40}")
_RUN = re.compile(r"[A-Z]+|[a-z]+|[0-9]+|.")
_MOST_CHOICES = 12
_TURNS_A_CHOICE = 5
_FEWEST_CODES = 5
_LONGEST_PREFIX = 4


def tried(schema: dict[str, Any], evidence: Evidence) -> Trial:
    compiled = Schema(schema)
    return evidence.trial(lambda value: not compiled.violations(value))


def form_of(texts: Evidence, discretion: Discretion, *, may_be_enum: bool = True) -> dict[str, Any]:
    """The tightest form that holds on the held-out turns too, as keywords of JSON Schema."""
    if texts.turns < FOR_A_LOOSE_CONTRACT:
        return {}
    for form in _proposals(texts, discretion, may_be_enum):
        if tried(form, texts).holds(1 if "enum" in form else NEARLY_ALL):
            return {} if discretion.has_stand_in(texts.values) else form
    return {}


def _proposals(texts: Evidence, discretion: Discretion, may_be_enum: bool) -> Iterator[dict[str, Any]]:
    yield from _STANDARD
    plenty, studied = texts.turns >= FOR_A_TIGHT_CONTRACT, texts.studied
    choices = sorted(set(studied))
    if plenty and may_be_enum and _is_closed(texts) and discretion.may_list(choices):
        yield {"enum": choices}
    codes = [text for text in choices if _CODE.fullmatch(text) and (text.isupper() or re.search(r"\d", text))]
    if len(codes) >= max(_FEWEST_CODES, NEARLY_ALL * len(choices)):
        for exact in (True, False) if plenty else (False,):
            yield {"pattern": f"^{_by_runs(codes, exact)}$"}
            if all(code.isalnum() and code == code.upper() for code in codes):
                yield {"pattern": f"^[A-Z0-9]{_repeat(codes, exact)}$"}


def _is_closed(texts: Evidence) -> bool:
    """A value that was seen once is a sign of others that were not seen."""
    counts = Counter(value for value, _ in {(each.value, each.turn) for each in texts.sightings})
    few = 2 <= len(counts) <= min(_MOST_CHOICES, texts.turns // _TURNS_A_CHOICE)
    identifiers = any(re.search(r"\d{2}", value) for value in counts)
    return few and min(counts.values()) > 1 and not identifiers and are_labels(texts.values)


def _by_runs(codes: list[str], exact: bool) -> str:
    """The commonest order of capitals, small letters, digits and signs."""
    by_order: dict[tuple[str, ...], list[list[str]]] = {}
    for runs in map(_RUN.findall, codes):
        by_order.setdefault(tuple(map(_class_of, runs)), []).append(runs)
    order, alike = max(by_order.items(), key=lambda item: len(item[1]))
    parts = []
    for kind, column in zip(order, map(list, zip(*alike, strict=True)), strict=True):
        if not column[0].isalnum():
            parts.append(kind)
        elif exact and column[0].isupper() and len(set(column)) == 1 and len(column[0]) <= _LONGEST_PREFIX:
            parts.append(column[0])
        else:
            parts.append(kind + _repeat(column, exact and not column[0].islower()))  # Words vary in length.
    # How many words a snake_case prefix has is seldom fixed.
    return re.sub(r"(\[a-z\]\+_)+", "[a-z_]+_", "".join(parts))


def _class_of(run: str) -> str:
    if run.isalnum():
        return r"\d" if run.isdigit() else "[A-Z]" if run.isupper() else "[a-z]"
    return r"\." if run == "." else run


def _repeat(runs: list[str], exact: bool) -> str:
    lengths = set(map(len, runs))
    return "+" if len(lengths) > 1 or not exact else "" if lengths == {1} else f"{{{lengths.pop()}}}"
