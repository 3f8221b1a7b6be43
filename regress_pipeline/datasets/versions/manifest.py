"""The file beside a golden set that says where its cases came from."""

from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from regress_pipeline.config.project import Project
from regress_pipeline.errors import plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_json, validated
from regress_pipeline.logs.rejects import LogTotals
from regress_pipeline.model.case import Case
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import require_known

SINGLE_TURN, MULTI_TURN = "single-turn", "multi-turn"
ENOUGH_FOR_A_BEHAVIOUR = 2
FEWEST_ON_A_ROUTE = 20
FORMAT = 1

NAMES_NOT_SCRUBBED = "Names were not scrubbed from this dataset. Review it before you commit it."


class Stratum(BaseModel, defer_build=True):
    """How many logged turns of a route, and how many cases, have one behaviour.

    A turn is in several: one for its tools, one for single or multi-turn, and one for each label.
    """

    route: str
    behaviour: str
    logged: int
    drawn: int
    tools: list[str] = Field(default_factory=list, exclude=True)
    """Those that the behaviour is to call. Only a fresh survey knows them."""


class Draw(BaseModel, defer_build=True):
    """How a set was sampled from logs and scrubbed."""

    logs: LogTotals
    repeats: int
    shared_ids: int
    renamed: int
    too_large: list[str]
    replaced: dict[str, int]
    names_scrubbed: bool
    key_fingerprint: str
    models: dict[str, int] = Field(default_factory=dict)
    """Drawn turns by the model that answered them in production, commonest first."""
    mix: list[Stratum] = Field(default_factory=list)
    requests: dict[str, dict[str, Any]] | None = None
    """By route, the parameters and the response schema that were logged."""
    longest_turn: int | None = None
    """In model calls, if any turn calls a tool."""
    annotated: dict[str, bool] | None = None
    """For the tools whose logged definitions say so, whether they are read-only."""

    @property
    def notes(self) -> list[str]:
        notes = [NAMES_NOT_SCRUBBED] * (not self.names_scrubbed) + self.logs.notes + self._on_ids
        if self.too_large:
            notes.append(f"Left out as too long or too deeply nested for a case: {some(self.too_large)}.")
        return notes

    @property
    def remarks(self) -> list[str]:
        """The notes that leave the user nothing to do."""
        return [self.logs.passed_over_note, self.logs.filter_note, *self._on_ids]

    @property
    def _on_ids(self) -> list[str]:
        shared = f"{self.shared_ids:,} logged turns share their `request_id` with another."
        renamed = f"{plural(self.renamed, 'case id')} got a suffix such as ~2, to tell them apart."
        return [shared] * bool(self.shared_ids) + [renamed] * bool(self.renamed)

    def monthly_cases(self, cases: Sequence[Case]) -> dict[str, float]:
        """By route. A whole conversation stands for as many logged turns as it has."""
        return {
            route: 30 * logged / self.logs.days * len(turns) / sum(turns)
            for route, logged in self.logs.routes.items()
            if self.logs.days and (turns := [len(c.logged_turns or [c]) for c in cases if c.route == route])
        }


class Frozen(BaseModel, defer_build=True):
    on: date
    cases: dict[str, str]
    """A hash of each case, so that a change can be named."""


class Manifest(BaseModel, defer_build=True):
    format: int = FORMAT
    version: str
    note: str | None = None
    model: str | None = None
    """The snapshot that the set was authored against: the one in the logs, or else the baseline."""
    source: Literal["logs", "file", "copy"]
    settings: dict[str, Any]
    content_hash: str
    """Of the cases as they were written, or as they were frozen."""
    cases: int
    routes: dict[str, int]
    inherited_notes: list[str] = Field(default_factory=list)
    draw: Draw | None = None
    frozen: Frozen | None = None
    screened: dict[str, tuple[str, str]] | None = None
    """The cases of a user's file that are stored with stand-ins: the hashes of each copy and original."""

    @property
    def may_hold_names(self) -> bool:
        return NAMES_NOT_SCRUBBED in self.inherited_notes or bool(self.draw and not self.draw.names_scrubbed)


def read_manifest(path: Path) -> Manifest | None:
    if not path.exists():
        return None
    data = read_json(path, "Restore or remove it.")
    require_known(path, data.get("format") if isinstance(data, dict) else None, FORMAT)
    return validated(str(path), data, Manifest)


def draws_of(project: Project, version: str) -> list[Draw]:
    """Those of the versions that this one extends, and last its own."""
    manifests = (read_manifest(project.manifest_file(name)) for name in project.config.lineage(version))
    return [manifest.draw for manifest in manifests if manifest and manifest.draw]


def write_manifest(path: Path, manifest: Manifest) -> None:
    write_text(path, jsontext.dumps(manifest.model_dump(mode="json", exclude_none=True), indent=2) + "\n")
