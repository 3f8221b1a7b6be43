"""A judge's calls against a person's labels. The sheet hides the grades, which would sway the labels."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.comparison.judge_calls import ID_PREFIX, Call
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.sheet import read_filled, write_blank
from regress_pipeline.grouping import grouped

FORMAT = 1
_LABELS = dict.fromkeys(("pass", "passed", "yes", "y", "true", "1"), True) | dict.fromkeys(
    ("fail", "failed", "no", "n", "false", "0"), False
)


class Agreement(BaseModel):
    check: str
    labelled: int
    agreed: int
    passed: int
    wrongly_passed: int
    failed: int
    wrongly_failed: int


class Audit(BaseModel):
    format: int = FORMAT
    agreement: float
    checks: list[Agreement]
    wrong: list[Call]
    unlabelled: int
    unmatched: int
    """Labels on calls that this comparison did not make."""


def write_sheet(path: Path, calls: Sequence[Call], size: int) -> int:
    """Each check's passes and fails take turns, so that the rarer kind is seen too."""
    kinds = grouped(((call.check, call.passed), call) for call in calls)
    chosen = [call for call in chain(*zip_longest(*kinds.values())) if call][:size]
    chosen.sort(key=lambda call: (call.check, call.id))
    blocks = sorted(
        {name: None for call in chosen for name in call.material},
        key=lambda name: (name == "other_output", name == "output"),
    )
    rows = [[c.id, c.case, c.check, *(c.material.get(name, "") for name in blocks), ""] for c in chosen]
    write_blank(path, ["id", "case", "check", *blocks, "label"], rows)
    return len(chosen)


def read_labels(path: Path) -> dict[str, bool | None]:
    labels: dict[str, bool | None] = {}
    for where, (key, label, *_) in read_filled(path, ("id", "label"), ("case", "check")):
        word = label.casefold()
        if not key.startswith(ID_PREFIX):
            raise RegressError(f"{where}: its `id` is not one that this release writes. Restore it.")
        if word and word not in _LABELS:
            raise RegressError(
                f"{where}: the label {word[:40]!r} is unknown. Write pass or fail, or nothing."
            )
        if word and labels.get(key) not in (None, _LABELS[word]):
            raise RegressError(f"{where}: an earlier row gives this id the other label. Keep one.")
        labels[key] = _LABELS.get(word, labels.get(key))
    if set(labels.values()) <= {None}:
        raise RegressError(f"{path}: has no labels. Write pass or fail in its `label` column.")
    return labels


def audit(calls: Sequence[Call], labels: dict[str, bool | None]) -> Audit:
    given = {key: label for key, label in labels.items() if label is not None}
    if not (labelled := [call for call in calls if call.id in given]):
        raise RegressError(
            "No labelled row is a call of this comparison. Name the model and dataset that the sheet was "
            "written for. If the replies or the check's wording have changed since, write a new one."
        )
    wrong = [call for call in labelled if call.passed != given[call.id]]
    checks = []
    for name in sorted({call.check for call in labelled}):
        made, missed = ([call.passed for call in some if call.check == name] for some in (labelled, wrong))
        checks.append(
            Agreement(
                check=name,
                labelled=len(made),
                agreed=len(made) - len(missed),
                passed=made.count(True),
                wrongly_passed=missed.count(True),
                failed=made.count(False),
                wrongly_failed=missed.count(False),
            )
        )
    return Audit(
        agreement=1 - len(wrong) / len(labelled),
        checks=checks,
        wrong=wrong,
        unlabelled=len(labels) - len(given),
        unmatched=len(given) - len(labelled),
    )
