"""OpenAI's Responses API, with no state kept at the vendor."""

from collections.abc import Iterator, Sequence
from typing import Any

from regress_pipeline.model.conversation import Content, Message, ToolCall
from regress_pipeline.replay.api import (
    CUT_SHORT,
    FILTERED,
    REFUSED,
    ApiResponse,
    Body,
    Request,
    TransientFailure,
)
from regress_pipeline.replay.providers import base, schemas
from regress_pipeline.replay.providers.history import conversation, only_text, rendered, result_text

_ENDINGS = {
    **dict.fromkeys(("completed", "complete")),
    "incomplete": "cut short",
    "max_output_tokens": CUT_SHORT,
    "max_messages": "cut short at the message limit",
    "reasoning_deadline_exceeded": "cut short at the reasoning deadline",
    "content_filter": FILTERED,
}


class ResponsesApi(base.HttpApi):
    name = "responses"
    path = "/responses"
    system_key = "instructions"

    def _translate(self, request: Request) -> Body:
        items = [item for message in conversation(request) for item in _items(message)]
        body: Body = {"model": request.model, "input": items, "store": False}
        if request.system:
            body["instructions"] = request.system
        if request.tools:
            # This API makes a tool strict unless it is told not to.
            body["tools"] = [
                {"type": "function", **base.declared(tool), "strict": bool(tool.strict)}
                for tool in request.tools
            ]
        if request.response_schema is not None:
            body["text"] = {"format": {"type": "json_schema", **schemas.for_openai(request.response_schema)}}
        return body

    def _marked(self, body: Body, end: str) -> Body:
        """`instructions` cannot carry a mark, so they become the first message."""
        if end != "system":
            return body
        content, options = base.marked_for_openai(body["instructions"], "input_text")
        rest = {key: value for key, value in body.items() if key != "instructions"}
        return rest | {"input": [{"role": "system", "content": content}, *body["input"]]} | options

    def _fitted(self, body: Body) -> Body:
        """Nothing is kept at the vendor, so the next round can only go on from reasoning that it is sent."""
        is_needed = (
            body.get("tools")
            and body.get("store") is False
            and (body["model"], "include") not in self._refused
        )
        return {"include": ["reasoning.encrypted_content"]} | body if is_needed else body

    def continued(self, body: Body, last: ApiResponse, results: Sequence[Any]) -> Body:
        calls = [item for item in last.carry if item["type"] == "function_call"]
        answers = [
            {"type": "function_call_output", "call_id": call["call_id"], "output": result_text(result)}
            for call, result in zip(calls, results, strict=True)
        ]
        return {**body, "input": [*body["input"], *last.carry, *answers]}

    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        status, output = reply.get("status"), reply["output"]
        if status in ("failed", "cancelled", "queued", "in_progress"):
            raise TransientFailure(f"The server left the response `{status}`.", billable=True)
        if not isinstance(output, list):
            raise TypeError
        calls = [item for item in output if item["type"] == "function_call"]
        for index, call in enumerate(calls):
            call["call_id"] = call.get("call_id") or f"made{index:05}"
        parts = [part for item in output if item["type"] == "message" for part in item["content"]]
        refusals = [part["refusal"] for part in parts if part["type"] == "refusal"]
        reason = (reply.get("incomplete_details") or {}).get("reason") or status
        return ApiResponse(
            text="".join([part["text"] for part in parts if part["type"] == "output_text"] or refusals),
            calls=[ToolCall.model_validate(call) for call in calls],
            unfinished=REFUSED if refusals else base.ending(reason, _ENDINGS),
            usage=base.openai_tokens(reply.get("usage"), "input_tokens", "output_tokens"),
            carry=output if calls else None,
        )


def _items(message: Message) -> Iterator[dict[str, Any]]:
    if message.role == "assistant":
        for text in only_text(message.content, "a message of the assistant"):
            yield {"type": "message", "role": "assistant", "content": text}
    elif message.role != "tool":
        yield {"role": message.role, "content": rendered(message.content, _part)}
    for c in message.calls:
        yield {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": result_text(c.args)}
    for result in message.results:
        yield {
            "type": "function_call_output",
            "call_id": result.call_id,
            "output": rendered(result.content, _part),
        }


def _part(part: Content) -> dict[str, Any]:
    if isinstance(part, str):
        return {"type": "input_text", "text": part}
    if part.is_image:
        return {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
    if part.inline:
        return {"type": "input_file", "filename": part.filename, "file_data": part.url}
    return {"type": "input_file", "file_url": part.url}
