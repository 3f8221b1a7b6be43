"""The files in a project that a check names."""

import hashlib
from pathlib import Path

from pydantic import ValidationInfo

FILE = "file://"


def project_root(info: ValidationInfo) -> Path:
    project = (info.context or {}).get("project")
    return Path.cwd() if project is None else Path(project.root)


def file_hash(path: Path) -> str | None:
    """None for a file that cannot be read, which the check reports when it is loaded."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError:
        return None
