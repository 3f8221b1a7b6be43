"""Recording a person's rulings on the candidate's changed answers. This buys nothing."""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import get_args

from msgspec import Struct

from regress_pipeline.comparison.history import git_says
from regress_pipeline.comparison.latest import LastRun, compare_command, find_case
from regress_pipeline.comparison.rulings import read_rulings, write_rulings
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats.sheet import read_filled
from regress_pipeline.grouping import grouped
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.answers import answer_key, production_answer
from regress_pipeline.model.rulings import PersonsRuling, RulingKind, SheetKey, change_keys, production_key
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.typed_answers import read_answer
from regress_pipeline.privacy.screen import screen_of

_OTHER_WORDS: dict[str, RulingKind] = {"both wrong": "neither"}


class SheetRow(Struct, frozen=True):
    where: str
    """How an error about it starts: its file and line, if it has them."""
    case: str
    ruling: str
    reason: str = ""
    answer: str = ""
    author: str = ""
    right_answer: str = ""


class Review(Struct):
    rulings: dict[str, RulingKind] = {}
    """By case."""
    path: Path | None = None
    unchanged: list[str] = []
    """Cases on which the candidate's answer is no change, so that there is nothing to rule on."""
    blank: int = 0
    overruled: list[str] = []
    """Cases on which a person had ruled otherwise, each with that person's word."""


def record_rulings(run: LastRun, rows: Sequence[SheetRow]) -> Review:
    """All of them, or none if a row is wrong. A row that names its answer needs nothing of the last run."""
    review, root, cases = Review(), run.project.root, {case.id: case for case in run.cases()}
    author, now = git_says(root, "config", "user.name") or getpass.getuser(), datetime.now(UTC)
    samples = cache(partial(_candidates_samples, run))
    given: dict[str, PersonsRuling] = {}
    excused = {e.answer: e.referee for e in run.diff.referee.sample.values()} if run.diff.referee else {}

    @cache
    def owners() -> dict[str, list[str]]:
        """The cases that each key is known to be of."""
        keys = [(change.answer, case) for case, change in run.diff.reviewable.items()]
        return grouped([*keys, *((production_key(case), case.id) for case in cases.values())])

    def named_by(row: SheetRow) -> SheetKey:
        named = SheetKey.read(row.answer) if row.answer else SheetKey([], None)
        if named is None:
            raise RegressError("its `answer` is not a key from the report. Restore it, or leave it empty.")
        own = run.diff.reviewable.get(row.case)
        if row.answer and not (own and own.sheet_key == row.answer):
            of = owners().get(named.production or named.answers[0])
            if of and row.case not in of:
                raise RegressError(f"its `answer` is that of {of[0]}. Restore it, or leave it empty.")
        if named.production is not None:
            return named
        case = find_case(cases, row.case, run.partition.dataset)
        firsts = (
            outcome for sample in samples()[case.id] if sample.number == 0 for outcome in sample.outcomes
        )
        pairs = list(
            dict.fromkeys(outcome.pair.key for outcome in firsts if outcome.pair and outcome.pair.key)
        )
        keys = named.answers or _changed_answers(samples()[case.id]) or pairs
        return SheetKey(keys, "" if set(keys) <= set(pairs) else production_key(case))

    def add(row: SheetRow) -> None:
        ruling, named = _ruling(row.ruling or "neither"), named_by(row)
        said = dict.fromkeys(named.answers, ruling)
        if row.right_answer and said:
            case = find_case(cases, row.case, run.partition.dataset)
            said[_right_answer_key(Compared.of(case, run.project.config), row, named)] = "better"
        if any(key in given and given[key].ruling != word for key, word in said.items()):
            raise RegressError(f"an earlier row gives {row.case} another ruling. Keep one.")
        review.unchanged += [] if said else [row.case]
        for key, word in said.items():
            review.rulings[row.case] = ruling
            given[key] = PersonsRuling(
                case=row.case,
                ruling=word,
                reason=row.reason or None,
                author=row.author or author,
                time=now,
                answer=key,
                production=named.production or "",
                right_answer=None if key in named.answers else row.right_answer,
                referee=excused.get(key),
            )

    for row in rows:
        if not (row.ruling or row.right_answer):
            review.blank += 1
            continue
        try:
            add(row)
        except RegressError as error:
            raise RegressError(f"{row.where}{error} Nothing was recorded.") from None
    earlier = read_rulings(run.project.data).by_answer
    replaced = (old for key, new in given.items() if (old := earlier.get(key)) and old.ruling != new.ruling)
    review.overruled = list(dict.fromkeys(f"{old.case} ({old.ruling}, by {old.author})" for old in replaced))
    screen = screen_of(run.project, cases.values())
    typed = ((r, screen({"reason": r.reason, "right_answer": r.right_answer})) for r in given.values())
    screened = [ruling.model_copy(update=texts) for ruling, texts in typed]
    review.path = write_rulings(run.project.data, screened) if given else None
    return review


def _right_answer_key(compared: Compared, row: SheetRow, named: SheetKey) -> str:
    """It is ruled `better` in advance, so that any model which gives it passes."""
    if _ruling(row.ruling or "neither") != "neither" or not named.production:
        raise RegressError("a right answer goes with a change from production that is ruled `neither`.")
    case, route = compared.case, compared.route
    reply = read_answer(row.right_answer, [tool.name for tool in case.offered(route)])
    key, _ = keys = change_keys(compared, reply, in_text=bool(reply.output))
    if set(keys) & set(named.answers):
        raise RegressError("the right answer is the candidate's own. Correct it, or rule `better`.")
    if answer_key(case, route, reply) == answer_key(case, route, production_answer(case)):
        raise RegressError("the right answer is production's own. Correct it, or rule `worse`.")
    return key


def read_sheet(path: Path) -> list[SheetRow]:
    filled = read_filled(path, ("case", "ruling"), ("reason", "answer", "author", "right_answer"))
    rows = [SheetRow(f"{where}: case {cells[0][:100]}: ", *cells) for where, cells in filled]
    if not any(row.ruling or row.right_answer for row in rows):
        raise RegressError(f"{path}: has no rulings. Under `ruling`, write same, better, worse or neither.")
    return rows


def _ruling(word: str) -> RulingKind:
    known: dict[str, RulingKind] = {ruling: ruling for ruling in get_args(RulingKind)} | _OTHER_WORDS
    if word.casefold() not in known:
        raise RegressError(f"{word[:40]!r} is not a ruling. {suggest(word, known)}")
    return known[word.casefold()]


def _changed_answers(samples: Sequence[Sample]) -> list[str]:
    """The first changed answer, and the other samples that differ in just that way."""
    reasons: dict[str, set[str | None]] = defaultdict(set)
    for sample in sorted(samples, key=lambda sample: sample.number):
        if sample.ruling:
            reasons[sample.ruling.answer].update(outcome.reason for outcome in sample.differences)
    return [key for key, why in reasons.items() if why == next(iter(reasons.values()))]


def _candidates_samples(run: LastRun) -> dict[str, list[Sample]]:
    if "answer" not in run.table("results").schema.names:
        raise RegressError(f"The last run is older than rulings. Run {compare_command(run.partition)} first.")
    return grouped(
        (sample.case.id, sample) for sample in run.samples(run.cases()) if sample.side == "candidate"
    )
