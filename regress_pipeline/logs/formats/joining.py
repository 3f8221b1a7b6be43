"""The model calls of one user turn, as one turn."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

from regress_pipeline.logs.formats.call import NO_CALLS, Call
from regress_pipeline.logs.formats.links import last_user
from regress_pipeline.logs.formats.messages import Said, Use
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.settings import TurnWithSettings
from regress_pipeline.logs.turn import Turn, made_up_id

_EARLIER_MISSING = "the conversation's earlier messages are not in the file"


def turn_of(chain: list[Call], own: int, route: str | None) -> Turn:
    """The last `own` calls are the turn's. Those before them hold history that the provider kept."""
    messages = _conversation(chain)
    start = last_user(messages)
    if start < 0:
        has_results = any(said.role == "tool" for said in messages)
        raise UnusableError(_EARLIER_MISSING if has_results else "there is no user message")
    if any(said.media for said in messages):
        raise UnusableError("the conversation holds an image, audio or a file, which cannot be scrubbed")
    calls = chain[-own:]
    opening, reply = calls[0], calls[-1].reply
    after = [*messages[start + 1 :], reply]
    history = [said.as_chat() for said in _paired(messages[:start])]
    reminders = [said.text for said in after if said.role == "system"]
    latencies = [call.latency_ms for call in calls if call.latency_ms is not None]
    rounds = sum(bool(said.uses) for said in after[:-1]) + 1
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


def _conversation(chain: list[Call]) -> list[Said]:
    """Most calls repeat all that came before. The others hold only what is new."""
    messages: list[Said] | None = None if chain[0].follows else chain[0].messages
    for earlier, call in pairwise(chain):
        if not call.follows and last_user(call.messages) >= 0:
            messages = call.messages
        elif messages is not None:
            repeats_reply = bool(call.messages and call.messages[0].uses)
            messages = [*messages, *([] if repeats_reply else [earlier.reply]), *call.messages]
    if messages is None:
        raise UnusableError(_EARLIER_MISSING)
    return messages


def _paired(messages: list[Said]) -> list[Said]:
    """With an id on every call and on its result, which some logs leave out or give differently."""
    paired: list[Said] = []
    waiting: list[Use] = []
    answered = {said.answers for said in messages}
    for number, said in enumerate(messages):
        if said.uses:
            uses = [replace(use, id=use.id or f"call_{number}_{n}") for n, use in enumerate(said.uses)]
            said, waiting = replace(said, uses=uses), list(uses)
        elif said.role == "tool":
            by_id = [use for use in waiting if use.id == said.answers]
            loose = [use for use in waiting if not said.answers or use.id not in answered]
            by_name = [use for use in loose if said.tool in (None, use.name)]
            if matches := by_id or by_name:
                waiting.remove(matches[0])
                said = replace(said, answers=matches[0].id)
        paired.append(said)
    return paired


def _tool_calls(messages: list[Said]) -> list[Json]:
    calls: list[Json] = []
    waiting: list[tuple[Any, Json]] = []
    for said in _paired(messages):
        if said.uses:
            number = calls[-1]["round"] + 1 if calls else 0
            waiting = [
                (u.id, {"name": u.name, "args": u.arguments or {}, "round": number}) for u in said.uses
            ]
            calls += [call for _, call in waiting]
        elif said.role == "tool":
            if not calls:
                raise UnusableError(NO_CALLS)
            for key, call in waiting:
                if key == said.answers and "result" not in call:
                    call["result"] = said.text
                    break
    return calls


def _iso(seconds: float | None) -> str | None:
    return (
        None if seconds is None else datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    )
