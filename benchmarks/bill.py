"""What a verdict costs on a simulated vendor: `python -m benchmarks.bill [KIND...]`.

Each kind of app gets synthetic logs, `regress init` and `regress compare`, with nothing edited. The candidate
is as good as the baseline. The usual method is that same comparison with three samples a side and no cache
marks, so both bills hold a referee's calls. OpenAI's rules still cache a request that is sent again.
"""

import json
import os
import random
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import NamedTuple

from regress_pipeline_tests.checks import desk
from regress_pipeline_tests.checks.judges.hearing import blocks
from regress_pipeline_tests.loopback import Call, Say
from regress_pipeline_tests.projects import run, write_lines
from regress_pipeline_tests.vendor import PRICES, Vendor

FLAKY, RUNS, GRADE_TOKENS = 0.11, 5, 80
VENDORS = {
    "Anthropic": (PRICES, "claude-sonnet-5", "claude-sonnet-5-5"),
    "OpenAI": (PRICES | {"cache_read": PRICES["input"] / 10}, "gpt-5.6", "gpt-6"),
}
_WORDS = ["room", "late", "breakfast", "parking", "the", "we", "offer", "your", "stay", "with", "and", "is"]


def label(n: int, call: Call | None, words: random.Random, is_right: bool) -> Say:
    return Say(("billing", "booking", "other")[(n + (not is_right)) % 3])


def prose(n: int, call: Call | None, words: random.Random, is_right: bool) -> Say:
    rest = " ".join(words.choices(_WORDS, k=200))
    return Say(
        f"For B{1000 + n} it is {'free' if is_right else 'extra'}, as {rest} today.", output_tokens=250
    )


def agent(n: int, call: Call | None, words: random.Random, is_right: bool) -> Say:
    *steps, text = desk.production(n)
    if call and len(call.results) < len(steps):
        return Say(calls=[desk.call_of(steps[len(call.results)], n)], output_tokens=30)
    rest = " ".join(words.choices(_WORDS, k=40))
    return Say(f"{text} It is {'free' if is_right else 'extra'}, as {rest} today.", output_tokens=70)


class Kind(NamedTuple):
    cases: int
    prompt_tokens: int
    reply: Callable[[int, Call | None, random.Random, bool], Say]


KINDS = {"labels": Kind(300, 4000, label), "prose": Kind(100, 2000, prose), "agent": Kind(100, 2000, agent)}


def logged(kind: Kind, n: int, model: str) -> dict[str, object]:
    turn = {"request_id": f"r{n}", "model": model, "system": "abc " * kind.prompt_tokens}
    turn |= {"input": desk.asked(n), "output": kind.reply(n, None, random.Random(n), True).text}
    if kind.reply is not agent:
        return turn
    calls = enumerate(desk.call_of(step, n) for step in desk.production(n)[:-1])
    made = [{"name": a, "args": b, "result": desk.result(a, b), "round": r} for r, (a, b) in calls]
    return turn | {"tools": desk.TOOLS, "tool_calls": made}


def answers(kind: Kind, seed: int) -> Callable[[Call], Say]:
    """Each model draws on its own for each case, so the order of the calls changes nothing."""
    rng, asked = random.Random(0), Counter[tuple[str, int, int]]()
    rates = [rng.uniform(0.2, 0.95) if rng.random() < FLAKY else 1 for _ in range(kind.cases)]

    def is_fine(n: int, reply: str) -> bool:
        text = json.loads(reply)["output"]
        if kind.reply is label:
            return bool(text == label(n, None, rng, True).text)
        return f"B{1000 + n}" in text and "is extra" not in text

    def answer(call: Call) -> Say:
        n = desk.number_in((seen := blocks(call)).get("input", call.message))
        if seen:
            fine = "".join(side for side in "AB" if is_fine(n, seen[f"reply_{side}"]))
            return Say(desk.ruling(fine), output_tokens=GRADE_TOKENS)
        asked[place := (call.model, n, len(call.results))] += 1
        own = random.Random(f"{seed} {place} {asked[place]}")
        return kind.reply(n, call, own, own.random() < rates[n])

    return answer


def project(root: Path, kind: Kind, vendor: str, *flags: str) -> Path:
    _, old, new = VENDORS[vendor]
    root.mkdir()
    write_lines(root / "log.jsonl", (logged(kind, n, old) for n in range(kind.cases)))
    options = "--no-names", "--per-route", str(kind.cases), "--candidate", new, *flags
    done = run(root, "regress", "init", "log.jsonl", *options)
    assert done.code == 0, done.text
    return root


def bill(root: Path, kind: Kind, vendor: str, *flags: str, seed: int = 0, heeds_marks: bool = True) -> float:
    """In dollars."""
    with TemporaryDirectory() as copy, Vendor(answers(kind, seed), VENDORS[vendor][0], heeds_marks) as server:
        shutil.copytree(root, copy, dirs_exist_ok=True)
        urls = {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url}
        done = run(copy, "regress", "compare", "--yes", *flags, **urls)
        assert done.code != 2, done.text
        return server.bill


def main(names: list[str]) -> None:
    os.environ |= {"OPENAI_API_KEY": "synthetic", "ANTHROPIC_API_KEY": "synthetic"}
    print("| App | Rules | The usual method | By default | With `--batch` and a logged baseline |")
    for name, vendor in ((name, vendor) for name in names or KINDS for vendor in VENDORS):
        with TemporaryDirectory() as folder:
            live = project(Path(folder, "live"), kind := KINDS[name], vendor)
            cheap = project(Path(folder, "logged"), kind, vendor, "--baseline", "logged")
            usual = bill(live, kind, vendor, "--samples", "3", heeds_marks=False)
            cells = [name, vendor, f"${usual:.2f}"]
            for root, flags in ((live, ()), (cheap, ("--batch",))):
                shares = [bill(root, kind, vendor, *flags, seed=seed) / usual for seed in range(RUNS)]
                cells.append(f"{fmean(shares):.3f} ({max(shares):.3f})")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
