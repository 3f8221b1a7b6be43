"""Logs with one message in each record, as chat tables and coding agents keep them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec import Struct

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.csv_reading import folded
from regress_pipeline.logs.columns import USUAL
from regress_pipeline.logs.formats import pairs
from regress_pipeline.logs.formats.bodies import NO_REPLY
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, shaped
from regress_pipeline.logs.formats.messages import is_message, read_messages
from regress_pipeline.logs.formats.soundness import require_ended
from regress_pipeline.logs.formats.values import Json, decoded, first, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.sources import LogFile

RANK = 90

_SPEAKERS = ("role", "sender", "speaker", "author", "from", "sender_type", "message_type", "type")
_ROLES = {
    **dict.fromkeys(("user", "human", "customer"), "user"),
    **dict.fromkeys(("assistant", "ai", "bot", "model", "agent", "gpt"), "assistant"),
    **{role: role for role in ("system", "developer", "tool", "function")},
}
_TEXTS = ("content", "parts", "text", "message", "body", "value")
_TIMES = ("timestamp", "ts", "created_at", "createdAt", "time", "sent_at")
_PLACES = ("message_index", "seq", "sequence", "position", "turn_index", "index")
_CONVERSATIONS = ("conversation", "session", "thread", "chat", "dialog", "dialogue", "conv", "ticket", "sid")
_PARENTS = ("parentUuid", "parent_id", "parentId")
_OWN_IDS = ("uuid", "message_id", "id")
_NO_CONVERSATION = re.compile(r"(parent|tool|message|msg|leaf|model|sender|author|speaker).*|(uu)?id")
_FAULT = "unreadable"


def recognises(row: Json) -> bool:
    is_a_turn = any(folded(key) in USUAL["output"] for key in row)
    return not is_a_turn and _message(row) is not None


def names_its_conversation(row: Json) -> bool:
    return _conversation_key([row]) is not None


def _message(row: Json) -> Json | None:
    if is_message(inner := mapping(row.get("message"))) and inner.keys() & {"content", "parts", "data"}:
        return inner
    said = (str(row[key]).strip().lower() for key in _SPEAKERS if key in row)
    role = next((_ROLES[each] for each in said if each in _ROLES), None)
    if role is None or not row.keys() & {*_TEXTS, "tool_calls"}:
        return None
    content = first(row, *_TEXTS)
    blocks = decoded(content)  # In a table, a list of blocks is JSON in a cell.
    is_blocks = isinstance(blocks, list) and name(blocks, "0.type") in ("text", "tool_use", "tool_result")
    kept = {key: row[key] for key in ("tool_calls", "tool_call_id", "function_call", "name") if row.get(key)}
    return {"role": role, "content": blocks if is_blocks else content} | kept


class _Said(Struct, eq=False):
    line: int
    row: Json
    message: Json
    role: str | None
    """That of its last part as it is read, so `tool` for a result. None if it holds only reasoning."""
    before: "_Said | None" = None

    def path(self) -> list["_Said"]:
        found = [self]
        while found[-1].before:
            found.append(found[-1].before)
        return found[::-1]


def joined(rows: Iterator[tuple[int, Json]], _: LogFile) -> Iterator[tuple[int, Json]]:
    """Each turn as a request and its response, and the records that are no messages as they are."""
    spoken = []
    for line, row in rows:
        if row.get("isMeta") is True:
            yield line, row
        elif recognises(row):
            spoken.append(_said(line, row))
        elif (speaker := name(row, *_SPEAKERS[:3])) and first(row, *_TEXTS):
            spoken.append(_Said(line, row, {"role": speaker}, "unknown"))  # It spoils the turns that hold it.
        elif spoken and is_message(row) and "role" not in row and not row.get("message"):
            spoken.append(_said(line, row, row))  # A call or a result of the Responses API.
        else:
            yield line, row
    key = _conversation_key([said.row for said in spoken])
    conversations = defaultdict(list)
    for said in spoken:
        own = name(said.row, key) if key else None
        conversations[own, said.row.get("isSidechain") is True and name(said.row, "agentId")].append(said)
    for (own, _agent), members in conversations.items():
        linked = _linked(_in_order(members), is_named=own is not None)
        own_turn = [said for said in linked if said.role in ("assistant", "tool", None)]
        went_on = {said.before for said in own_turn}
        for end in (said for said in own_turn if said not in went_on):
            yield end.line, _pair(end.path(), own)


def _said(line: int, row: Json, message: Json | None = None) -> _Said:
    message, role = message or _message(row) or {}, None
    with suppress(UnusableError), shaped():  # Its turns are rejected when they are read.
        role = next((read.role for read in reversed(read_messages([message]))), None)
    spoken = name(message, "role")
    return _Said(line, row, message, role or (spoken if spoken in ("user", "system") else None))


def _conversation_key(rows: list[Json]) -> str | None:
    """The key that says which messages belong together: by its name, or else an id that they share."""
    keys = {folded(key): key for row in rows[:200] for key in row}
    for kind in _CONVERSATIONS:
        named = [keys[plain] for end in ("id", "uuid", "key", "") if (plain := kind + end) in keys]
        for path in (*named, f"metadata.{kind}_id"):
            if any(name(row, path) for row in rows[:200]):
                return path
    ids = [
        key for plain, key in keys.items() if plain.endswith("id") and not _NO_CONVERSATION.fullmatch(plain)
    ]
    counts = {
        key: len({name(row, key) for row in rows}) for key in ids if all(name(row, key) for row in rows)
    }
    return max((key for key in counts if 2 * counts[key] <= len(rows)), key=counts.__getitem__, default=None)


def _in_order(members: list[_Said]) -> list[_Said]:
    """By their numbers or times, where all have one. An export may begin with the newest."""
    if not first(members[0].row, *_PARENTS) and any(first(said.row, *_PARENTS) for said in members):
        return members
    for paths in (_TIMES, _PLACES):
        places = [_place(first(said.row, *paths), is_time=paths is _TIMES) for said in members]
        known = [place for place in places if place is not None]
        if len(known) == len(members) and known != sorted(known):
            step = -1 if known == sorted(known, reverse=True) else 1
            members = sorted(members[::step], key=dict(zip(members, known, strict=True)).__getitem__)
    return members


def _place(value: Any, *, is_time: bool) -> float | None:
    return seconds(value) if is_time else int(value) if str(value).isdecimal() else None


def _linked(members: list[_Said], *, is_named: bool) -> list[_Said]:
    """Each after the one before it, or after its parent where a question was edited or answered again."""
    by_id: dict[str | None, _Said] = {}
    last = None
    for said in members:
        parent = by_id.get(name(said.row, *_PARENTS) or "")
        branches = parent is not None and "user" in (parent.role, said.role)
        starts = not is_named and said.role == "system" and last is not None and last.role == "assistant"
        said.before = parent if branches else None if starts else last
        by_id[name(said.row, *_OWN_IDS)] = last = said
    return members


def _pair(path: list[_Said], conversation: str | None) -> Json:
    end = path[-1]
    asked = max((n for n, said in enumerate(path) if said.role == "user"), default=0)
    start = max((n + 1 for n, said in enumerate(path) if said.role not in ("assistant", None)), default=0)
    reply: list[Json] = []
    for said in (said for said in path[start:] if said.role):
        has_text = reply and all(read_messages([m])[0].text for m in (reply[-1], said.message))
        reply += [{"role": "assistant", "content": "\n\n"}] * bool(has_text) + [said.message]
    fields = {
        key: value
        for said in (path[asked], end)
        for key, value in said.row.items()
        if value not in (None, "")
    }
    own = name(end.row, *_OWN_IDS)  # A number may count within its conversation only.
    model = name(end.message, "model") or name(fields, "model")
    pair = {key: value for key, value in fields.items() if key not in (*_TEXTS, *_SPEAKERS, "tool_calls")} | {
        "request": {
            "model": model,
            "messages": [said.message for said in path[:start]],
            "tools": fields.get("tools"),
        },
        "response": reply,
        "request_id": f"{conversation}-{own}" if conversation and own and own.isdecimal() else own,
        "id": None,
        "ts": first(path[asked].row, *_TIMES),
        "conversation_id": conversation or jsontext.digest([said.message for said in path[:2]]),
    }
    try:
        for said in path[asked + 1 :]:
            require_ended(said.row, ("tool_calls", *_TEXTS[:3]) if said.role != "tool" else said.row)
    except UnusableError as cause:
        return {_FAULT: str(cause)}
    return pair if reply else {_FAULT: NO_REPLY}


def entries(row: Json) -> Iterator[Entry]:
    if "request" in row and "response" in row:
        yield from pairs.entries(row)
    else:
        yield Entry({}, partial(_refuse, row.get(_FAULT)))


def _refuse(fault: str | None) -> ModelCall:
    raise UnusableError(fault) if fault else NotChatError()
