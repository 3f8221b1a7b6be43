"""The drawn turns, scrubbed: the first form in which their text may be written."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.sampling.behaviours import behaviours_of
from regress_pipeline.datasets.sampling.conversations import Conversation, as_case, exchange
from regress_pipeline.datasets.versions.manifest import Draw, Stratum
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.jsonl import can_be_read
from regress_pipeline.formats.paths import walk
from regress_pipeline.grouping import grouped
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.turn import SCHEMA, TOOL_CHOICE, Turn
from regress_pipeline.model.case import Case
from regress_pipeline.model.transcript import rounds_of
from regress_pipeline.privacy.scrubber import Scrubbed, Scrubber
from regress_pipeline.progress import Progress
from regress_pipeline.storage.tables import Stamp, build_table, read_table, sign, writing

_SENTENCE_END = re.compile(r"(?<=[a-z]{3}[.!?])\s+|\n")
_FEWEST_FOR_FIXED, _NEARLY_ALL = 3, 0.8
_AS_JSON = ("history", "tool_calls", "tags", "tools", "more")
_WHOLE = "is_whole"
_COLUMNS = dict.fromkeys(["id", "route", "input", "output", "system", *_AS_JSON], "string")


def scrub_turns(
    turns: list[Turn], scrubber: Scrubber, progress: Progress
) -> tuple[list[Json], dict[str, int]]:
    """A row per turn, and the values replaced by kind.

    Ids and routes stay as the index has them, since recorded replies and regress.yaml refer to them.
    """
    rows, replaced = [], Counter[str]()
    for turn, clean in zip(turns, scrub_texts(turns, scrubber, progress), strict=True):
        if turn.conversation_id:
            clean.row["more"]["conversation"] = scrubber.pseudonym(turn.conversation_id)
        rows.append({"id": turn.request_id, "route": turn.route, **clean.row})
        replaced += clean.counts
    return rows, dict(sorted(replaced.items()))


def scrub_texts(turns: list[Turn], scrubber: Scrubber, progress: Progress) -> list[Scrubbed]:
    scrubber.spare(_fixed_sentences(turns))
    return scrubber.scrub(
        [_text_of(turn) for turn in turns],
        lambda done, total: progress.update(done, total, "searched for names"),
    )


def _fixed_sentences(turns: list[Turn]) -> list[str]:
    """The sentences of prompt, tools and schema that nearly all of a route's conversations have."""
    said: dict[str, dict[str, set[str]]] = defaultdict(dict)
    for turn in turns:
        schemas = [[tool.model_dump() for tool in turn.tools or []], turn.settings.get(SCHEMA)]
        texts = [turn.system or "", *(value for _, value in walk(schemas) if isinstance(value, str))]
        sentences = said[turn.route].setdefault(turn.conversation_id or turn.request_id, set())
        sentences.update(part.strip() for text in texts for part in _SENTENCE_END.split(text) if " " in part)
    return sorted(
        sentence
        for talks in said.values()
        for sentence, count in Counter(each for own in talks.values() for each in own).items()
        if sentence and count >= max(_FEWEST_FOR_FIXED, _NEARLY_ALL * len(talks))
    )


def scrub_mix(mix: list[Stratum], scrubber: Scrubber) -> list[Stratum]:
    """The mix, scrubbed, as a behaviour may quote a label. Routes were scrubbed for the index."""
    scrubbed = scrubber.scrub([{"output": stratum.behaviour} for stratum in mix])
    return [
        stratum.model_copy(update={"behaviour": clean.row["output"]})
        for stratum, clean in zip(mix, scrubbed, strict=True)
    ]


def counted(mix: list[Stratum], rows: list[Json]) -> list[Stratum]:
    """The mix with the number of these scrubbed turns that have each behaviour."""
    cases = (Case.model_validate(_case(row)) for row in rows)
    drawn = Counter((case.route, behaviour) for case in cases for behaviour in behaviours_of(case))
    return [s.model_copy(update={"drawn": drawn[s.route, s.behaviour]}) for s in mix]


def leaks_in(rows: list[Json], scrubber: Scrubber, progress: Progress) -> list[str]:
    texts = [{key: value for key, value in row.items() if key not in ("id", "route")} for row in rows]
    leaks = scrubber.leaks(texts, lambda done, total: progress.update(done, total, "scanned for leaks"))
    return [f"{leak.kind} in the {leak.field} of {rows[leak.row]['id']}" for leak in leaks]


