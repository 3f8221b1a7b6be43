"""LiteLLM's standard logging payload, and the rows of its spend logs."""

from collections.abc import Iterator

from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, read_call, tags_in
from regress_pipeline.logs.formats.values import Json, elapsed_ms, first, mapping, name, seconds, structured
from regress_pipeline.logs.rejects import UnusableError

RANK = 30

_CHAT = ("completion", "responses", "messages", "generate_content")
_ROUTES = (
    "metadata.requester_metadata.route",
    "metadata.route",
    "model_group",
    "metadata.user_api_key_alias",
)


def recognises(row: Json) -> bool:
    return "call_type" in row and any(key in row for key in ("startTime", "messages", "spend"))


def entries(row: Json) -> Iterator[Entry]:
    # `trace_id` is left out: unless the app sets it, each call of a turn has its own.
    yield Entry(row, lambda: _call(row), route=name(row, *_ROUTES))


def _call(row: Json) -> ModelCall:
    kind = (name(row, "call_type") or "completion").lower()
    if not any(word in kind for word in _CHAT):
        raise NotChatError(embedding="embed" in kind)
    request = mapping(row.get("model_parameters")) | mapping(row.get("proxy_server_request"))
    if messages := structured(row.get("messages")):
        request |= messages if isinstance(messages, dict) else {"messages": messages}
    has_messages = first(request, "messages", "input", "contents", "prompt")
    if not has_messages and "spend" in row:
        raise UnusableError("the messages were not recorded, so turn on `store_prompts_in_spend_logs`")
    call = read_call(request if has_messages else None, structured(row.get("response")))
    call.id = name(row, "id", "request_id") or call.id
    call.model = call.model or name(row, "model")
    start, end = first(row, "startTime", "start_time"), first(row, "endTime", "end_time")
    call.time = seconds(start) or call.time
    if str(row.get("cache_hit")).lower() != "true":
        call.latency_ms = elapsed_ms(start, end)
    call.tags = [tag for tag in tags_in(row.get("request_tags")) if not tag.startswith("User-Agent:")]
    return call
