"""The drawn turns, scrubbed: the first form in which their text may be written."""

from collections import Counter
from pathlib import Path
from typing import Any

from regress_pipeline.golden.case import Case
from regress_pipeline.golden.manifest import Draw
from regress_pipeline.logs.summary import sign, writing
from regress_pipeline.logs.turn import Turn
from regress_pipeline.privacy.scrubber import Scrubber
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.jsonl import MAX_LINE_CHARACTERS
from regress_pipeline.storage.lenient import extract_json
from regress_pipeline.storage.tables import Stamp, build_table, read_table

_COLUMNS = dict.fromkeys(["id", "route", "input", "output", "history", "tool_calls", "tags"], "string")
_AS_JSON = ("history", "tool_calls", "tags")


def scrub_turns(turns: list[Turn], key: bytes) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """A record per turn, and the values replaced by kind.

    Ids and routes stay as logged: recorded replies and regress.yaml refer to them.
    """
    records = []
    replaced: Counter[str] = Counter()
    for turn, scrubbed in zip(turns, Scrubber(key).scrub([_text_of(turn) for turn in turns]), strict=True):
        records.append({"id": turn.request_id, "route": turn.route, **scrubbed.record})
        replaced.update(scrubbed.counts)
    return records, dict(sorted(replaced.items()))


def fits_a_dataset(turn: Turn) -> bool:
    """A case nests deeper than its turn and holds JSON output twice, so it may exceed a limit."""
    line = jsontext.dumps(_case({"id": turn.request_id, "route": turn.route, **_text_of(turn)}))
    try:
        jsontext.loads(line)
    except jsontext.JsonError:
        return False
    return len(line) <= MAX_LINE_CHARACTERS


def write_scrubbed(path: Path, records: list[dict[str, Any]], inputs: str, draw: Draw) -> None:
    rows = [record | {name: jsontext.dumps(record[name]) for name in _AS_JSON} for record in records]
    table = build_table(rows, _COLUMNS)
    with writing(path, table.schema) as writer:
        writer.write_table(table)
        sign(writer, Stamp(inputs, draw.notes), draw)


def scrubbed_cases(path: Path) -> list[Case]:
    rows = read_table(path).to_pylist()
    records = (row | {name: jsontext.loads(row[name]) for name in _AS_JSON} for row in rows)
    return [Case.model_validate(_case(record)) for record in records]


def _text_of(turn: Turn) -> dict[str, Any]:
    return {
        "input": turn.input,
        "output": turn.output,
        "history": [message.as_json() for message in turn.history],
        "tool_calls": [{"name": call.name, "args": call.args} | call.as_json() for call in turn.tool_calls],
        "tags": turn.tags,
    }


def _case(record: dict[str, Any]) -> dict[str, Any]:
    expect = {"tools": record["tool_calls"], "output": record["output"]}
    if isinstance(value := extract_json(record["output"]), dict | list):
        expect["json"] = value
    return {name: record[name] for name in ("id", "route", "history", "input", "tags")} | {"expect": expect}
