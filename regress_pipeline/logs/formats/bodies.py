"""The bodies of every API, wherever they are logged. None may pass for a message or for an answer."""

import re
from functools import lru_cache
from typing import Any

from regress_pipeline.logs.formats.messages import is_message, read_messages
from regress_pipeline.logs.formats.streams import unstreamed
from regress_pipeline.logs.formats.values import at, decoded, first, listed, name
from regress_pipeline.logs.rejects import BLOCKED, CUT_SHORT, FAILED, UnusableError
from regress_pipeline.model.conversation import Attachment, Message

NO_REPLY = "the reply was not recorded"
NO_CALLS = "the tool calls were not recorded"

_REPLIES = (
    *("choices.0.message", "choices.0.text", "candidates.0.content", "output.message", "output"),
    *("generations.0.0.message", "generations.0.0.text", "generations.0.message", "generations.0.text"),
)
_OTHER_APIS = {
    "Amazon Titan": ("results.0.outputText", "inputTextTokenCount"),
    "Llama on Bedrock": ("generation", "generation_token_count"),
    "Mistral on Bedrock": ("outputs.0.text", "outputs.0.stop_reason"),
    "Anthropic's Text Completions": ("completion", "stop_reason"),
    "Cohere's first chat API": ("text", "generation_id"),
    "Cohere's generate API": ("generations.0.text", "generations.0.finish_reason"),
    "Ollama's generate API": ("response", "done", "model"),
    "Hugging Face's text generation": ("0.generated_text",),
    "the Vercel AI SDK": ("finishReason", "steps.0"),
    "Pydantic AI": ("parts.0.part_kind",),
    "a Pydantic AI agent": ("response.parts.0.part_kind",),
}
"""Each with the paths that together tell its body."""
_USAGE = ("usage", "usageMetadata", "usage_metadata", "token_usage", "tokenUsage")
_GEMINI_ENDINGS = ("candidates.0.finishReason", "candidates.0.finish_reason")
_GEMINI_NUMBERS = {0: "stop", 1: "stop", 2: "max_tokens", 3: "safety", 4: "recitation"}
"""Vertex's SDK asks for its enums as numbers."""
_ENDINGS = (
    *("choices.0.finish_reason", *_GEMINI_ENDINGS),
    *("incomplete_details.reason", "promptFeedback.blockReason", "prompt_feedback.block_reason"),
    *("generations.0.0.generation_info.finish_reason", "generations.0.0.generationInfo.finish_reason"),
)
_ENDINGS_OF_A_MESSAGE = (
    *("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason"),
    *(
        f"{holder}response_metadata.{key}"
        for holder in ("", "kwargs.")
        for key in ("finish_reason", "stop_reason")
    ),
)
_BAD_ENDINGS = {
    CUT_SHORT: r"length|max_(output_)?tokens|.*(context_window|deadline)_exceeded|max_messages|incomplete"
    r"|pause_turn",
    BLOCKED: r"content[_-]filter(ed)?|guardrail_intervened|safety|recitation|blocklist|prohibited_content"
    r"|spii|refusal|model_armor",
    FAILED: r"error|failed|cancell?ed|abort(ed)?|malformed_\w+|schema_enforcement_failed"
    r"|insufficient_system_resource",
}
CALLED = ("tool_calls", "tool-calls", "tool_call", "tool_use")
_OPENINGS = frozenset("{[de \t\r\n")
_SIGN = re.compile(
    r'"(?:role|choices|candidates|generations|object|lc|contents|usage\w*|error|outputText|generation_\w+'
    r"|stop_reason|done|generated_text|promptFeedback|messageStart|finishReason|part_kind|call_id"
    r'|tool_use|thinking|human|ai|image_url|input_file|file_data|media_type|inline_?[dD]ata)"'
)
"""Every body has one of these keys, so a text that lacks them need not be parsed."""


def may_be_a_body(value: Any) -> bool:
    if isinstance(value, str):
        return value[:1] in _OPENINGS and value.lstrip()[:1] in "{[de" and _SIGN.search(value) is not None
    return isinstance(value, dict | list)


def is_request(value: Any) -> bool:
    """A request's body, or its messages, as opposed to an input that is JSON."""
    if isinstance(value, dict) and not _is_spoken(value):
        is_body = "model" in value and value.keys() & {"input", "contents"}
        return bool(is_body) or is_request(listed(first(value, "messages", "contents")))
    items = listed(value)
    items = listed(items[0]) if len(items) == 1 and isinstance(items[0], list) else items
    return any(map(_is_spoken, items)) and all(is_message(item) or name(item, "type") for item in items)


def _is_spoken(item: Any) -> bool:
    """Whether it is a speaker's message. A person's `role` in an app's own JSON is not."""
    roles = ("system", "developer", "user", "human", "assistant", "model")
    has_content = isinstance(item, dict) and item.keys() & {"content", "parts", "tool_calls"}
    if has_content and (
        item.get("role") in roles or ("role" not in item and item.get("type") in ("human", "ai"))
    ):
        return True
    return "lc" in item and is_message(item) if isinstance(item, dict) else False


def _is_output_block(item: Any) -> bool:
    """Whether it is a call or reasoning, as they stand in a response's list of blocks."""
    return is_message(item) and "role" not in item and bool(item.keys() & {"call_id", "input", "signature"})


