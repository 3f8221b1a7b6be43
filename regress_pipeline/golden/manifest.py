"""The file beside a golden set that says where its cases came from."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.logs.totals import LogTotals
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import read_text, write_text
from regress_pipeline.storage.formats import require_known
from regress_pipeline.storage.jsonl import validated

FORMAT = 1


class Draw(BaseModel):
    """How a set was sampled from logs and scrubbed."""

    logs: LogTotals
    repeats: int
    shared_ids: int
    renamed: int
    too_large: list[str]
    replaced: dict[str, int]
    names_scrubbed: bool
    key_fingerprint: str

    @property
    def notes(self) -> list[str]:
        notes = []
        if not self.names_scrubbed:
            notes.append("Names were not scrubbed from this dataset. Review it before you commit it.")
        notes += self.logs.notes
        if self.shared_ids:
            notes.append(f"{self.shared_ids:,} logged turns share their `request_id` with another.")
        if self.renamed:
            notes.append(f"{plural(self.renamed, 'case id')} got a suffix such as ~2, to tell them apart.")
        if self.too_large:
            notes.append(f"Left out as too long or too deeply nested for a case: {some(self.too_large)}.")
        return notes


class Manifest(BaseModel):
    format: int = FORMAT
    version: str
    source: Literal["logs", "file"]
    settings: dict[str, Any]
    content_hash: str
    """Of the cases as they were written, before any edit."""
    cases: int
    routes: dict[str, int]
    draw: Draw | None = None


def read_manifest(path: Path) -> Manifest | None:
    if not path.exists():
        return None
    try:
        data = jsontext.loads(read_text(path))
    except jsontext.JsonError as error:
        raise RegressError(f"{path}: is not JSON ({error}). Restore or remove it.") from None
    require_known(path, data.get("format") if isinstance(data, dict) else None, FORMAT)
    return validated(str(path), data, Manifest)


def write_manifest(path: Path, manifest: Manifest) -> None:
    write_text(path, jsontext.dumps(manifest.model_dump(exclude_none=True), indent=2) + "\n")
