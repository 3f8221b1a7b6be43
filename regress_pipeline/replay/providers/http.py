"""The user's own service, in any language: a JSON body goes to a URL, and the reply is found by its paths."""

import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from regress_pipeline.config.models import VARIABLE, ModelConfig
from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.messages import read_messages
from regress_pipeline.logs.formats.streams import joined_calls
from regress_pipeline.logs.formats.values import at, first, listed
from regress_pipeline.model.conversation import ToolCall, chat_content, placed
from regress_pipeline.model.templates import PLAIN_VARIABLE, names_in, render
from regress_pipeline.replay.api import (
    Api,
    ApiResponse,
    Body,
    CallFailed,
    FatalFailure,
    Request,
    TransientFailure,
)
from regress_pipeline.replay.providers.base import tokens
from regress_pipeline.replay.providers.catalog import LIVE_KEYS, ProviderType
from regress_pipeline.replay.providers.connection import (
    Unsuccessful,
    http_client,
    network_failure,
    parsed,
    read_text,
)
from regress_pipeline.replay.providers.endpoint import Endpoint, Vendor
from regress_pipeline.replay.providers.faults import asked_wait
from regress_pipeline.replay.providers.history import label
from regress_pipeline.usercode import watched_files

_PATHS = ("output", "tool_calls", "usage", "context")
_SHOW_ATTACHMENTS = {"attachments", "messages"}
_HTML = re.compile(r"\s*<(?:!doctype html|html|head|body)", re.IGNORECASE)
_ASIDE = re.compile(
    r"ping|heartbeat|keep.?alive|meta(data)?|status|usage|sources|start|end|done|close|complete|finish", re.I
)
"""Names of events that hold no output."""
_ADVICE = {
    **dict.fromkeys((401, 403), "Check its `headers`."),
    **dict.fromkeys((404, 405), "Check its `url`. It is sent a POST if it has a `body`, and else a GET."),
}


class ServiceApi(Api):
    runs_own_tools = True

    def __init__(self, root: Path, entry: ModelConfig) -> None:
        self._entry, self._client = entry, None
        url = VARIABLE.sub(lambda variable: os.environ.get(variable[1], "").strip(), entry.url or "")
        self._url, self._watched = url, watched_files(root, entry.watch, "a service")
        self._endpoint = Endpoint(
            entry.model_copy(update={"base_url": url or "-"}), Vendor("", "openai"), "`url`"
        )

    @property
    def identity(self) -> list[Any]:
        paths = [getattr(self._entry, name) for name in _PATHS]
        return ["http", *self._endpoint.identity, paths, self._entry.deployed_version, *self._watched]

    def body(self, request: Request) -> Body:
        if request.attachments and _SHOW_ATTACHMENTS.isdisjoint(names_in(jsontext.dumps(self._entry.body))):
            raise FatalFailure(
                "The service would not see the cases' images. "
                "Put {{attachments}} or {{messages}} in its `body`."
            )
        parts = request.for_an_app()
        asked = {"role": "user", "content": chat_content(placed(request.message, request.attachments))}
        variables = {"attachments": [], **parts.pop("params"), **request.variables, **parts}
        variables["messages"] = [*parts["history"], asked]
        try:
            in_url = {match[0]: render(match[0], variables) for match in PLAIN_VARIABLE.finditer(self._url)}
            return {"url": in_url, "body": _filled(self._entry.body, variables)}
        except RegressError as error:
            raise FatalFailure(f"In the service's `url` or `body`, {error}") from None

    def takes_system(self) -> bool:
        return "system" in names_in(f"{self._url} {jsontext.dumps(self._entry.body)}")

    def prepare(self) -> None:
        for name in VARIABLE.findall(self._entry.url or ""):
            if not os.environ.get(name, "").strip():
                raise FatalFailure(f"{name} is not set, and `url` needs it. Set it.")
        if "{" in self._endpoint.host:
            raise FatalFailure(
                "`url` has a case's variable in its host. Keep those to the path and the query."
            )
        self._headers, self._redactor = self._endpoint.access()
        import openai  # For its HTTP client, which every other model uses too.

        self._client = self._client or http_client(openai)

    async def send(self, body: Body) -> ApiResponse:
        assert self._client is not None
        parts = urlsplit(PLAIN_VARIABLE.sub(lambda match: _in_url(body["url"][match[0]]), self._url))
        url, sent = parts._replace(netloc=self._endpoint.host).geturl(), body["body"]
        try:
            async with self._client.stream(
                "GET" if sent is None else "POST",
                url,
                content=None if sent is None else jsontext.dumps(sent).encode(),
                headers={"Content-Type": "application/json", **self._headers},
                timeout=None,
            ) as response:
                kind = response.headers.get("content-type", "")
                encoding = "utf-8" if "event-stream" in kind else response.encoding
                text = (await read_text(response, encoding)).removeprefix("\ufeff")
        except Unsuccessful as refusal:
            raise _failure(refusal.args[0]) from None
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            raise network_failure(error, self._endpoint.host) from None
        if _HTML.match(text) or ("html" in kind and parsed(text) is None):
            raise CallFailed(
                "The service answered with HTML, as a login page does. Check `url` and `headers`."
            )
        if "event-stream" in kind or text.lstrip().startswith(("data:", "event:")):
            return self._read(self._redactor.reply(_events(text, as_json=bool(self._entry.output))))
        return self._read(self._redactor.reply([parsed(text) if self._entry.output else text]))

    def _read(self, events: list[Any]) -> ApiResponse:
        """A plain answer is one event. The output and the calls are joined, and the last usage counts."""
        found = {name: _at_each(events, getattr(self._entry, name)) for name in _PATHS}
        pieces = found["output"] if self._entry.output else events
        calls = _calls([call for some_calls in found["tool_calls"] for call in listed(some_calls)])
        if not (pieces or calls):
            keys = [key for event in events if isinstance(event, dict) for key in event]
            has = f"Its keys are {some(list(dict.fromkeys(keys)))}." if keys else "It holds no JSON object."
            raise CallFailed(f"The service's answer has nothing at `output` ({self._entry.output}). {has}")
        usage = found["usage"][-1] if found["usage"] else {}
        counts = [
            first(usage, f"{ours}_tokens", f"{other}_tokens", f"{ours}Tokens", f"{other}Tokens")
            for ours, other in (("input", "prompt"), ("output", "completion"))
        ]
        answer = ApiResponse(
            text="".join(map(jsontext.as_text, pieces)),
            calls=calls,
            usage=tokens(*(count if type(count) is int else None for count in counts)),
        )
        if self._entry.context:
            answer.context = jsontext.dumps([item for each in found["context"] for item in listed(each)])
        return answer

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.aclose()


