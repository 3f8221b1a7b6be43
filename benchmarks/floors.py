"""How often models trip each floor: `python -m benchmarks.floors FOLDER`. See docs/benchmarks.md.

FOLDER has production's `logs.jsonl`, and a file of replies for each model under `replies/`.
"""

import json
import sys
from pathlib import Path

from regress_pipeline.checks.types.floors import FLOORS
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply


def rows(path: Path) -> list[dict[str, str]]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def main() -> None:
    folder = Path(sys.argv[1])
    cases = [
        Case.model_validate({"id": t["request_id"], "input": t["input"], "expect": {"output": t["output"]}})
        for t in rows(folder / "logs.jsonl")
    ]
    floors = [kind(type=kind.type_name) for kind in FLOORS]
    print("| Model |", " | ".join(f"`{floor.type}`" for floor in floors), "|")
    for file in sorted((folder / "replies").iterdir()):
        replies, shares = {row["id"]: Reply.of(row["output"]) for row in rows(file)}, []
        for floor in floors:
            tripped = [any(floor.findings(c, replies[c.id])) for c in cases if floor.applies(c)]
            shares.append(f"{sum(tripped) / len(tripped):.1%}")
        print(f"| `{file.stem}` |", " | ".join(shares), "|")


if __name__ == "__main__":
    main()
