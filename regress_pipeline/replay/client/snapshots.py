"""Warnings that the model behind a name may not be the one you tested."""

import re
from collections.abc import Collection
from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.model.model_names import is_dated
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import read_stored

FORMAT = 1

_VERSIONED = re.compile(r"(claude|gpt)-(?:[a-z]+-)?(\d+)(?:[.-](\d)(?!\d))?.*")


class _Known(BaseModel, defer_build=True):
    format: int = FORMAT
    answered_by: list[str]
    retirement: str | None


def alias_warning(model: str, answered_by: Collection[str] = ()) -> str | None:
    """Claude ids are pinned with no date from 4.6 on; OpenAI has had no dated ids since gpt-5.6."""
    if snapshots := sorted(name for name in answered_by if name != model and is_dated(name)):
        return f"{model} is a moving alias. To pin it, use {snapshots[-1]}."
    if is_dated(model):
        return None
    moving = f"{model} is a moving alias. Pin a dated snapshot."
    if model.endswith("latest") or re.fullmatch(r"o\d(-\w+)*", model):
        return moving
    if not (known := _VERSIONED.fullmatch(model)):
        return None
    version = (int(known[2]), int(known[3] or 0))
    if known[1] == "claude":
        return None if version >= (4, 6) else moving
    return (
        f"{model} has no dated form, so we cannot tell whether it is pinned." if version >= (5, 6) else moving
    )


async def note_retirement(client: CachedClient, model: str) -> None:
    """The vendor's notice is kept in the store, as a run that buys nothing asks the vendor nothing."""
    if client.costs.answered and (notice := await client.api.retirement(model)):
        path = client.snapshot_file(model)
        write_text(path, _Known(answered_by=_known(path).answered_by, retirement=notice).model_dump_json())


def _known(path: Path) -> _Known:
    return read_stored(path, _Known, FORMAT, expendable=True) or _Known(answered_by=[], retirement=None)


def snapshot_notes(
    client: CachedClient, model: str, answered_by: set[str], bought: bool, *, is_judge: bool = False
) -> list[str]:
    """What answered as a judge is remembered apart, as its grades are bought at other times."""
    known = _known(path := client.snapshot_file(model, "judge-" * is_judge))
    everyone = answered_by | (set(known.answered_by) if bought else set())
    retirement = _known(client.snapshot_file(model)).retirement or known.retirement
    if bought and answered_by:
        write_text(path, _Known(answered_by=sorted(answered_by), retirement=retirement).model_dump_json())
    notes = [alias_warning(model, answered_by), retirement and f"{model}: {retirement}"]
    if len(everyone) > 1:
        remedy = "" if is_judge else ": --refresh buys them again"
        mixed = f" These replies mix them{remedy}." if len(answered_by) > 1 else ""
        notes.append(f"The model that answers as {model} has changed: {', '.join(sorted(everyone))}.{mixed}")
    return [note for note in notes if note]
