"""A reply that was logged as the events of its stream, put together as the body that it would have been."""

from typing import Any

from regress_pipeline.logs.formats.messages import text_of
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping
from regress_pipeline.logs.rejects import FAILED, UnusableError

_UNFINISHED = "the reply's stream ended early"


def unstreamed(response: Any) -> Any:
    """The body that a stream's events make up. Anything but a stream comes back as it is."""
    events = response
    if isinstance(response, str) and response.lstrip().startswith(("data: {", "data:{", "event:")):
        events = [mapping(line[5:]) for line in response.split("\n") if line.startswith("data:")]
    if not (isinstance(events, list) and events and all(isinstance(event, dict) for event in events)):
        return response
    if any(at(event, "choices.0.delta") is not None for event in events):
        join = _chat
    elif events[0].get("type") == "message_start":
        join = _anthropic
    elif str(events[0].get("type")).startswith("response."):
        join = _responses
    elif "messageStart" in events[0]:
        join = _converse
    elif any(first(event, "candidates.0.content", "candidates.0.finishReason") for event in events):
        join = _gemini
    else:
        return response
    if any(
        first(e, "error", "choices.0.error") or any(key.endswith("Exception") for key in e) for e in events
    ):
        raise UnusableError(FAILED)
    return join(events)


def _last(events: list[Json], *paths: str) -> Any:
    """What the event that ends the stream says."""
    if ending := next(filter(None, (first(event, *paths) for event in reversed(events))), None):
        return ending
    raise UnusableError(_UNFINISHED)


def joined_calls(pieces: list[Json]) -> list[Json]:
    """Tool calls, from the pieces that Chat Completions streams."""
    calls: list[Json] = []
    at_index: dict[Any, Json] = {}
    for piece in pieces:
        key, tool = piece.get("id"), first(piece, "function.name", "name")
        call = next((call for call in calls if key and call["id"] == key), at_index.get(piece.get("index")))
        # Some servers give parallel calls one index, or none. A new id starts a call, or else a new name.
        if (
            call is None
            or (key and call["id"] not in (None, key))
            or (tool and mapping(call["arguments"]) and first(piece, "function.arguments"))
        ):
            calls.append(call := {"id": key, "name": "", "arguments": ""})
        at_index[piece.get("index")] = call
        call["name"] = call["name"] or tool
        call["arguments"] += first(piece, "function.arguments", "arguments") or ""
    return calls


def _chat(events: list[Json]) -> Json:
    choices = [c for chunk in events for c in listed(chunk.get("choices")) if not c.get("index")]
    deltas = [mapping(choice.get("delta")) for choice in choices]
    calls = joined_calls(
        [piece for d in deltas for piece in listed(d.get("tool_calls") or d.get("function_call"))]
    )
    pieces = (delta.get("content") or delta.get("refusal") or "" for delta in deltas)
    text = "".join(piece if isinstance(piece, str) else text_of(piece) for piece in pieces)
    message = {"role": "assistant", "content": text, "tool_calls": calls}
    choice = {"message": message, "finish_reason": _last(choices, "finish_reason")}
    return next((chunk for chunk in events if chunk.get("id")), {}) | {"choices": [choice]}


def _anthropic(events: list[Json]) -> Json:
    ending = _last(events, "delta.stop_reason")
    blocks: dict[int, Json] = {}
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"] | {"input": ""}
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            block["text"] = block.get("text", "") + event["delta"].get("text", "")
            block["input"] += event["delta"].get("partial_json", "")
    return mapping(events[0]["message"]) | {"content": list(blocks.values()), "stop_reason": ending}


def _responses(events: list[Json]) -> Json:
    ends = ("response.completed", "response.incomplete", "response.failed")
    return mapping(_last([event for event in events if event.get("type") in ends], "response"))


def _converse(events: list[Json]) -> Json:
    blocks: dict[Any, Json] = {}
    for event in events:
        if tool := at(event, "contentBlockStart.start.toolUse"):
            blocks[at(event, "contentBlockStart.contentBlockIndex")] = {"toolUse": tool | {"input": ""}}
        elif delta := at(event, "contentBlockDelta.delta"):
            block = blocks.setdefault(at(event, "contentBlockDelta.contentBlockIndex"), {"text": ""})
            if "toolUse" in block:
                block["toolUse"]["input"] += at(delta, "toolUse.input") or ""
            else:
                block["text"] += delta.get("text", "")
    message = {"role": "assistant", "content": list(blocks.values())}
    return {"output": {"message": message}, "stopReason": _last(events, "messageStop.stopReason")}


def _gemini(events: list[Json]) -> Json:
    parts = [part for chunk in events for part in listed(at(chunk, "candidates.0.content.parts"))]
    ending = _last(events, "candidates.0.finishReason", "candidates.0.finish_reason")
    return events[-1] | {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": ending}]
    }
