"""Behaviours in words. The index has a label only as a hash, so a drawn turn supplies its text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from regress_pipeline.datasets.sampling.behaviours import Aspect, places_of
from regress_pipeline.datasets.versions.manifest import MULTI_TURN, SINGLE_TURN, Stratum
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.index.rows import fields_of
from regress_pipeline.logs.turn import Turn

_MAX_QUOTED = 200
"""A longer label is not quoted at all: cut short, personal data in it might escape the scrubber."""


def strata_of(route: str, rows: pa.Table, aspects: list[Aspect], drawn: Mapping[int, Turn]) -> list[Stratum]:
    """Tools, then single and multi-turn, then labels."""
    groups = [sorted(_strata(route, rows, aspect, drawn), key=_commonest) for aspect in aspects]
    labels = sorted(groups[2:], key=lambda group: [(s.behaviour, s.logged, s.drawn) for s in group])
    return [stratum for group in [*groups[:2], *labels] for stratum in group]


def _commonest(stratum: Stratum) -> tuple[int, str, int]:
    return -stratum.logged, stratum.behaviour, stratum.drawn


def _strata(route: str, rows: pa.Table, aspect: Aspect, drawn: Mapping[int, Turn]) -> Iterator[Stratum]:
    behaviours = places_of(aspect.codes + 1)[1:]
    if aspect.kind == "output" and [len(turns) for turns in behaviours] == [len(rows)]:
        return  # A constant tells no turns apart.
    cases = defaultdict(list)
    for row in drawn:
        cases[aspect.codes[row]].append(row)
    for code, turns in enumerate(behaviours):
        row = cases[code][0] if cases[code] else int(turns[0])
        behaviour = _behaviour(rows.slice(row, 1).to_pylist()[0], aspect, drawn.get(row))
        yield Stratum(route=route, behaviour=behaviour, logged=len(turns), drawn=len(cases[code]))


def _behaviour(row: dict[str, Any], aspect: Aspect, turn: Turn | None) -> str:
    if aspect.kind == "tools":
        return f"tools: {row['tools']}" if row["tools"] else "no tool"
    if aspect.kind == "turns":
        return MULTI_TURN if row["multi_turn"] else SINGLE_TURN
    if aspect.kind == "json":
        return "JSON output" if row["json"] else "output that is not a JSON object"
    if turn is None:
        return "a label with no case"
    if aspect.field is None:
        return f"output = {_quoted(turn.output.strip())}"
    name, value = list((fields_of(turn.output.strip()) or {}).items())[row["field_hash"].index(aspect.field)]
    return f"{_quoted(name)} = {_quoted(value if isinstance(value, str) else jsontext.dumps(value))}"


def _quoted(text: str) -> str:
    return " ".join(text.split()) or "(empty)" if len(text) <= _MAX_QUOTED else f"({len(text):,} characters)"
