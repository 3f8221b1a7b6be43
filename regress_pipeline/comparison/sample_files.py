"""Samples as Parquet files: one of replies, and one with a row for each outcome."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any

from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import WORDS
from regress_pipeline.model.finding import dump_findings, load_findings
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.rulings import Ruling
from regress_pipeline.model.sample import Outcome, Sample
from regress_pipeline.model.stored import PLACE_COLUMNS, REPLY_COLUMNS, place_of, reply_in, reply_row
from regress_pipeline.storage.tables import (
    Stamp,
    build_table,
    read_columns,
    side_by_side,
    spread,
    write_table,
)

_AS_THEY_ARE = {
    "check": "string",
    "type": "string",
    "advisory": "bool",
    "compares": "bool",
    "reads": "bool",
    "usual_rate": "float64",
    "status": "string",
    "reason": "string",
}
_DRAW_COLUMNS = "case_id", "side", "sample"
_OUTCOME_COLUMNS = _AS_THEY_ARE | {"findings": "string", "pair": "string"}
_RULING_COLUMNS = dict.fromkeys(("answer", "referee_ruling", "referee_reason", "referee_unruled"), "string")
"""They are filled in on the outcomes that make a sample's answer a change."""


def write_replies(path: Path, samples: Sequence[Sample], stamp: Stamp) -> None:
    write_table(path, build_table(list(map(reply_row, samples)), REPLY_COLUMNS), stamp)


def write_outcomes(path: Path, samples: Sequence[Sample], stamp: Stamp) -> None:
    rows = [(s, outcome) for s in sorted(samples, key=lambda sample: sample.draw) for outcome in s.outcomes]
    rulings = [s.ruling if s.ruling and outcome in s.differences else None for s, outcome in rows]
    places = spread([sample for sample, _ in rows], place_of, PLACE_COLUMNS)
    outcomes = spread([outcome for _, outcome in rows], _outcome_row, _OUTCOME_COLUMNS)
    ruled = spread(rulings, lambda r: dict(zip(_RULING_COLUMNS, r or (), strict=False)), _RULING_COLUMNS)
    write_table(path, side_by_side(places, outcomes, ruled), stamp)


def read_replies(paths: Iterable[Path], cases: Mapping[str, Case]) -> list[Sample]:
    """The samples of those cases, yet to be checked."""
    samples = []
    for path in paths:
        columns = read_columns(path, REPLY_COLUMNS)
        for values in zip(*columns.values(), strict=True):
            row = dict(zip(columns, values, strict=True))
            if case := cases.get(row["case_id"]):
                samples.append(Sample(case, row["side"], row["sample"], row["model"], reply_in(row)))
    return samples


def with_outcomes(samples: Iterable[Sample], path: Path) -> list[Sample]:
    columns = read_columns(path, [*_DRAW_COLUMNS, *_OUTCOME_COLUMNS, *_RULING_COLUMNS])

    def rows(names: Iterable[str]) -> Iterator[Any]:
        return zip(*(columns[name] for name in names), strict=True)

    outcomes = grouped(zip(rows(_DRAW_COLUMNS), map(cache(_outcome_in), rows(_OUTCOME_COLUMNS)), strict=True))
    ruled = compress(zip(rows(_DRAW_COLUMNS), rows(_RULING_COLUMNS), strict=True), columns["answer"])
    rulings = {draw: Ruling(*ruling) for draw, ruling in ruled}
    return [
        Sample(s.case, s.side, s.number, s.model, s.reply, tuple(outcomes[s.draw]), rulings.get(s.draw))
        for s in samples
    ]


def _outcome_row(outcome: Outcome) -> dict[str, Any]:
    """`pair` is empty on a preference that had no pair to judge, and null where none is judged."""
    pair = outcome.pair.model_dump_json() if outcome.pair else ""
    return {name: getattr(outcome, name) for name in _AS_THEY_ARE} | {
        "findings": dump_findings(outcome.findings) if outcome.findings else None,
        "pair": pair if outcome.is_preference or outcome.pair else None,
    }


def _outcome_in(stored: tuple[Any, ...]) -> Outcome:
    *plain, findings, pair = stored
    fields = dict(zip(_AS_THEY_ARE, plain, strict=True))
    return Outcome(
        **fields,
        findings=load_findings(findings),
        is_preference=pair is not None and fields["type"] != WORDS,
        pair=JudgedPair.model_validate_json(pair) if pair else None,
    )
