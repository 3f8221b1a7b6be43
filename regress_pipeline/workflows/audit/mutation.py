"""A damaged reply."""

from dataclasses import dataclass
from typing import NamedTuple

from regress_pipeline.formats.paths import JsonPath
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.audit.intact_replies import IntactReply


class Damage(NamedTuple):
    reply: Reply
    change: str
    """What was done, for people."""
    tool: str | None = None
    path: JsonPath = ()
    """The argument or field that was damaged, if it was just one."""


@dataclass(frozen=True, eq=False)
class Mutation:
    kind: str
    original: IntactReply
    damage: Damage
