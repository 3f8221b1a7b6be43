"""A damaged reply."""

from dataclasses import dataclass
from typing import NamedTuple

from regress_pipeline.audit.paths import Path
from regress_pipeline.audit.specimens import Specimen
from regress_pipeline.replay.reply import Reply


class Damage(NamedTuple):
    reply: Reply
    change: str
    """What was done, for people."""
    tool: str | None = None
    path: Path = ()
    """The argument or field that was damaged, if it was just one."""


@dataclass(frozen=True, eq=False)
class Mutation:
    kind: str
    specimen: Specimen
    damage: Damage
