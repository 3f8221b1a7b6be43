"""The model calls of one user turn, as one turn."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.call import NO_CALLS, ModelCall
from regress_pipeline.logs.formats.links import last_user
from regress_pipeline.logs.formats.messages import has_media
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.settings import TurnWithSettings
from regress_pipeline.logs.turn import Turn, made_up_id
from regress_pipeline.model.conversation import Message, ToolCall

_EARLIER_MISSING = "the conversation's earlier messages are not in the file"


def turn_of(chain: list[ModelCall], own: int, route: str | None) -> Turn:
    """The last `own` calls are the turn's. Those before them hold history that the provider kept."""
    messages = _conversation(chain)
    start = last_user(messages)
    if start < 0:
        has_results = any(message.role == "tool" for message in messages)
        raise UnusableError(_EARLIER_MISSING if has_results else "there is no user message")
    if any(map(has_media, messages)):
        raise UnusableError("the conversation holds an image, audio or a file, which cannot be scrubbed")
    calls = chain[-own:]
    opening, reply = calls[0], calls[-1].reply
    after = [*messages[start + 1 :], reply]
    history = [_as_chat(message) for message in _paired(messages[:start])]
    reminders = [message.text for message in after if message.role == "system"]
    latencies = [call.latency_ms for call in calls if call.latency_ms is not None]
    rounds = sum(bool(message.calls) for message in after[:-1]) + 1
    fields: Json = {
        "ts": _iso(opening.time),
        "route": route,
        "input": messages[start].text,
        "output": reply.text,
        "history": history,
        "tool_calls": _tool_calls(after),
        "tags": list(dict.fromkeys(tag for call in calls for tag in call.tags)),
        "system": "\n\n".join(filter(None, [opening.system, *reminders])) or None,
        "tools": list({t.name: t for call in calls for t in call.tools or ()}.values()) or None,
        "model": opening.model,
        "latency_ms": sum(latencies) if len(latencies) == rounds else None,
    }
    content = [fields[key] for key in ("ts", "route", "system", "history", "input", "output", "tool_calls")]
    fields["request_id"] = opening.id or made_up_id("turn", content)
    if opening.settings:
        return TurnWithSettings.model_validate(fields | {"settings": opening.settings})
    return Turn.model_validate(fields)


def _conversation(chain: list[ModelCall]) -> list[Message]:
    """Most calls repeat all that came before. The others hold only what is new."""
    messages: list[Message] | None = None if chain[0].follows else chain[0].messages
    for earlier, call in pairwise(chain):
        if not call.follows and last_user(call.messages) >= 0:
            messages = call.messages
        elif messages is not None:
            repeats_reply = bool(call.messages and call.messages[0].calls)
            messages = [*messages, *([] if repeats_reply else [earlier.reply]), *call.messages]
    if messages is None:
        raise UnusableError(_EARLIER_MISSING)
    return messages


def _paired(messages: list[Message]) -> list[Message]:
    """With an id on every call and on its result, which some logs leave out or give differently."""
    paired: list[Message] = []
    waiting: list[ToolCall] = []
    answered = {result.call_id for message in messages for result in message.results}
    for number, message in enumerate(messages):
        if calls := message.calls:
            waiting = [c.model_copy(update={"id": c.id or f"call_{number}_{n}"}) for n, c in enumerate(calls)]
            message = Message(message.role, [message.text, *waiting])
        for result in message.results:
            by_id = [call for call in waiting if call.id == result.call_id]
            loose = [call for call in waiting if not result.call_id or call.id not in answered]
            by_name = [call for call in loose if result.tool in (None, call.name)]
            if matches := by_id or by_name:
                waiting.remove(matches[0])
                message = Message("tool", [replace(result, call_id=matches[0].id)])
        paired.append(message)
    return paired


def _as_chat(message: Message) -> Json:
    """In the shape of OpenAI's chat messages, which is that of a turn's history."""
    if calls := [call.as_chat(jsontext.as_text(call.args or {})) for call in message.calls]:
        return {"role": message.role, "content": message.text or None, "tool_calls": calls}
    answers = {"tool_call_id": message.results[0].call_id} if message.role == "tool" else {}
    return {"role": message.role, "content": message.text, **answers}


def _tool_calls(messages: list[Message]) -> list[Json]:
    calls: list[Json] = []
    waiting: list[tuple[Any, Json]] = []
    for message in _paired(messages):
        if made := message.calls:
            number = calls[-1]["round"] + 1 if calls else 0
            waiting = [(c.id, {"name": c.name, "args": c.args or {}, "round": number}) for c in made]
            calls += [call for _, call in waiting]
        for result in message.results:
            if not calls:
                raise UnusableError(NO_CALLS)
            for key, call in waiting:
                if key == result.call_id and "result" not in call:
                    call["result"] = message.text
                    break
    return calls


def _iso(seconds: float | None) -> str | None:
    return (
        None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    )
