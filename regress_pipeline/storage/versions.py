"""The version that every stored format carries."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import read_bytes

Stored = TypeVar("Stored", bound=BaseModel)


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


class Versioned(BaseModel):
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
