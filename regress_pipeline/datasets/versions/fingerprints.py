"""Hashes of cases rather than of a file's bytes, which an editor, git or a sort may change."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from regress_pipeline.errors import some
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case

_SORTED = json.JSONEncoder(sort_keys=True)


def case_hashes(cases: Iterable[Case]) -> dict[str, str]:
    """Frozen manifests hold these, so the way they are made can never change."""
    texts = {case.id: _SORTED.encode(case.as_json()) for case in cases}
    return {case_id: hashlib.sha256(texts[case_id].encode()).hexdigest()[:16] for case_id in sorted(texts)}


def content_hash(hashes: dict[str, str]) -> str:
    return jsontext.digest(hashes)


@dataclass(frozen=True)
class Changes:
    added: list[str]
    removed: list[str]
    changed: list[str]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed)

    def __str__(self) -> str:
        return "; ".join(f"{how}: {some(ids, 20)}" for how, ids in vars(self).items() if ids)


def changes(before: dict[str, str], after: dict[str, str]) -> Changes:
    return Changes(
        added=[case_id for case_id in after if case_id not in before],
        removed=[case_id for case_id in before if case_id not in after],
        changed=[case_id for case_id in before if after.get(case_id, before[case_id]) != before[case_id]],
    )
