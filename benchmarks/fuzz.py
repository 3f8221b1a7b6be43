"""Feeds damaged input to the parsers that we wrote, for a bounded time.

    python -m benchmarks.fuzz [--seconds N] [--seed S] [cells | json | logs ...]

A parser may refuse its input with a message. A finding is any other exception, a broken promise, or an input
that takes over two seconds of CPU. Each is printed with the seed that repeats it: keep it as a test.
"""

import argparse
import copy
import csv
import gzip
import io
import json
import random
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.project import load_project
from regress_pipeline.datasets.casefile import read_cases
from regress_pipeline.datasets.files.promptfoo_tests import SUPPORTED
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import NO_JSON, extract_json
from regress_pipeline.logs.index import tables_of
from regress_pipeline.logs.reader import reader_for
from regress_pipeline.logs.rejects import Rejects
from regress_pipeline.logs.sources import find_logs
from regress_pipeline_tests.logs.formats import exports, others
from regress_pipeline_tests.projects import write_config

SLOW_SECONDS = 2
PIECES = [
    *"{}[]\"\\,:\n\r\t\0 ()*+?|^$.-0~'é²٣\u2028\ufeff",
    *("```", "```json\n", "<think>", "</think>", "\\ud83d", "\\u0000", "NaN", "1e999", "9" * 5000, "null"),
    *("{{", "}}", "{%", "{{input}}", "file://", "file://x.json", "file://*", "not-", "(0.5)", "(?<", "\\p{"),
    *('"$ref": "#"', '"type": ', "!!set", "&a ", "*a", "<<: ", "data: "),
]
VALUES = [
    *(None, True, 0, -1, 2**63, -(10**30), 1e308, 0.5, "", " ", "\0", "\ud83d", "²", "9" * 5000, "[", "{}"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "user", "tool", "text", "data: {}"),
    *([], {}, [[]], [{}], [None], ["a", 1], {"": None}, {"type": []}, {"role": {}}, [{"type": "text"}]),
    json.loads("[" * 94 + "]" * 94),
]
CELL_VALUES = ["a, b", '"a,b", c', "^a+(b|c){1,3}$", '{"type": "object", "required": ["a"]}', "3", "m:f", ""]
TURN = {
    "request_id": "t",
    "ts": "2026-01-05T08:00:00Z",
    "route": "chat",
    "input": "Q",
    "output": '{"label": "a"}',
    "history": exports.EARLIER,
    "tool_calls": [{"name": "find", "args": {"a": 1}, "result": "r", "round": 0}],
    "tags": ["a"],
    "latency_ms": 1.5,
}


