"""The model calls of one user turn, as one turn.

Which calls belong together is worked out from hashes, so that no text is held for a whole file.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.call import NO_CALLS, ModelCall
from regress_pipeline.logs.formats.messages import has_media
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.turn import Turn, TurnWithSettings, made_up_id
from regress_pipeline.model.conversation import Message, ToolCall

_EARLIER_MISSING = "the conversation's earlier messages are not in the file"


@dataclass(frozen=True, slots=True)
class Link:
    time: float
    offers: tuple[int, ...]
    """The keys by which a later call may refer to this one."""
    seeks: tuple[int, ...]
    """The keys of the call before this one, the surest first."""
    continues: bool
    """It hands tool results back, so it is in the same turn as the call before it."""


def link_of(call: ModelCall, trace: str | None) -> Link:
    start = _last_user(call.messages)
    tool_calls = [tool for message in call.messages[start + 1 :] for tool in message.calls]
    results = [result for message in call.messages[start + 1 :] for result in message.results]
    # Some servers number calls from 0 in every reply, so an id alone is the weakest evidence.
    asked = (trace, *(message.text for message in call.messages[: start + 1] if message.role == "user"))
    made = tuple((tool.id, tool.name) for tool in tool_calls)
    offers = [hash(("response", call.response_id))] if call.response_id else []
    if call.reply.calls:
        offers.append(hash((asked, made + tuple((tool.id, tool.name) for tool in call.reply.calls))))
        # With no span around them, the calls of one turn each get a trace of their own.
        offers += [hash(("asked", asked[-1], tool.id)) for tool in call.reply.calls if tool.id]
        offers += [hash((trace, tool.id)) for tool in call.reply.calls if tool.id]
    seeks = [hash(("response", call.follows))] if call.follows else []
    if tool_calls or results:
        seeks.append(hash((asked, made)))
        if last := results[-1].call_id if results else None:
            seeks.append(hash(("asked", asked[-1], last)) if start >= 0 else hash((trace, last)))
    return Link(call.time or 0, tuple(offers), tuple(seeks), bool(results or tool_calls))


def _last_user(messages: list[Message]) -> int:
    return max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)


def chains(links: dict[int, Link]) -> Iterator[tuple[list[int], int]]:
    """For each turn, the calls that lead to its end, oldest first, and how many are its own."""
    before = _predecessors(links)
    continued = {earlier for later, earlier in before.items() if links[later].continues}
    for last in links:
        if last in continued:
            continue
        chain, seen = [last], {last}
        while (earlier := before.get(chain[-1])) is not None and earlier not in seen:
            chain.append(earlier)
            seen.add(earlier)
        own = next((count for count, n in enumerate(chain, start=1) if not links[n].continues), len(chain))
        yield chain[::-1], own


def _predecessors(links: dict[int, Link]) -> dict[int, int]:
    """Equal conversations are paired off in the order of time. A retry shares its predecessor."""
    in_time = sorted(links, key=lambda number: links[number].time)
    sought = {key for link in links.values() for key in link.seeks}
    offered: defaultdict[int, list[int]] = defaultdict(list)
    for number in reversed(in_time):
        for key in sought.intersection(links[number].offers):
            offered[key].append(number)
    before: dict[int, int] = {}
    for number in in_time:
        for waiting in filter(None, map(offered.get, links[number].seeks)):
            if (earlier := waiting[-1]) != number:
                before[number] = waiting.pop() if len(waiting) > 1 else earlier
                break
    return before


def turn_of(chain: list[ModelCall], own: int, route: str | None) -> Turn:
    """The last `own` calls are the turn's. Those before them hold history that the provider kept."""
    messages = _conversation(chain)
    start = _last_user(messages)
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
        if not call.follows and _last_user(call.messages) >= 0:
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
