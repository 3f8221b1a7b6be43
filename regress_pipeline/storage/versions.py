"""The version that every stored format carries."""

import re
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import read_bytes, reading, write_text

Stored = TypeVar("Stored", bound=BaseModel)

_FIRST_FORMAT = re.compile(rb'\W*"format": ?1\b')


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


def holds_older_data(data: Path) -> bool:
    """Whether a release before 0.2 began the reply store, or wrote a baseline of record or its grades.

    Only then is `migrations` asked. A store that is still empty is marked here as one of today's.
    """
    mark = data / "store" / "layout.json"
    if not (mark.exists() or (data / "store" / "replies").exists()):
        write_text(mark, Versioned(format=1).model_dump_json())
    committed = [*data.glob("baselines/*.jsonl"), *data.glob("baselines/verdicts/*.json")]
    return not mark.exists() or any(map(_has_first_format, committed))


def _has_first_format(path: Path) -> bool:
    with reading(path) as stream:
        return _FIRST_FORMAT.match(stream.read(64)) is not None


class Versioned(BaseModel, defer_build=True):
    format: int


def read_stored(path: Path, kind: type[Stored], newest: int, *, expendable: bool = False) -> Stored | None:
    """A JSON file of ours, or None if there is none. A damaged one that is `expendable` counts as none."""
    if not path.exists():
        return None
    data = read_bytes(path)
    try:
        require_known(path, Versioned.model_validate_json(data).format, newest)
        return kind.model_validate_json(data)
    except ValidationError:
        if expendable:
            return None
        raise RegressError(f"{path}: is damaged or not ours. Restore or remove it.") from None
