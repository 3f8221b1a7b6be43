"""The two sides of a comparison."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from regress_pipeline.model.reply import Side

Edits = dict[tuple[str, ...], Any]
"""New values, by their place in regress.yaml."""


class Adapted(Struct, frozen=True):
    """A model that was not sent what regress.yaml says, as its vendor refused that."""

    changes: list[str]
    edits: Edits
    """With these, regress.yaml would send the same. A baseline of record has none."""


class Sides(Struct, frozen=True):
    """Who is compared, and what more can be asked of them."""

    models: dict[Side, str]
    live: dict[Side, set[str]]
    """The routes on which each side is a live model."""
    model_ids: dict[Side, dict[str, list[str]]]
    """By route of an HTTP model: the id that it is asked for, then the others that may answer."""
    record: str | None
    """The dataset version whose baseline of record is the baseline side."""
    on_record: dict[str, int]
    """The cases that it answers, and its samples of each: no more can be had."""
    adapted: dict[Side, Adapted] = {}
    shared_edits: Sequence[str] = ()
    """The routes on which both sides are one model with one prompt, and not the prompt that was logged."""

    @property
    def either_live(self) -> set[str]:
        return self.live["baseline"] | self.live["candidate"]

    @property
    def both_live(self) -> set[str]:
        return self.live["baseline"] & self.live["candidate"]
