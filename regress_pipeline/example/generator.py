"""Writes the example's configuration, log and recorded replies: the same bytes on every machine.

Its turns come from `scenes/<route>.yaml`. A scene is one kind of exchange:

    ask, calls, say   What the user wrote, and what production called and answered.
    rows              A header, then a row per turn, whose cells fill each `$name`. Without it, one turn.
    tags              As in the log.
    baseline, good    Where that model's `calls` or `say` differ from production's.
    bad               Where the bad candidate's differ from the baseline's.
    then              The conversation's next scene.
"""

import hashlib
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

import yaml
from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats.jsonl import as_lines

Json = dict[str, Any]

ROUTES = ("rides", "billing", "repairs")
REPEATS_PER_ROUTE = 6
START = datetime(2026, 5, 14, 7, tzinfo=UTC)  # The day that the system prompts call today.

# Typical milliseconds and dollars a turn. The bad candidate is faster but dearer on rides and the reverse
# on billing, which an average over routes would hide.
TYPICAL = {
    "baseline": {"rides": (1800, 0.0030), "billing": (1900, 0.0034), "repairs": (900, 0.0011)},
    "good": {"rides": (1500, 0.0024), "billing": (1600, 0.0027), "repairs": (750, 0.0009)},
    "bad": {"rides": (1050, 0.0043), "billing": (2700, 0.0021), "repairs": (900, 0.0011)},
}


class ExampleTurn(Struct, frozen=True):
    route: str
    ask: str
    history: list[Json]
    tags: list[str]
    # The `calls` and `say` of production and of each model.
    answers: dict[str, Json]


def read_turns(route: str) -> Iterator[ExampleTurn]:
    source = files("regress_pipeline.example") / "scenes" / f"{route}.yaml"
    for scene in yaml.safe_load(source.read_text(encoding="utf-8")):
        header, *rows = scene.pop("rows", [[], []])
        for row in rows:
            yield from _conversation(route, _fill(scene, dict(zip(header, row, strict=True))), [])


def _conversation(route: str, scene: Json, history: list[Json]) -> Iterator[ExampleTurn]:
    production = {"calls": scene.get("calls", []), "say": scene["say"]}
    baseline = production | scene.get("baseline", {})
    answers = {
        "production": production,
        "baseline": baseline,
        "good": production | scene.get("good", {}),
        # It keeps the baseline's slips, so that no fix cancels a planted failure in a pass rate.
        "bad": baseline | scene.get("bad", {}),
    }
    yield ExampleTurn(route, scene["ask"], history, scene.get("tags", []), answers)
    if "then" in scene:
        said = [{"role": "user", "content": scene["ask"]}, {"role": "assistant", "content": scene["say"]}]
        yield from _conversation(route, scene["then"], history + said)


def _fill(value: Any, cells: Json) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, cells) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, cells) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("$") and value[1:] in cells:
        return cells[value[1:]]  # A number stays a number.
    return Template(value).substitute(cells)


def write_example(folder: Path, *, overwrite: bool = False) -> list[Path]:
    """Write the example project into `folder` and return its files.

    A file that differs may be the user's own work, so nothing is written over it unless `overwrite` is set.
    """
    contents = {folder / name: content for name, content in example_files().items()}
    differing = [str(path) for path, new in contents.items() if path.exists() and path.read_bytes() != new]
    if differing and not overwrite:
        raise RegressError(
            f"The example would replace {some(differing)}. Choose another folder, "
            "or run `python -m regress_pipeline.example --overwrite` in this one."
        )
    for path, content in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return list(contents)


def example_files() -> dict[str, bytes]:
    turns = {f"{route}-{n:03}": turn for route in ROUTES for n, turn in enumerate(_with_repeats(route), 1)}
    # Routes interleave as in a real log, and each keeps its order, so a follow-up comes after its question.
    ids = sorted(turns, key=lambda id_: (id_.rpartition("-")[2], _chance(id_)))
    return {
        "regress.yaml": (files("regress_pipeline.example") / "regress.yaml").read_bytes(),
        "data/logs/production.jsonl": as_lines(
            _log_line(id_, turns[id_], n) for n, id_ in enumerate(ids)
        ).encode(),
        **{
            f"data/replies/{model}.jsonl": as_lines(_reply(id_, turns[id_], model) for id_ in ids).encode()
            for model in TYPICAL
        },
    }


def _with_repeats(route: str) -> list[ExampleTurn]:
    """The route's turns, then a few asked again: as they were, in lower case, or with stray spaces."""
    turns = list(read_turns(route))
    plain = sorted(
        (turn for turn in turns if not turn.tags and not turn.history), key=lambda t: _chance(t.ask)
    )
    for n, turn in enumerate(plain[:REPEATS_PER_ROUTE]):
        turns.append(replace(turn, ask=(turn.ask, turn.ask.lower(), f" {turn.ask} ")[n % 3]))
    return turns


def _log_line(id_: str, turn: ExampleTurn, position: int) -> Json:
    answer = turn.answers["production"]
    time = START + timedelta(seconds=int(240 * (position + _chance(id_, "ts"))))
    return {
        "request_id": id_,
        "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "route": turn.route,
        "model": "baseline",
        "tags": turn.tags,
        "history": turn.history,
        "input": turn.ask,
        "output": _output(answer),
        "tool_calls": [call | {"round": call.get("round", 0)} for call in answer["calls"]],
        "latency_ms": round(_around(TYPICAL["baseline"][turn.route][0], id_, "production")),
    }


def _reply(id_: str, turn: ExampleTurn, model: str) -> Json:
    answer = turn.answers[model]
    latency_ms, cost_usd = TYPICAL[model][turn.route]
    return {
        "id": id_,
        "output": _output(answer),
        "tool_calls": [
            {"name": call["name"], "args": call["args"], "round": call.get("round", 0)}
            for call in answer["calls"]
        ],
        "latency_ms": round(_around(latency_ms, id_, model, "latency")),
        "cost_usd": round(_around(cost_usd, id_, model, "cost"), 6),
    }


def _output(answer: Json) -> str:
    said = answer["say"]
    return said if isinstance(said, str) else json.dumps(said, ensure_ascii=False)


def _around(typical: float, *key: str) -> float:
    return typical * (0.8 + 0.4 * _chance(*key))


def _chance(*key: str) -> float:
    """A number in [0, 1) that depends on the key alone, whatever the Python version."""
    return int.from_bytes(hashlib.sha256("|".join(key).encode()).digest()[:4]) / 2**32