def garbled(rng: random.Random, text: str) -> str:
    for _ in range(rng.choice([0, 1, 1, 2, 4])):
        start = rng.randint(0, len(text))
        piece = rng.choice([*PIECES, "", text[start : start + 20]])
        times = rng.choice([1] * 20 + [3, 150, 20_000 // (len(piece) or 1)])
        text = text[:start] + piece * times + text[start + rng.choice([0, 0, 1, 8]) :]
    return text


def places(value: object) -> Iterator[tuple]:
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def mutated(rng: random.Random, value: object) -> object:
    """With one part replaced or removed, even in JSON that a string holds."""
    value = json.loads(json.dumps(value))
    if not (found := list(places(value))):
        return value
    holder, key = rng.choice(found)
    old, way = holder[key], rng.random()
    if way < 0.15:
        del holder[key]
    elif way < 0.8 and isinstance(old, str) and isinstance(inner := extract_json(old), dict | list):
        holder[key] = json.dumps(mutated(rng, inner))
    elif way < 0.3 and isinstance(old, str):
        holder[key] = garbled(rng, old)
    elif way < 0.4 and isinstance(holder, dict):
        holder[garbled(rng, key)] = holder.pop(key)
    else:
        holder[key] = copy.deepcopy(rng.choice(VALUES))
    return value


def as_csv(rows: list[dict]) -> str:
    writer = csv.DictWriter(stream := io.StringIO(), list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()} for row in rows)
    return stream.getvalue()


def fuzz_cells(rng: random.Random, root: Path) -> None:
    """A promptfoo CSV, as far as the checks that it stands for."""
    kind = rng.choice(["", "not-"]) + rng.choice(sorted(SUPPORTED)) + rng.choice(["", "", "(0.5)"])
    row = {"input": "q", "__expected": f"{kind}: {garbled(rng, rng.choice(CELL_VALUES))}"}
    if rng.random() < 0.3:
        other = rng.choice(["__expected2", "__threshold", "__metadata:a[]", "__config:__expected:threshold"])
        row[garbled(rng, other)] = garbled(rng, rng.choice(["0.5", kind]))
    (path := root / "cases.csv").write_text(as_csv([row]), encoding="utf-8")
    write_config(root, routes={})
    with suppress(RegressError):
        build_suite(load_project(root), GoldenSet("v1", path, read_cases(path, root), "", None, []))


def fuzz_json(rng: random.Random, root: Path) -> None:
    value = mutated(rng, TURN)
    wrapper = rng.choice(["@", "```json\n@\n```", "<think>[1]</think>@", "Here:\n~~~\n@\n~~~\nDone."])
    whole = wrapper.replace("@", text := json.dumps(value, indent=rng.choice([None, 1])))
    with suppress(jsontext.JsonError):
        assert extract_json(whole) == jsontext.loads(text), "wrapping changed the value"
    if (found := extract_json(garbled(rng, whole))) is not NO_JSON:
        assert jsontext.same(jsontext.loads(jsontext.dumps(found).encode().decode()), found)


def log_file(rng: random.Random) -> tuple[str, bytes]:
    write = rng.choice([*exports.FORMATS.values(), lambda key, step: TURN | {"request_id": f"{key}{step}"}])
    records = [write("A", step) for step in exports.STEPS]
    if rng.random() < 0.5:
        records = [rng.choice(list(others.RECORDS.values()))] * 2
    for _ in range(rng.randint(1, 3)):
        records[at] = mutated(rng, records[at := rng.randrange(len(records))])
    name = rng.choice(["log.jsonl"] * 4 + ["log.json", "log.csv", "log.jsonl.gz", "log.parquet"])
    if name == "log.parquet":
        with suppress(pa.ArrowException, ValueError, OverflowError):  # Not all JSON has a Parquet type.
            pq.write_table(pa.Table.from_pylist(records), stream := io.BytesIO())
            return name, flipped(rng, stream.getvalue())
        name = "log.jsonl"
    text = {"log.json": json.dumps(records, indent=rng.choice([None, 0, 2])), "log.csv": as_csv(records)}.get(
        name, "\n".join(map(json.dumps, records))
    )
    data = (garbled(rng, text) if rng.random() < 0.3 else text).encode(errors="surrogatepass")
    return name, flipped(rng, gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


def flipped(rng: random.Random, data: bytes) -> bytes:
    at = rng.randrange(len(data))
    return rng.choice([data] * 4 + [data[:at], *[data[:at] + rng.randbytes(1) + data[at + 1 :]] * 2])


def fuzz_logs(rng: random.Random, root: Path) -> None:
    """Whatever is indexed must be fetched, and be fit to write."""
    name, data = log_file(rng)
    (root / name).write_bytes(data)
    write_config(root, logs={"paths": [name]})
    project = load_project(root)
    (file,), config = find_logs(project).files, project.config.logs
    try:
        found = list(reader_for(file, config).scan(file, Rejects()))
    except RegressError:
        return
    positions = sorted(position for _, position, _ in found)
    assert sum(table.num_rows for table in tables_of(found, name, b"key")) == len(positions)
    turns = list(reader_for(file, config).fetch(file, positions))
    assert len(turns) == len(positions), "a turn that was indexed cannot be fetched"
    jsontext.dumps([turn.as_json() for turn in turns])


TARGETS = {"cells": fuzz_cells, "json": fuzz_json, "logs": fuzz_logs}


def finding(target: str, seed: int, root: Path) -> str | None:
    """What went wrong with one input, and where."""
    started = time.process_time()
    try:
        TARGETS[target](random.Random(seed), root)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = ([f for f in frames if "regress_pipeline" in Path(f.filename).parts] or frames)[-1]
        return f"{type(error).__name__} in {Path(place.filename).name}:{place.lineno}"
    return "slow" if time.process_time() - started > SLOW_SECONDS else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", default=list(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time, shared among the targets")
    parser.add_argument("--seed", type=int, default=0, help="of the first input; the others count up")
    options, seen = parser.parse_args(), set()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target {min(unknown)!r}. Choose from: {', '.join(TARGETS)}.")
    with tempfile.TemporaryDirectory() as folder:
        for target in options.targets:
            until = time.process_time() + options.seconds / len(options.targets)
            for seed in count(options.seed):
                if (found := finding(target, seed, Path(folder))) and (target, found) not in seen:
                    seen.add((target, found))
                    print(f"{found}: repeat it with `{target} --seed {seed} --seconds 0`", flush=True)
                if time.process_time() >= until:
                    break
            print(f"{target}: {seed - options.seed + 1:,} inputs", flush=True)
    sys.exit(1 if seen else 0)


if __name__ == "__main__":
    main()
