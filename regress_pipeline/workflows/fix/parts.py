"""A route's cases in three parts, and the record that keeps a sealed case sealed from run to run."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1
CHANCE = 0.01
"""That a repair which does nothing passes a first proof. Each further proof is allowed half as much."""
Part = Literal["learn", "choose", "sealed"]
_SEALED_SHARE = 0.4
_LEFT_FOR_THE_SEARCH = 4


class Record(BaseModel):
    """Of one model on one route, whatever its entry is called."""

    format: int = FORMAT
    parts: dict[str, Part] = Field(default_factory=dict)
    """By conversation."""
    proofs: list[str] = Field(default_factory=list)
    """A hash of each repair that was put to the sealed part."""

    @classmethod
    def read(cls, path: Path) -> "Record":
        return read_stored(path, cls, FORMAT) or cls()

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json())

    def look(self, proof: str) -> int:
        """Which look at the sealed part this proof is. The same one again is no new look."""
        return (self.proofs.index(proof) if proof in self.proofs else len(self.proofs)) + 1


def chance_at(look: int) -> float:
    return float(CHANCE / 2 ** (look - 1))


def fewest_to_prove(look: int) -> int:
    """Repaired conversations, with none broken."""
    return next(count for count in range(1, 1100) if 0.5**count <= chance_at(look))


def conversations(cases: Iterable[Case]) -> dict[str, str]:
    """By case. Cases belong together if the log says so, or if they open with the same message."""
    joined: dict[str, str] = {}

    def root(key: str) -> str:
        while joined.setdefault(key, key) != key:
            key = joined[key]
        return key

    openings = {}
    for case in cases:
        first = next((message.content for message in case.history if message.role == "user"), case.question)
        opening = jsontext.digest([jsontext.as_text(first).strip().casefold(), case.vars])[:12]
        named = (case.model_extra or {}).get("conversation")
        openings[case.id], ends = opening, sorted({root(opening), root(f"~{named}" if named else opening)})
        joined[ends[-1]] = ends[0]
    return {case: root(opening) for case, opening in openings.items()}


def split(
    cases: Sequence[Case], regressed: Collection[str], record: Record, tuned_on: Collection[str] = ()
) -> dict[Part, list[Case]]:
    """Regressed and passing conversations are dealt out apart.

    One that the `record` has stays where it is.
    """
    of_case = conversations(cases)
    members = grouped((of_case[case.id], case) for case in cases)
    for talk, own in members.items():
        if any(case.id in tuned_on for case in own) and record.parts.get(talk, "sealed") == "sealed":
            record.parts[talk] = "learn"
    for is_faulty in (True, False):
        talks = sorted(t for t, own in members.items() if any(c.id in regressed for c in own) == is_faulty)
        sealed = round(_SEALED_SHARE * len(talks))
        if is_faulty:
            needed = fewest_to_prove(len(record.proofs) + 1)
            sealed = max(sealed, needed) if len(talks) >= needed + _LEFT_FOR_THE_SEARCH else sealed
        rest = len(talks) - sealed
        due: Counter[Part] = Counter({"learn": (rest + 1) // 2, "choose": rest // 2, "sealed": sealed})
        due.subtract(record.parts[talk] for talk in talks if talk in record.parts)
        for talk in (talk for talk in talks if talk not in record.parts):
            record.parts[talk] = part = due.most_common(1)[0][0]
            due[part] -= 1
    parts: tuple[Part, ...] = ("learn", "choose", "sealed")
    return {part: [case for case in cases if record.parts[of_case[case.id]] == part] for part in parts}
