"""Small projects with logs, for the tests of indexing and of golden sets."""

import json
from pathlib import Path
from typing import Any

from regress_pipeline.comparison.project import load_project
from regress_pipeline.config.project import Project


def turn(number: int, **fields: Any) -> dict[str, Any]:
    return {"request_id": f"t{number}", "route": "chat", "input": f"Q{number}", "output": "A"} | fields


def lines(records: list[Any]) -> bytes:
    return b"".join((r if isinstance(r, bytes) else json.dumps(r).encode()) + b"\n" for r in records)


def project_with(root: Path, log: list[Any] | None = None, **config: Any) -> Project:
    root.mkdir(exist_ok=True)
    if log is not None:
        (root / "log.jsonl").write_bytes(lines(log))
    defaults = {
        "logs": {"paths": ["log*.jsonl"]},
        "pii": {"names": False},
        "datasets": {"v1": {"per_route": 100}},
        "baseline": "old",
        "models": {"old": {"provider": "recorded", "path": "old.jsonl"}},
    }
    (root / "regress.yaml").write_text(json.dumps(defaults | config))
    return load_project(root)
