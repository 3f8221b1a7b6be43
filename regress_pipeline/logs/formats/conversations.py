"""Whole conversations, as `messages` or in ShareGPT's or Alpaca's form. Each of their turns is read."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.bodies import NO_REPLY
from regress_pipeline.logs.formats.call import Entry, ModelCall, read_call, tags_in
from regress_pipeline.logs.formats.messages import is_message, read_messages
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping, name, seconds
from regress_pipeline.logs.rejects import UnusableError

RANK = 80

_HOLDERS = ("messages", "conversations", "conversation")
_MEDIA = ("image", "images", "video", "videos", "audios")
_ALPACA = {"instruction", "input", "output", "system", "history", "text", "id"}
_SHAREGPT = {
    "gpt": "assistant",
    "chatgpt": "assistant",
    "bing": "assistant",
    "bard": "assistant",
    "observation": "tool",
}


def recognises(row: Json) -> bool:
    opening = at(first(row, *_HOLDERS), "0")
    is_spoken = is_message(opening) or at(opening, "from") is not None
    return _is_alpaca(row) or ("input" not in row and is_spoken)


def _is_alpaca(row: Json) -> bool:
    """Whether it is in Alpaca's form, whose `input` is only what the instruction is about."""
    return {"instruction", "output"} <= row.keys() <= _ALPACA


def _messages(row: Json) -> list[Any]:
    if not _is_alpaca(row):
        preferred = [chosen] if isinstance(chosen := row.get("chosen"), dict) else []
        return [_message(item) for item in [*listed(first(row, *_HOLDERS)), *preferred]]
    asked = "\n".join(filter(None, [row["instruction"], row.get("input")]))
    return [
        {"role": role, "content": text}
        for exchange in [*listed(row.get("history")), (asked, row["output"])]
        for role, text in zip(("user", "assistant"), exchange, strict=True)
    ]


def entries(row: Json) -> Iterator[Entry]:
    if any(map(row.get, _MEDIA)):
        raise UnusableError("its images or audio stand apart from its messages")
    messages = _messages(row)
    roles = [[message.role for message in read_messages([item])][-1:] for item in messages]
    ends = [
        n
        for n, role in enumerate(roles)
        if role == ["assistant"]
        and next((r for r in roles[n + 1 : n + 200] if r in (["user"], ["assistant"])), None) != ["assistant"]
    ]
    if not ends:
        raise UnusableError(NO_REPLY)
    fields = {"conversation_id": name(row, "id") or jsontext.digest(messages)} | row
    for number, end in enumerate(ends, start=1):
        own = (key := name(row, "id", "conversation_id")) and key + f"-{number}" * (len(ends) > 1)
        if row.get("label") is False and end == ends[-1]:  # Preference data's mark for a bad last reply.
            fields = fields | {"feedback": "down"}
        if at(messages[end], "weight") != 0:  # Fine-tuning's mark for a reply that is not to be learnt.
            yield Entry(
                fields, partial(_call, row, messages, end, own), route=name(row, "route", "metadata.route")
            )


def _message(item: Any) -> Any:
    if (speaker := name(item, "from")) is None:
        return item
    if speaker == "function_call":
        return {"role": "assistant", "tool_calls": listed(item["value"])}
    return {"role": _SHAREGPT.get(speaker, speaker), "content": item["value"]}


def _call(row: Json, messages: list[Any], end: int, key: str | None) -> ModelCall:
    request = {name: value for name, value in row.items() if name not in _HOLDERS} | {
        "messages": messages[:end]
    }
    call = read_call(request, [mapping(messages[end])])
    call.id, call.time, call.tags = key, seconds(first(row, "ts", "timestamp")), tags_in(row.get("tags"))
    return call