def _whole(response: Any) -> Any:
    """A response as a body, where only its `choices` or its blocks were logged."""
    if isinstance(response, list) and name(response, "0.message.role") and "index" in response[0]:
        return {"choices": response}
    if isinstance(response, list) and any(at(item, "type") in ("tool_use", "thinking") for item in response):
        return (
            {"role": "assistant", "content": response} if any(map(_is_output_block, response)) else response
        )
    return response


def is_response(value: Any) -> bool:
    """Whether it is an API's response, and not a model's structured answer. It may raise UnusableError."""
    value = _whole(unstreamed(value))
    has_messages = any(_is_spoken(item) or _is_output_block(item) for item in listed(value))
    return is_body(value) or _other_api(value) is not None or has_messages


def is_body(response: Any) -> bool:
    return isinstance(response, dict) and (
        first(response, "choices.0.message", "choices.0.finish_reason", "output.message.role") is not None
        or first(response, "candidates.0.content.parts", *_ENDINGS[1:3], *_ENDINGS[4:6]) is not None
        or first(response, "generations.0.0.text", *(path for path in _REPLIES if path.endswith("0.message")))
        is not None
        or response.get("object") in ("response", "chat.completion", "text_completion")
        or response.get("role") == "assistant"
        or (isinstance(response.get("output"), list) and any(map(is_message, response["output"])))
        or (response.keys() <= {"error", "type", "request_id"} and is_error(response.get("error")))
    )


def is_error(error: Any) -> bool:
    return isinstance(error, dict) and "message" in error and bool(error.keys() & {"type", "code", "status"})


def _other_api(response: Any) -> str | None:
    """Whose body it is, of those that we do not read."""
    for api, paths in _OTHER_APIS.items():
        if all(at(response, path) is not None for path in paths):
            return api
    if at(response, "messages.0.type") in ("system", "human", "ai"):
        return "a LangGraph agent"
    usage = first(response, *_USAGE) if isinstance(response, dict) else None
    return "an unknown API" if isinstance(usage, dict) and "token" in str(list(usage)).lower() else None


def reply_in(logged: Any) -> Any:
    """The reply in a field of text that may hold its JSON. A structured answer stays the text that it was."""
    value = _whole(decoded(logged))
    items = value if isinstance(value, list) else [value]
    wrapped = [value.get("message"), value.get("content")] if isinstance(value, dict) else []
    is_reply = any(map(is_body, items)) or _other_api(value) or any(map(is_message, [*items, *wrapped]))
    is_stream = isinstance(value, list) and first(
        value, "0.choices.0.delta", "0.messageStart", "0.message.role", "0.response.id"
    )
    return value if is_reply or is_stream or any(at(item, "type") == "text" for item in items) else logged


def require_whole(ending: Any) -> None:
    """Refuses a reply that was cut short, blocked or failed, by its ending in any vendor's words."""
    if isinstance(ending, str) and (cause := _fault_of(ending[-60:])):
        raise UnusableError(cause)


@lru_cache(maxsize=256)
def _fault_of(ending: str) -> str | None:
    word = ending.rpartition(".")[2].strip().lower()
    return next((cause for cause, words in _BAD_ENDINGS.items() if re.fullmatch(words, word)), None)


def require_gemini_stopped(response: Any) -> None:
    """Refuses a reply of Gemini's that did not just stop. None of its twenty other endings is whole."""
    ending = first(response, *_GEMINI_ENDINGS) or "stop"
    ending = _GEMINI_NUMBERS.get(ending, "other") if isinstance(ending, int) else str(ending)
    require_whole(ending)
    if not ending.lower().endswith(("stop", "unspecified")):
        raise UnusableError(FAILED)


def require_known_body(response: Any) -> None:
    """Refuses a body that we cannot read, in a log where other JSON cannot be a structured answer."""
    if response and not is_body(unstreamed(response)):
        api = _other_api(response) or "an unknown API"
        raise UnusableError(f"the reply is a body of {api}, which is not read")


def reply_of(response: Any, ending: Any = None) -> Message:
    """The reply in a body, messages or bare text. `ending` is why it ended, if that was logged apart."""
    items = response = _whole(response)
    if is_body(response) and "role" not in response:
        if first(response, "error", "choices.0.error"):
            raise UnusableError(FAILED)
        require_gemini_stopped(response)
        ending = ending or first(response, *_ENDINGS, "status")
        items = first(response, *_REPLIES)
    elif isinstance(response, dict) and not is_message(response):
        items = next(filter(is_message, (response.get("message"), response.get("content"))), response)
    if items is response and not any(map(is_message, listed(items))) and (api := _other_api(response)):
        raise UnusableError(f"the reply is a body of {api}, which is not read")
    holders = [response] * (items is not response) + [item for item in listed(items)[:1] if is_message(item)]
    endings = [ending, *(name(holder, *_ENDINGS_OF_A_MESSAGE) for holder in holders)]
    for said in endings:
        require_whole(said)
    if items is None or response in ("", {}, []):
        raise UnusableError(NO_REPLY)
    listing = items if isinstance(items, list) else [items]
    if not any(is_message(item) or at(item, "type") == "message" for item in listing):
        content = items.get("parts", items) if isinstance(items, dict) and items is not response else items
        if isinstance(items, list) and items and items is not response:
            content = items[0]
        listing = [{"role": "assistant", "content": content}]
    parts = [part for m in read_messages(listing, "assistant") if m.role == "assistant" for part in m.parts]
    reply = Message("assistant", [part for part in parts if not isinstance(part, Attachment)])
    if not reply.calls and any(said in CALLED for said in endings):
        raise UnusableError(NO_CALLS)
    return reply
