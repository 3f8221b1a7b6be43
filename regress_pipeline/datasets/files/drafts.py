"""From what a format has read to cases, each under an id of its own."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from regress_pipeline.datasets.files.documents import Place
from regress_pipeline.errors import FileError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import validated
from regress_pipeline.model.case import Case


@dataclass(frozen=True)
class Draft:
    where: Place
    fields: dict[str, Any]
    """A case in our own terms, not yet validated."""
    may_repeat: bool = False
    """Its format has no ids, and lets a question stand twice."""


def identified(drafts: Iterable[Draft]) -> list[Case]:
    read = [(draft, validated(str(draft.where), draft.fields, Case)) for draft in drafts]
    unnamed = defaultdict(list)
    for draft, case in read:
        if not draft.fields.get("id"):
            unnamed[case.id].append((draft, case))
    for group in unnamed.values():
        cases = [case for _, case in group]
        extras_differ = any(case.model_extra != cases[0].model_extra for case in cases)
        if extras_differ or (len(group) > 1 and group[0][0].may_repeat):
            _tell_apart(cases)
    first: dict[str, Draft] = {}
    for draft, case in read:
        if (earlier := first.setdefault(case.id, draft)) is not draft:
            at = earlier.where
            place = f"on line {at.line}" if at.line and at.source == draft.where.source else f"at {at}"
            raise FileError(
                f"{draft.where}: duplicate case id {case.id!r}, first used {place}.",
                "Give each case an `id` of its own; "
                "cases with none are told apart by route, history, input and variables.",
            )
    return [case for _, case in read]


def _tell_apart(cases: list[Case]) -> None:
    """By all that they hold. Only exact copies are numbered, and their order makes no difference."""
    copies: Counter[str] = Counter()
    for case in cases:
        name = f"{case.id}-{jsontext.digest(json.dumps(case.as_json(), sort_keys=True))[:6]}"
        copies[name] += 1
        case.id = name if copies[name] == 1 else f"{name}-{copies[name]}"