def fits_a_dataset(turn: Turn) -> bool:
    """Whether its case is within the limits. A case nests deeper, and holds JSON output twice."""
    return can_be_read(jsontext.dumps(_case({"id": turn.request_id, "route": turn.route, **_text_of(turn)})))


def write_scrubbed(path: Path, rows: list[Json], inputs: str, draw: Draw) -> None:
    table = build_table(
        [row | {name: jsontext.dumps(row[name]) for name in _AS_JSON} for row in rows], _COLUMNS
    )
    with writing(path, table.schema) as writer:
        writer.write_table(table)
        sign(writer, Stamp(inputs, draw.notes), draw)


def scrubbed_cases(path: Path) -> list[Case]:
    stored = read_table(path).to_pylist()
    rows = (row | {name: jsontext.loads(row[name]) for name in _AS_JSON} for row in stored)
    return [Case.model_validate(_case(row)) for row in rows]


def _text_of(turn: Turn) -> Json:
    """A turn's parts that are to be scrubbed. `more` has the keys that only some cases get."""
    more = {
        "input_attachments": [attachment.as_json() for attachment in turn.input_attachments],
        TOOL_CHOICE: turn.settings.get(TOOL_CHOICE),
        "feedback": turn.feedback,
        "retrieval_context": turn.retrieval_context,
        _WHOLE: isinstance(turn, Conversation),
    }
    return {
        "input": turn.input,
        "output": turn.output,
        "history": [message.as_json() for message in turn.history],
        "tool_calls": [{"name": call.name, "args": call.args} | call.as_json() for call in turn.tool_calls],
        "tags": turn.tags,
        "system": turn.system,
        "tools": [tool.model_dump(exclude_none=True) for tool in turn.tools] if turn.tools else None,
        "more": {name: value for name, value in more.items() if value},
    }


def _case(row: Json) -> Json:
    expect = {"tools": row["tool_calls"], "output": row["output"]}
    if isinstance(value := extract_json(row["output"]), dict | list):
        expect["json"] = value
    asked = {name: row[name] for name in ("id", "route", "history", "input", "tags")}
    more = dict(row["more"])
    if more.pop(_WHOLE, False):
        asked |= as_case(row["history"], exchange(row["input"], row["tool_calls"], row["output"]))
    else:
        asked["expect"] = expect
    # Long and alike on every line, so they go last, out of a reviewer's way.
    return asked | more | {name: row[name] for name in ("system", "tools") if row[name]}


def longest_turn(rows: list[Json]) -> int | None:
    """In model calls. None if no turn calls a tool."""
    cases = (Case.model_validate(_case(row)) for row in rows)
    turns = [
        own for case in cases for own in (case.expect.tools, *(t.tools for t in case.logged_turns)) if own
    ]
    return max((len(rounds_of(calls)) + 1 for calls in turns), default=None)


def annotated_tools(turns: Sequence[Turn], scrubber: Scrubber) -> dict[str, bool]:
    """Whether every logged annotation of a tool calls it read-only, for the tools that have any."""
    found: dict[str, bool] = {}
    for tool in (tool for turn in turns for tool in turn.tools or []):
        if tool.is_read_only is not None:
            name = scrubber.scrub_name(tool.name)
            found[name] = found.get(name, True) and tool.is_read_only
    return found


def shared_settings(turns: Sequence[Turn], scrubber: Scrubber) -> dict[str, dict[str, Any]]:
    """The request settings that each route's turns share. One is None if it varies or holds personal data."""
    routes = {}
    for route, (first, *others) in grouped((turn.route, turn.settings) for turn in turns).items():
        names = sorted(set(first).union(*others) - {TOOL_CHOICE})
        shared = {n: first.get(n) if all(o.get(n) == first.get(n) for o in others) else None for n in names}
        if shared.get(SCHEMA) and scrubber.scrub([{"tools": [{"parameters": shared[SCHEMA]}]}])[0].counts:
            shared[SCHEMA] = None
        if shared.get("stop") and scrubber.scrub([{"tags": shared["stop"]}])[0].counts:
            shared["stop"] = None
        if shared:
            routes[route] = shared
    return routes
