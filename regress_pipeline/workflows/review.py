"""Recording a person's rulings on the candidate's changed answers. This buys nothing."""

import getpass
import io
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from regress_pipeline.comparison.history import git_says
from regress_pipeline.comparison.latest import LastRun, compare_command, find_case
from regress_pipeline.comparison.rulings import write_rulings
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import CsvFault, folded, read_rows
from regress_pipeline.formats.jsonl import read_objects
from regress_pipeline.model.pairs import JudgedPair
from regress_pipeline.model.rulings import PersonsRuling, Ruling, SheetKey, production_key
from regress_pipeline.storage.files import read_text

_COLUMNS = ("case", "ruling", "reason", "answer", "author")


@dataclass(frozen=True)
class SheetRow:
    where: str
    """How an error about it starts: its file and line, if it has them."""
    case: str
    ruling: str
    reason: str = ""
    answer: str = ""
    author: str = ""


@dataclass
class Review:
    rulings: dict[str, Ruling] = field(default_factory=dict)
    """By case."""
    path: Path | None = None
    unchanged: list[str] = field(default_factory=list)
    """Cases on which the candidate's answer is no change, so that there is nothing to rule on."""
    blank: int = 0


def record_rulings(run: LastRun, rows: Sequence[SheetRow]) -> Review:
    """All of them, or none if a row is wrong."""
    review, cases, answers = Review(), {case.id: case for case in run.cases()}, _changed_answers(run)
    author, now = git_says(run.project.root, "config", "user.name") or getpass.getuser(), datetime.now(UTC)
    pairs = _pair_keys(run)
    given: dict[str, PersonsRuling] = {}
    for row in rows:
        if not row.ruling:
            review.blank += 1
            continue
        try:
            case, ruling = find_case(cases, row.case, run.partition.dataset), _ruling(row.ruling)
            named = SheetKey.read(row.answer) if row.answer else SheetKey(answers.get(case.id, []), None)
            if named is None:
                raise RegressError("its `answer` is not a key from diff.json. Restore it, or leave it empty.")
            keys = named.answers or pairs.get(case.id, [])
            if any(key in given and given[key].ruling != ruling for key in keys):
                raise RegressError(f"an earlier row gives {case.id} another ruling. Keep one.")
        except RegressError as error:
            raise RegressError(f"{row.where}{error} Nothing was recorded.") from None
        if not keys:
            review.unchanged.append(case.id)
        for key in keys:
            review.rulings[case.id] = ruling
            given[key] = PersonsRuling(
                case=case.id,
                ruling=ruling,
                reason=row.reason or None,
                author=row.author or author,
                time=now,
                answer=key,
                production="" if key in pairs.get(case.id, []) else named.production or production_key(case),
            )
    review.path = write_rulings(run.project.root, list(given.values())) if given else None
    return review


def read_sheet(path: Path) -> list[SheetRow]:
    """CSV, or JSON Lines if its name says so."""
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    rows = []
    for line, given in read_objects(path) if is_json else _csv_rows(path):
        cells = {folded(name): jsontext.as_text(value).strip() for name, value in given.items()}
        if missing := [name for name in ("case", "ruling") if name not in cells]:
            raise RegressError(f"{path}:{line}: has no `{missing[0]}`. A sheet needs `case` and `ruling`.")
        rows.append(SheetRow(f"{path}:{line}: ", *(cells.get(name, "") for name in _COLUMNS)))
    if not any(row.ruling for row in rows):
        raise RegressError(f"{path}: has no rulings. Under `ruling`, write same, better, worse or neither.")
    return rows


def _csv_rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for row in read_rows(io.StringIO(read_text(path), newline=""), _COLUMNS):
        if isinstance(row, CsvFault):
            raise RegressError(f"{path}:{row.line}: {row.cause}. {row.fix}")
        yield row.line, row.cells


def _ruling(word: str) -> Ruling:
    known: dict[str, Ruling] = {ruling: ruling for ruling in get_args(Ruling)}
    if word.casefold() not in known:
        raise RegressError(f"{word[:40]!r} is not a ruling. {suggest(word, known)}")
    return known[word.casefold()]


def _changed_answers(run: LastRun) -> dict[str, list[str]]:
    """By case: the candidate's first changed answer, and its other samples that differ in just that way."""
    results = run.table("results")
    if "answer" not in results.schema.names:
        raise RegressError(f"The last run is older than rulings. Run {compare_command(run.partition)} first.")
    reasons: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for row in results.filter(results["answer"].is_valid()).sort_by("sample").to_pylist():
        if row["side"] == "candidate":
            reasons[row["case_id"]][row["answer"]].add(row["reason"])
    return {
        case: [key for key, why in own.items() if why == next(iter(own.values()))]
        for case, own in reasons.items()
    }


def _pair_keys(run: LastRun) -> dict[str, list[str]]:
    """By case, the pairs of replies that `pairwise` compares."""
    results, keys = run.table("results"), defaultdict(list)
    if "pair" in results.schema.names:
        for row in results.select(["case_id", "side", "pair"]).to_pylist():
            if row["pair"] and row["side"] == "candidate":
                keys[row["case_id"]].append(JudgedPair.model_validate_json(row["pair"]).key)
    return dict(keys)
