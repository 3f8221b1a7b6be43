"""OpenAI's Chat Completions, which most other servers speak too."""

from collections.abc import Iterator, Sequence
from typing import Any

from regress_pipeline.model.conversation import Message, ToolCall, chat_content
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
from regress_pipeline.replay.providers.history import conversation, only_text, result_text, untranslatable

_ENDINGS = {
    **dict.fromkeys(("stop", "tool_calls", "function_call", "eos", "eos_token", "end_turn", "stop_sequence")),
    "length": CUT_SHORT,
    "content_filter": FILTERED,
}


class ChatApi(base.HttpApi):
    name = "chat"
    path = "/chat/completions"

    def _translate(self, request: Request) -> Body:
        messages = [{"role": "system", "content": request.system}] if request.system else []
        messages += [item for message in conversation(request) for item in _messages(message)]
        body: Body = {"model": request.model, "messages": messages, "store": False}
        if request.tools:
            body["tools"] = [{"type": "function", "function": base.declared(tool)} for tool in request.tools]
        if request.response_schema is not None:
            schema = schemas.for_openai(request.response_schema)
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        return body

    def _system(self, body: Body) -> Any:
        first = body["messages"][0]
        return first["content"] if first["role"] == "system" else None

    def _marked(self, body: Body, end: str) -> Body:
        if end != "system":
            return body
        first, *rest = body["messages"]
        content, options = base.marked_for_openai(first["content"], "text")
        return body | {"messages": [first | {"content": content}, *rest]} | options

    def continued(self, body: Body, last: ApiResponse, results: Sequence[Any]) -> Body:
        answers = [
            {"role": "tool", "tool_call_id": call["id"], "content": result_text(result)}
            for call, result in zip(last.carry["tool_calls"], results, strict=True)
        ]
        return {**body, "messages": [*body["messages"], last.carry, *answers]}

    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        choice = reply["choices"][0]
        reason = choice.get("finish_reason")
        if reason == "error" or choice.get("error"):
            raise TransientFailure("The server sent an error in place of a reply.", billable=True)
        ending = base.ending(reason, _ENDINGS)
        message = (choice.get("message") or {}) if reason and ending else choice["message"]
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        legacy = [{"type": "function", "function": call}] if (call := message.pop("function_call", 0)) else []
        calls = [
            {**call, "id": call.get("id") or f"made{index:05}"}
            for index, call in enumerate(message.get("tool_calls") or legacy)
        ]
        kept = {key: value for key, value in message.items() if value is not None}
        return ApiResponse(
            text=text or message.get("refusal") or "",
            calls=[ToolCall.model_validate(call["function"]) for call in calls],
            unfinished=REFUSED if message.get("refusal") else ending,
            usage=base.openai_tokens(reply.get("usage"), "prompt_tokens", "completion_tokens"),
            carry={"role": "assistant", **kept, "tool_calls": calls} if calls else None,
        )


def _messages(message: Message) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        for result in message.results:
            texts = only_text(result.content, "a tool result")
            yield {"role": "tool", "tool_call_id": result.call_id, "content": chat_content(texts)}
        return
    content = message.content
    if message.role != "user":
        only_text(content, f"a message of the {message.role}")
    elif not all(isinstance(part, str) or part.is_image or part.inline for part in content):
        raise untranslatable("a document at a URL, which only `api: responses` takes")
    item = {"role": message.role, "content": chat_content(content) if content else None}
    if calls := message.calls:
        item["tool_calls"] = [call.as_chat(result_text(call.args)) for call in calls]
    yield item
