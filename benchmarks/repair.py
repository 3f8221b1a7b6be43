"""`regress fix` on real models, and in simulation: `python -m benchmarks.repair real FOLDER`, or `null`.

`real` runs both models under llama.cpp at temperature 0, which takes about 12 minutes on two cores and 8 GB
of memory. The reviews are ten sentences about twelve products, so sealed cases resemble the others. The
larger model's replies are the log and the baseline.

In `null`, a scripted model ignores its prompt, and fails each of 40 cases at random. The gate stops most such
repairs, so it also simulates the sign test alone, 100,000 times each on 16, 40 and 160 sealed cases that pass
half the time.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import openai

from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.stages import run_all
from regress_pipeline.eventloop import run_sync
from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.workflows.fix.parts import chance_at
from regress_pipeline.workflows.fix.run import fix
from regress_pipeline_tests.local_model.server import serve
from regress_pipeline_tests.projects import write_config, write_lines

OLD, NEW = (f"HuggingFaceTB/SmolLM2-{size}-Instruct" for size in ("1.7B", "360M"))
SYSTEM = "Classify the sentiment of the customer's review. Answer with one word: positive or negative."
THINGS = "kettle backpack lamp keyboard blender jacket tent printer watch chair speaker mug".split()  # noqa: SIM905
REVIEWS = [
    "I love this {}, it works perfectly.",
    "The {} broke after two days.",
    "Best {} I have owned so far.",
    "I want my money back for this {}.",
    "My {} came early and looks great.",
    "The {} smells of plastic and feels cheap.",
    "Would buy this {} again without thinking.",
    "Nobody answered when my {} stopped working.",
    "A sturdy {} at a fair price.",
    "This {} is nothing like the photos.",
]
FLAKY = """import random
def old(text): return "{}"
def new(text, system): return "{}" if random.random() < RATES[int(text.split()[1])] else "```\\n{}\\n```"
"""


def real(root: Path) -> None:
    """Production's log is made once, and its replies are the baseline."""
    root.mkdir(exist_ok=True)
    if not (log := root / "log.jsonl").exists():
        with serve(root / "old.log", OLD, threads=2) as url:
            client, turns = openai.OpenAI(base_url=f"{url}/v1", api_key="none"), []
            for number, (review, thing) in enumerate(product(REVIEWS, THINGS)):
                messages = [
                    {"role": "system", "content": SYSTEM},
                    {"role": "user", "content": review.format(thing)},
                ]
                request = {"model": OLD, "messages": messages, "temperature": 0, "max_tokens": 8}
                response = client.chat.completions.create(**request).model_dump()
                turns.append({"request_id": f"r{number}", "request": request, "response": response})
        write_lines(log, turns)
    turns = map(json.loads, log.read_text().splitlines())
    replies = [
        {"id": t["request_id"], "output": t["response"]["choices"][0]["message"]["content"]} for t in turns
    ]
    write_lines(root / "old.jsonl", replies)
    with serve(root / "new.log", NEW, threads=2) as url:
        new = {"provider": "openai", "model": NEW, "base_url": f"{url}/v1", "concurrency": 1}
        new["params"] = {"temperature": 0, "max_tokens": 8}
        write_config(
            root,
            logs={"paths": ["log.jsonl"]},
            pii={"names": False},
            datasets={"v1": {"per_route": 120}},
            models={"old": {"provider": "recorded", "path": "old.jsonl"}, "new": new},
            routes={"default": {"system": SYSTEM, "checks": [{"type": "equals"}]}},
        )
        for command in ("compare", "fix"):
            subprocess.run([Path(sys.executable).with_name("regress"), command], cwd=root)


def sign_test_alone(runs: int = 100_000) -> None:
    """As if every search ended in a proof, and the gate passed them all."""
    rng = random.Random(0)
    for sealed in (16, 40, 160):
        proven = 0
        for _ in range(runs):
            before, after = rng.getrandbits(sealed), rng.getrandbits(sealed)
            proven += sign_test((after & ~before).bit_count(), (before & ~after).bit_count()) <= chance_at(1)
        print(f"{sealed} sealed cases that pass half the time: {proven / runs:.2%} proven")


def null(runs: int) -> None:
    """The candidate ignores its prompt, and fences its JSON at random, so no repair can do anything."""
    sign_test_alone()
    rng, searched, proofs, proven = random.Random(0), 0, 0, 0
    for number in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            root, name = Path(folder), f"flaky{number}"
            rates = [rng.choice([[0.5], [0.3, 0.9], [0.1, 0.6, 1]][number % 3]) for _ in range(40)]
            (root / f"{name}.py").write_text(f"{FLAKY}RATES = {rates}\n")
            models = {side: {"provider": "python", "function": f"{name}:{side}"} for side in ("old", "new")}
            routes = {"default": {"system": "Reply in JSON.", "checks": [{"type": "is-json"}]}}
            write_config(root, models=models, routes=routes, gate={"samples": 1})
            write_lines(
                root / "cases.jsonl",
                [{"input": f"Ticket {n}", "expect": {"output": "{}"}} for n in range(40)],
            )
            with Run(Inputs(root)) as run:
                run.begin()
                run.finish(run_sync(run_all(run)))
            with Run(Inputs(root)) as run:
                routes = fix(run).routes
            searched, proofs = searched + len(routes), proofs + sum(bool(route.after) for route in routes)
            proven += sum(route.status == "proven" for route in routes)
            beyond = [route for route in routes if "beyond chance" in route.reason]
            print(
                f"{searched} searches, {proofs} proofs, {proven} proven",
                *["(beyond chance)"] * len(beyond),
                flush=True,
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["real", "null"])
    parser.add_argument("folder", type=Path, nargs="?", default=Path("repair-benchmark"))
    parser.add_argument("--runs", type=int, default=100)
    arguments = parser.parse_args()
    real(arguments.folder) if arguments.what == "real" else null(arguments.runs)
