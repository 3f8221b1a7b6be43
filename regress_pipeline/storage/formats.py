"""The version that every stored format carries."""

from pathlib import Path

from regress_pipeline.errors import RegressError


def require_known(path: Path, found: object, newest: int) -> None:
    """Refuse a file that a later release wrote, rather than misread it."""
    if not isinstance(found, int):
        raise RegressError(
            f"{path}: has no format version, so it is damaged or not ours. Restore or remove it."
        )
    if found > newest:
        raise RegressError(
            f"{path}: has format {found}, and this release reads up to {newest}. Upgrade regress-pipeline."
        )
