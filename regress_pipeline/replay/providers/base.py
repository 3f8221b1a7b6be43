"""What every HTTP API does alike: sending a body through a vendor's SDK, and reading the answer."""

import asyncio
import importlib
import logging
import os
import re
import ssl
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import aclosing
from typing import Any, ClassVar
from urllib.parse import quote

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import (
    MAX_REPLY_BYTES,
    TOO_LONG,
    Api,
    ApiResponse,
    Body,
    CallFailed,
    FatalFailure,
    Request,
    TransientFailure,
)
from regress_pipeline.replay.providers import faults
from regress_pipeline.replay.providers.endpoint import Endpoint, Vendor
from regress_pipeline.replay.providers.faults import ApiError
from regress_pipeline.replay.providers.history import label

CUT_SHORT = "cut short at the token limit"
FILTERED = "stopped by the vendor's content filter"
REFUSED = "refused by the model"
_LOOK_UP_SECONDS = 10
_CONNECT_SECONDS = 60


async def _json(response: Any) -> Any:
    """The body, or None if it is not JSON. It is streamed, to be refused as soon as it is too long."""
    texts, size = [], 0
    async with aclosing(response.aiter_text()) as stream:
        async for text in stream:
            if (size := size + len(text.encode())) > MAX_REPLY_BYTES:
                raise CallFailed(TOO_LONG, billable=True)
            texts.append(text)
    try:
        return jsontext.loads("".join(texts), nan_as_null=True)
    except jsontext.JsonError:
        return None


class _Unsuccessful(Exception):
    """A response with an error status, and its JSON."""


async def _require_success(response: Any) -> None:
    """It comes before the SDK's own test, which would read an error of any size."""
    if not response.is_success:
        raise _Unsuccessful(response, await _json(response))


class Connection:
    """A vendor's SDK, set up to send our bytes. Its `create` would refuse or rewrite unknown parameters."""

    def __init__(self, endpoint: Endpoint) -> None:
        headers, self._redactor = endpoint.access()
        import httpx2

        self._endpoint, self._response = endpoint, httpx2.Response
        sdk = importlib.import_module(endpoint.vendor.sdk)
        try:
            options = {
                "api_key": "unused",  # Ends the SDK's own search. Each request sets or omits the header.
                "base_url": endpoint.url,
                "default_query": endpoint.query,
                "max_retries": 0,
                "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS),
                "http_client": sdk.DefaultAioHttpClient(
                    follow_redirects=False, event_hooks={"response": [_require_success]}
                ),
            }
            if endpoint.vendor.sdk == "openai":
                self._client = sdk.AsyncOpenAI(admin_api_key="", **options)
            else:
                self._client = sdk.AsyncAnthropic(open_telemetry=False, **options)
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            raise FatalFailure(
                f"The HTTP client could not be set up ({type(error).__name__}). "
                "Check `base_url`, the proxy variables and SSL_CERT_FILE."
            ) from None

        # The SDKs add headers from this variable, which the reply store's key knows nothing of.
        ambient = os.environ.get(f"{endpoint.vendor.sdk.upper()}_CUSTOM_HEADERS", "").split("\n")
        names = {line.partition(":")[0].strip().title() for line in ambient if ":" in line}
        omitted = dict.fromkeys({*names, "Authorization"} - {"Anthropic-Version"}, sdk.omit)
        self._headers = {**omitted, "Content-Type": "application/json", **headers}
        self._loggers = [
            logging.getLogger(name) for name in ("httpx2", f"{endpoint.vendor.sdk}._base_client")
        ]
        for logger in self._loggers:
            logger.addFilter(self._redactor)

    async def post(self, path: str, body: Body) -> dict[str, Any]:
        # Given a path alone, the SDK would take the URL apart and put it together again for each call.
        url, content = self._endpoint.url + path, jsontext.dumps(body).encode()
        try:
            response = await self._client.post(
                url, cast_to=self._response, content=content, options={"headers": self._headers}, stream=True
            )
            reply = await _json(response)
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            raise self._failure(error, body) from None
        if not isinstance(reply, dict):
            raise TransientFailure(
                "The server's answer is not the API's JSON. Check `base_url`.", billable=True
            )
        if reply.get("error"):
            raise TransientFailure("The server sent an error in place of a reply.", billable=True)
        hidden: dict[str, Any] = self._redactor.reply(reply)
        return hidden

    def _failure(self, error: BaseException | None, body: Body) -> CallFailed:
        import aiohttp

        host, connected = self._endpoint.host, True
        unconnected = (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        )
        while error is not None:
            if isinstance(error, CallFailed):
                return error
            if isinstance(error, _Unsuccessful):
                response, answer = error.args
                said = ApiError.read(answer, body, self._redactor)
                return faults.classify(response.status_code, response.headers, said, body, self._endpoint)
            if isinstance(error, ssl.SSLCertVerificationError):
                return FatalFailure(
                    f"The certificate of {host} is not trusted. Set SSL_CERT_FILE to your CA bundle."
                )
            connected = connected and not isinstance(error, unconnected)
            error = error.__cause__
        return TransientFailure(f"The connection to {host} failed or was dropped.", billable=connected)

    async def look_up(self, path: str) -> Any:
        options = {"headers": self._headers}
        response = await self._client.get(path, cast_to=self._response, options=options, stream=True)
        return await _json(response)

    async def close(self) -> None:
        await self._client.close()
        for logger in self._loggers:
            logger.removeFilter(self._redactor)


