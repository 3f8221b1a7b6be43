"""A streamed reply, logged as its events, put together as the whole reply would have been."""

from typing import Any

from regress_pipeline.logs.formats.values import Json, at, listed, mapping
from regress_pipeline.logs.rejects import UnusableError

_UNFINISHED = "the reply's stream ended early"


def whole(response: Any) -> Any:
    """Anything that is not a stream comes back as it is."""
    events = response
    if isinstance(response, str) and response.lstrip().startswith(("data: {", "data:{", "event:")):
        events = [mapping(line[5:]) for line in response.split("\n") if line.startswith("data:")]
    if not (isinstance(events, list) and events and all(isinstance(event, dict) for event in events)):
        return response
    if any(at(event, "choices.0.delta") is not None for event in events):
        return _chat(events)
    if events[0].get("type") == "message_start":
        return _messages(events)
    if str(events[0].get("type")).startswith("response."):
        ends = ("response.completed", "response.incomplete", "response.failed")
        if last := [event["response"] for event in events if event.get("type") in ends]:
            return last[-1]
        raise UnusableError(_UNFINISHED)
    return response


def _chat(chunks: list[Json]) -> Json:
    choices = [c for chunk in chunks for c in listed(chunk.get("choices")) if not c.get("index")]
    if not any(choice.get("finish_reason") for choice in choices):
        raise UnusableError(_UNFINISHED)
    deltas = [mapping(choice.get("delta")) for choice in choices]
    calls: dict[Any, Json] = {}
    for piece in (piece for delta in deltas for piece in listed(delta.get("tool_calls"))):
        call = calls.setdefault(piece.get("index"), {"id": piece.get("id"), "name": "", "arguments": ""})
        call["name"] = call["name"] or at(piece, "function.name")
        call["arguments"] += at(piece, "function.arguments") or ""
    text = "".join(delta.get("content") or delta.get("refusal") or "" for delta in deltas)
    message = {"role": "assistant", "content": text, "tool_calls": list(calls.values())}
    return next((chunk for chunk in chunks if chunk.get("id")), {}) | {"choices": [{"message": message}]}


def _messages(events: list[Json]) -> Json:
    if not any(at(event, "delta.stop_reason") for event in events):
        raise UnusableError(_UNFINISHED)
    blocks: dict[int, Json] = {}
    for event in events:
        if event.get("type") == "content_block_start":
            blocks[event["index"]] = event["content_block"] | {"input": ""}
        elif event.get("type") == "content_block_delta":
            block = blocks[event["index"]]
            block["text"] = block.get("text", "") + event["delta"].get("text", "")
            block["input"] += event["delta"].get("partial_json", "")
    return mapping(events[0]["message"]) | {"content": list(blocks.values())}