def _filled(template: Any, variables: dict[str, Any]) -> Any:
    """A text that is just one variable takes its value, of whatever type. The JSON is written afterwards."""
    if isinstance(template, dict):
        return {key: _filled(inner, variables) for key, inner in template.items()}
    if isinstance(template, list):
        return [_filled(item, variables) for item in template]
    if isinstance(template, str) and (whole := PLAIN_VARIABLE.fullmatch(template)) and whole[1] in variables:
        return variables[whole[1]]
    return render(template, variables) if isinstance(template, str) else template


def _in_url(text: str) -> str:
    if text in (".", ".."):  # Escaped or not, a client or a server would take it for a step of the path.
        raise CallFailed("The case's text is only dots, which a URL cannot carry. Send it in a `body`.")
    return quote(jsontext.well_formed(text), safe="")


def _failure(response: Any) -> CallFailed:
    status, wait = response.status_code, asked_wait(response.headers)
    said = f"The service answered with HTTP {status}."
    if status in (408, 429) or status >= 500:
        turned_away = status == 429 or (status == 503 and wait is not None)
        return TransientFailure(said, retry_after=wait, rate_limited=status == 429, billable=not turned_away)
    if status < 400:
        return FatalFailure(f"{said} Set `url` to the address that it redirects to.")
    if status in _ADVICE:
        return FatalFailure(f"{said} {_ADVICE[status]}")
    return CallFailed(f"{said} Check its `body`.")


def _events(text: str, *, as_json: bool) -> list[Any]:
    """Each event's JSON or, where the whole of the data is the reply, the text of those that hold output."""
    events, blocks = [], re.sub(r"\r\n?", "\n", text).split("\n\n")
    for place, block in enumerate(blocks, 1):
        fields = [
            (name, value.removeprefix(" "))
            for name, _, value in (ln.partition(":") for ln in block.split("\n"))
        ]
        data, kind = [value for name, value in fields if name == "data"], dict(fields).get("event")
        event = parsed("\n".join(data)) if as_json else "\n".join(data)
        if kind == "error" or (as_json and (at(event, "error") or at(event, "type") == "error")):
            raise TransientFailure("The service's stream reported an error.", billable=True)
        if data == ["[DONE]"]:
            continue
        is_whole = isinstance(event, dict | list) if as_json else data and block.endswith("\n")
        if place == len(blocks) and any(name for name, _ in fields) and not is_whole:
            raise TransientFailure("The service's stream ended in the middle of an event.", billable=True)
        if data and (as_json or not _ASIDE.fullmatch(kind or "")):
            events.append((kind or "message", event))
    if not as_json and len(kinds := sorted({kind for kind, _ in events})) > 1:
        if "message" not in kinds:
            raise CallFailed(
                f"The service's stream has events named {some(list(map(label, kinds)))}, and any could be "
                "the reply. Send the reply as events with no name, or as JSON and set `output`."
            )
        return [event for kind, event in events if kind == "message"]
    return [event for _, event in events]


def _at_each(events: list[Any], path: str | None) -> list[Any]:
    dotted = re.sub(r"\[(\d+)\]", r".\1", path or "").removeprefix("$").lstrip(".")
    return [value for event in events if dotted and (value := at(event, dotted)) is not None]


def _calls(logged: list[Any]) -> list[ToolCall]:
    """In any shape in which logs are read, or in the pieces that Chat Completions streams."""
    if not logged:
        return []
    try:
        if any(at(call, "index") is not None and at(call, "function") for call in logged):
            logged = joined_calls(logged)
        return read_messages([{"role": "assistant", "tool_calls": logged}], "assistant")[0].calls
    except Exception:
        raise CallFailed(
            "What stands at `tool_calls` is not a list of calls with a name and arguments."
        ) from None


PROVIDER = ProviderType(
    chat=ServiceApi,
    keys=LIVE_KEYS | {"url", "headers", "body", "version", "watch", "reuse", *_PATHS},
    needs="url",
)
