"""The version that every stored format carries."""

import json
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import read_bytes


def require_known(path: Path | str, found: object, newest: int) -> None:
    """Refuse a file that a later release wrote, rather than misread it."""
    if not isinstance(found, int):
        raise RegressError(
            f"{path}: has no format version, so it is damaged or not ours. Restore or remove it."
        )
    if found > newest:
        raise RegressError(
            f"{path}: has format {found}, and this release reads up to {newest}. Upgrade regress-pipeline."
        )


def read_versioned(path: Path, newest: int, *, expendable: bool = False) -> dict[str, Any] | None:
    """A JSON file of ours, or None if there is none. A damaged one that is `expendable` counts as none."""
    if not path.exists():
        return None
    try:
        stored = json.loads(read_bytes(path))
    except (ValueError, RecursionError):
        if expendable:
            return None
        stored = None
    require_known(path, stored.get("format") if isinstance(stored, dict) else None, newest)
    return dict(stored)
