"""Anthropic's Messages API, and every server that speaks it."""

from collections.abc import Sequence
from typing import Any

from regress_pipeline.model.conversation import Content, Message, ToolCall, ToolResult
from regress_pipeline.replay.api import CUT_SHORT, REFUSED, ApiResponse, Body, Request
from regress_pipeline.replay.providers import base, schemas
from regress_pipeline.replay.providers.catalog import HTTP_KEYS, HTTP_RESERVED, ProviderType
from regress_pipeline.replay.providers.endpoint import Vendor
from regress_pipeline.replay.providers.history import (
    conversation,
    only_text,
    rendered,
    result_text,
    untranslatable,
)
from regress_pipeline.storage.attachments import MEDIA_TYPES, kind_of

_VENDOR = Vendor("https://api.anthropic.com", sdk="anthropic")
_ENDINGS = {
    **dict.fromkeys(("end_turn", "stop_sequence", "tool_use")),
    "max_tokens": CUT_SHORT,
    "model_context_window_exceeded": "cut short at the end of the context window",
    "pause_turn": "paused by the vendor",
    "refusal": REFUSED,
    "schema_enforcement_failed": "stopped because the vendor could not enforce the schema",
}


class MessagesApi(base.HttpApi):
    name = "messages"
    path = "/v1/messages"
    models_path = "/v1/models"
    fewest_cached_tokens = 512

    def _translate(self, request: Request) -> Body:
        system = [request.system] if request.system else []
        messages: list[dict[str, Any]] = []
        for message in conversation(request):
            if message.role == "system":
                system += only_text(message.content, "a message of the system")
            else:
                messages.append(_message(message))
        body: Body = {"model": request.model, "messages": messages}
        if system:
            body["system"] = rendered(system, _part)
        if request.tools:
            body["tools"] = [base.declared(tool, "input_schema") for tool in request.tools]
        if request.response_schema is not None:
            schema = schemas.for_anthropic(request.response_schema)
            body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return body

    def _marked(self, body: Body, end: str) -> Body:
        """A batch may wait for longer than the usual five minutes."""
        control = {"type": "ephemeral"} | ({"ttl": "1h"} if self.in_batches else {})
        return body | {end: base.marked(body[end], "text", {"cache_control": control})}

    def _fitted(self, body: Body) -> Body:
        if version := self.endpoint.vendor.version:
            body = {"anthropic_version": version} | body
        *earlier, last = body["messages"]
        body = body | {"messages": [*filter(None, map(_without_blanks, earlier)), last]}
        if "tools" in body:
            body["tools"] = [
                tool | {"input_schema": schemas.enforceable(tool["input_schema"])}
                if tool.get("strict")
                else tool
                for tool in body["tools"]
            ]
        match body.get("output_config"):
            case {"format": {"schema": dict(schema)} as form}:
                body["output_config"] = {
                    **body["output_config"],
                    "format": {**form, "schema": schemas.enforceable(schema)},
                }
        return body

    def continued(self, body: Body, last: ApiResponse, results: Sequence[Any]) -> Body:
        calls = [block for block in last.carry if block["type"] == "tool_use"]
        answers = [
            {"type": "tool_result", "tool_use_id": call["id"], "content": result_text(result)}
            for call, result in zip(calls, results, strict=True)
        ]
        turns = [{"role": "assistant", "content": last.carry}, {"role": "user", "content": answers}]
        return {**body, "messages": [*body["messages"], *turns]}

    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        blocks, reason = reply["content"], reply.get("stop_reason")
        if not isinstance(blocks, list):
            raise TypeError
        if reason == "schema_enforcement_failed":  # The vendor says to use none of such a reply.
            blocks = []
        calls = [block for block in blocks if block["type"] == "tool_use"]
        for index, call in enumerate(calls):
            call["id"] = call.get("id") or f"made{index:05}"
        return ApiResponse(
            text="".join(block["text"] for block in blocks if block["type"] == "text"),
            calls=[ToolCall.model_validate(call) for call in calls],
            unfinished=base.ending(reason, _ENDINGS),
            usage=_tokens(reply.get("usage")),
            carry=blocks if calls else None,
        )


def _without_blanks(message: dict[str, Any]) -> dict[str, Any] | None:
    """The API refuses a text that is only white space."""
    if isinstance(content := message["content"], str):
        return message if content.strip() else None
    kept = [block for block in content if block["type"] != "text" or block["text"].strip()]
    return message | {"content": kept} if kept else None


def _tokens(usage: Any) -> dict[str, int]:
    fresh = base.count(usage, "input_tokens")
    read = base.count(usage, "cache_read_input_tokens") or 0
    written = base.count(usage, "cache_creation_input_tokens") or 0
    return base.tokens(
        None if fresh is None else fresh + read + written,
        base.count(usage, "output_tokens"),
        cache_read_tokens=read,
        cache_write_tokens=written,
        cache_write_1h_tokens=base.count(usage, "cache_creation", "ephemeral_1h_input_tokens"),
    )


def _message(message: Message) -> dict[str, Any]:
    if message.role == "tool":
        return {"role": "user", "content": [_result(result) for result in message.results]}
    if not (calls := message.calls):
        return {"role": message.role, "content": rendered(message.content, _part)}
    if not all(isinstance(call.args, dict) for call in calls):
        raise untranslatable("a tool call whose arguments are not a JSON object")
    uses = [{"type": "tool_use", "id": call.id, "name": call.name, "input": call.args} for call in calls]
    return {"role": "assistant", "content": [*map(_part, message.content), *uses]}


def _result(result: ToolResult) -> dict[str, Any]:
    block = {"type": "tool_result", "tool_use_id": result.call_id, "content": rendered(result.content, _part)}
    return block | {"is_error": True} if result.failed else block


def _part(part: Content) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    source = {"type": "url", "url": part.url}
    if (kind := kind_of(part.url)) in MEDIA_TYPES:
        source = {"type": "base64", "media_type": MEDIA_TYPES[kind], "data": part.url}
    elif part.inline:
        media_type, encoded, data = part.url.removeprefix("data:").partition(";base64,")
        if not encoded:
            raise untranslatable("a data URL that is not in base64")
        source = {"type": "base64", "media_type": media_type, "data": data}
    return {"type": "image" if part.is_image else "document", "source": source}


PROVIDER = ProviderType(
    chat=lambda root, entry: MessagesApi(entry, _VENDOR),
    keys=HTTP_KEYS,
    reserved_params=HTTP_RESERVED,
    required_params={"max_tokens": 8192},
)
