"""Expands the scenes in `scenes/<route>.yaml` into turns.

A scene is one kind of exchange:

    ask, calls, say   What the user wrote, and what production called and answered.
    rows              A header, then a row per turn, whose cells fill each `$name`. Without it, one turn.
    tags              As in the log.
    baseline, good    Where that model's `calls` or `say` differ from production's.
    bad               Where the bad candidate's differ from the baseline's.
    then              The conversation's next scene.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from string import Template
from typing import Any

import yaml

JsonObject = dict[str, Any]


@dataclass(frozen=True)
class ExampleTurn:
    route: str
    ask: str
    history: list[JsonObject]
    tags: list[str]
    # The `calls` and `say` of production and of each model.
    answers: dict[str, JsonObject]


def read_turns(route: str) -> Iterator[ExampleTurn]:
    source = files("regress_pipeline.example") / "scenes" / f"{route}.yaml"
    for scene in yaml.safe_load(source.read_text(encoding="utf-8")):
        header, *rows = scene.pop("rows", [[], []])
        for row in rows:
            yield from _conversation(route, _fill(scene, dict(zip(header, row, strict=True))), [])


def _conversation(route: str, scene: JsonObject, history: list[JsonObject]) -> Iterator[ExampleTurn]:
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


def _fill(value: Any, cells: JsonObject) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, cells) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, cells) for item in value]
    if not isinstance(value, str):
        return value
    if value.startswith("$") and value[1:] in cells:
        return cells[value[1:]]  # A number stays a number.
    return Template(value).substitute(cells)
