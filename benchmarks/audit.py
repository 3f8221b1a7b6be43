"""How quick the audit is: `python -m benchmarks.audit [--cases N]`. See docs/benchmarks.md."""

import argparse
import json
import resource
import subprocess
import sys
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from regress_pipeline.example import write_example

REGRESS = Path(sys.executable).with_name("regress")


def read(path: Path) -> list[dict[str, object]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


def repeat_example(root: Path, count: int) -> None:
    write_example(root)
    subprocess.run([REGRESS, "golden"], cwd=root, check=True, capture_output=True)
    cases = list(islice(cycle(read(root / "data/datasets/golden-v1.0.0.jsonl")), count))
    replies = {reply["id"]: reply for reply in read(root / "data/replies/baseline.jsonl")}
    files = {"cases.jsonl": cases, "data/replies/baseline.jsonl": [replies[case["id"]] for case in cases]}
    for name, lines in files.items():
        (root / name).write_text("".join(json.dumps(r | {"id": f"c{n}"}) + "\n" for n, r in enumerate(lines)))
    config = yaml.safe_load((root / "regress.yaml").read_text())
    (root / "regress.yaml").write_text(
        yaml.safe_dump(config | {"datasets": {"big": {"file": "cases.jsonl"}}})
    )
    subprocess.run([REGRESS, "golden"], cwd=root, check=True, capture_output=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=3000)
    count = parser.parse_args().cases
    with TemporaryDirectory() as folder:
        repeat_example(Path(folder), count)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run([REGRESS, "audit", "--json"], cwd=folder, check=True, capture_output=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    mutations = json.loads(done.stdout)["total"]
    print(f"{count:,} cases, {mutations:,} mutations: {seconds:.1f} s of CPU, {after.ru_maxrss >> 10} MiB")


if __name__ == "__main__":
    main()
