"""How often `pairwise` fails a candidate, on draws from a folder's recorded judgments.

    python -m benchmarks.preference ../shared/reference/prose-upgrade [DRAWS]

It drives the rule that ships, a batch at a time, as a comparison does. Cases are drawn with replacement.
The judgments are GPT-4 Turbo's, each against `gpt-4-1106-preview`. Only one order was recorded, and it stands
for both. Each case also costs one reply from each model.
"""

import json
import random
import sys
from collections import defaultdict
from pathlib import Path

from regress_pipeline.gate.preference import PreferenceRule, batch_size

CASES = 100
_SCORES = {("better", "better"): 1, ("worse", "worse"): -1}


def judged(scores: list[int], rule: PreferenceRule) -> tuple[bool, int]:
    """Whether the candidate is behind, and after how many cases that was clear."""
    count, standing = 0, "open"
    while standing == "open":
        count = min(len(scores), count + batch_size(len(scores)))
        standing = rule.standing(scores[:count].count(1), scores[:count].count(-1), count, len(scores))
    return standing == "behind", count


def table_row(name: str, scores: list[int], draws: int) -> str:
    """Cases are drawn with replacement, as if from the traffic that the recorded ones stand for."""
    runs = [judged(random.Random(seed).choices(scores, k=CASES), PreferenceRule()) for seed in range(draws)]
    failed, counts = zip(*runs, strict=True)
    record = f"{scores.count(1)}, {scores.count(-1)}"
    return f"| {name} | {record} | {sum(failed) / draws:.1%} | {2 * sum(counts) / draws / CASES:.2f} |"


def main(folder: Path, draws: int) -> None:
    scores = defaultdict(list)
    for row in map(json.loads, (folder / "judgments.jsonl").read_bytes().splitlines()):
        scores[row["model"]].append(_SCORES.get(tuple(row["as_A_and_B"]), 0))
    print("| Candidate | Wins, losses | Fails | Judge calls a case |\n|---|---|---|---|")
    for model, own in scores.items():
        print(table_row(f"`{model}`", own, draws))
        print(table_row(f"Production against `{model}`", [-score for score in own], draws))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 1000)