class HttpApi(Api):
    name: ClassVar[str]
    path: ClassVar[str]
    models_path: ClassVar[str] = "/models"

    def __init__(self, entry: ModelConfig, vendor: Vendor) -> None:
        self._endpoint = Endpoint(entry, vendor)
        self._connection: Connection | None = None

    @abstractmethod
    def _translate(self, request: Request) -> Body:
        """The body, before the user's parameters."""

    @abstractmethod
    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        """A reply of the wrong shape may raise whatever reading it raises."""

    @property
    def identity(self) -> list[Any]:
        return [self.name, *self._endpoint.identity]

    @property
    def older_identity(self) -> list[Any] | None:
        older = self._endpoint.older_identity
        return older and [self.name, *older]

    def body(self, request: Request) -> Body:
        try:
            params = jsontext.loads(jsontext.dumps(request.params)) if request.params else {}
        except (TypeError, ValueError):
            raise FatalFailure("`params` has a value that is not JSON, such as a date. Quote it.") from None
        return _merged(self._translate(request), params)

    def prepare(self) -> None:
        self._connected()

    def _connected(self) -> Connection:
        self._connection = self._connection or Connection(self._endpoint)
        return self._connection

    async def send(self, body: Body) -> ApiResponse:
        reply = await self._connected().post(self.path, body)
        try:
            answer = self._read(reply)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise TransientFailure(
                "The server's answer is not in the API's shape. Check `base_url`.", billable=True
            ) from None
        except CallFailed as failure:
            usage = reply.get("usage")
            failure.usage = openai_tokens(usage, "prompt_tokens", "completion_tokens") or openai_tokens(
                usage, "input_tokens", "output_tokens"
            )
            raise
        if isinstance(reply.get("model"), str):
            answer.model = reply["model"] or None
        return answer

    async def retirement(self, model: str) -> str | None:
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                facts = await self._connected().look_up(f"{self.models_path}/{quote(model, safe='')}")
            date = re.match(r"\d{4}-\d\d-\d\d", str(facts.get("shutdown_date") or facts.get("retires_at")))
            if facts.get("lifecycle") == "retired":
                return f"was retired on {date[0]}" if date else "is retired"
            if date:
                return f"retires on {date[0]}"
            return "is deprecated" if facts.get("lifecycle") == "deprecated" else None
        except Exception:  # Many servers have no look-up, and a run doesn't need one.
            return None

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()


def _merged(ours: Body, params: Body) -> Body:
    merged = dict(ours)
    for key, value in params.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and key != "schema":  # In a schema, null is a value.
            under = ours.get(key)
            alike = isinstance(under, dict) and value.get("type", under.get("type")) == under.get("type")
            merged[key] = _merged(ours[key] if alike else {}, value)
            if value and not merged[key]:
                del merged[key]
        else:
            merged[key] = value
    return merged


def declared(tool: Tool, schema_key: str = "parameters") -> dict[str, Any]:
    described = {} if tool.description is None else {"description": tool.description}
    strict = {"strict": True} if tool.strict else {}
    return {"name": tool.name, **described, schema_key: tool.parameters, **strict}


def ending(reason: Any, known: Mapping[str, str | None]) -> str | None:
    if reason in known:
        return known[reason]
    return f"ended for an unknown reason ({label(reason)})" if reason else "ended with no reason given"


def count(usage: Any, *path: str) -> int | None:
    """A token count, if it was reported. Odd usage is no reason to throw a paid reply away."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return usage if type(usage) is int and usage >= 0 else None


def tokens(input_tokens: int | None, output_tokens: int | None, **cached: int | None) -> dict[str, int]:
    if input_tokens is None or output_tokens is None:
        return {}
    reported = {name: number for name, number in cached.items() if number}
    return {"input_tokens": input_tokens, "output_tokens": output_tokens, **reported}


def openai_tokens(usage: Any, input_key: str, output_key: str) -> dict[str, int]:
    return tokens(
        count(usage, input_key),
        count(usage, output_key),
        cache_read_tokens=count(usage, f"{input_key}_details", "cached_tokens"),
        cache_write_tokens=count(usage, f"{input_key}_details", "cache_write_tokens"),
    )
