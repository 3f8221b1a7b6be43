"""A vendor's SDK, set up to send our bytes. Its `create` would refuse or rewrite unknown parameters."""

import importlib
import logging
import os
import socket
import ssl
from collections.abc import AsyncIterator
from contextlib import aclosing
from functools import cache, partial
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import (
    MAX_REPLY_BYTES,
    TOO_LONG,
    Body,
    CallFailed,
    FatalFailure,
    TransientFailure,
)
from regress_pipeline.replay.providers import faults
from regress_pipeline.replay.providers.endpoint import Endpoint
from regress_pipeline.replay.providers.faults import ApiError

_CONNECT_SECONDS = 60
_IDLE_SECONDS = 60
_CLOUD_LIBRARIES = ("azure.", "botocore.", "google.auth.")


async def read_text(response: Any, encoding: str = "utf-8") -> str:
    """It is streamed, to be refused as soon as it is too long."""
    data = bytearray()
    async with aclosing(response.aiter_bytes()) as stream:
        async for chunk in stream:
            data += chunk
            if len(data) > MAX_REPLY_BYTES:
                raise CallFailed(TOO_LONG, billable=True)
    return data.decode(encoding, errors="replace")


def parsed(text: str) -> Any:
    """None if it is not JSON."""
    return jsontext.loads_or(text, None, nan_as_null=True)


class Unsuccessful(Exception):
    """A response with an error status, and its JSON."""


async def _require_success(response: Any) -> None:
    """It comes before the SDK's own test, which would read an error of any size."""
    if not response.is_success:
        raise Unsuccessful(response, parsed(await read_text(response)))


@cache
def _trust(*_variables: str | None) -> ssl.SSLContext:
    """It is slow to load, and a run connects again for each round of calls."""
    import httpx2

    return httpx2.create_ssl_context()


def http_client(sdk: Any) -> Any:
    """Its sockets are kept alive, or a network might drop one while a model writes a long reply."""
    import aiohttp

    def kept_alive(address: Any) -> socket.socket:
        made = socket.socket(*address[:3])
        made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL"):
            if hasattr(socket, name):
                made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), _IDLE_SECONDS)
        return made

    def session(context: ssl.SSLContext) -> aiohttp.ClientSession:
        return aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(ssl=context, limit=0, socket_factory=kept_alive)
        )

    trust = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    client = sdk.DefaultAioHttpClient(
        verify=trust, follow_redirects=False, event_hooks={"response": [_require_success]}
    )
    for transport in filter(None, (client._transport, *client._mounts.values())):
        transport.client = partial(session, transport.ssl_context)
    return client


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        headers, self._redactor = endpoint.access()
        import httpx2

        self._endpoint, self._response, vendor = endpoint, httpx2.Response, endpoint.vendor
        sdk = importlib.import_module(vendor.sdk)
        self._limits = {"max_retries": 0, "timeout": httpx2.Timeout(None, connect=_CONNECT_SECONDS)}
        try:
            options = {
                "base_url": endpoint.url,
                "default_query": endpoint.query,
                **self._limits,
                "http_client": http_client(sdk),
            } | ({"open_telemetry": False} if vendor.sdk == "anthropic" else {"admin_api_key": ""})
            if vendor.cloud:
                self._client = vendor.cloud(sdk, endpoint.key, options)
            else:  # The key ends the SDK's own search. Each request sets or omits the header.
                kind = sdk.AsyncOpenAI if vendor.sdk == "openai" else sdk.AsyncAnthropic
                self._client = kind(api_key="unused", **options)
        except (ValueError, OSError, ImportError, httpx2.InvalidURL) as error:
            raise FatalFailure(
                f"The HTTP client could not be set up ({type(error).__name__}). "
                "Check `base_url`, the proxy variables and SSL_CERT_FILE."
            ) from None
        # The SDKs add headers from this variable, which the reply store's key knows nothing of.
        ambient = os.environ.get(f"{vendor.sdk.upper()}_CUSTOM_HEADERS", "").split("\n")
        names = {line.partition(":")[0].strip().title() for line in ambient if ":" in line}
        names = names - {"Authorization"} if vendor.cloud else names | {"Authorization"}
        self._headers = dict.fromkeys(names - {"Anthropic-Version"}, sdk.omit) | headers
        self._loggers = [logging.getLogger(name) for name in ("httpx2", f"{vendor.sdk}._base_client")]
        for logger in self._loggers:
            logger.addFilter(self._redactor)

    async def post(self, path: str, body: Body) -> dict[str, Any]:
        if self._endpoint.vendor.cloud:  # Its client makes the address from the path and the body.
            return self.reply(await self.json("post", path, body, body=body), body)
        # Given a path alone, the SDK would take the URL apart and put it together again for each call.
        url, content = self._endpoint.url + path, jsontext.dumps(body).encode()
        return self.reply(await self.json("post", url, body, content=content), body)

    def reply(self, answer: Any, body: Body) -> dict[str, Any]:
        """What came with a status of success, which a gateway also gives to some errors."""
        if not isinstance(answer, dict):
            raise TransientFailure(
                "The server's answer is not the API's JSON. Check `base_url`.", billable=True
            )
        if answer.get("error"):
            raise faults.in_place_of_a_reply(ApiError.read(answer, body, self._redactor))
        hidden: dict[str, Any] = self._redactor.reply(answer)
        return hidden

    def refusal(self, status: int, headers: Any, answer: Any, body: Body) -> CallFailed:
        failure = faults.classify(
            status, headers, ApiError.read(answer, body, self._redactor), body, self._endpoint
        )
        failure.status = status
        return failure

    async def request(self, method: str, path: str, about: Body | None = None, /, **sent: Any) -> Any:
        """A response whose body is still to be read. An error's message is kept from quoting `about`."""
        kind = "multipart/form-data" if "files" in sent else "application/json"
        # For each option that is left out, the SDK makes a deep copy of its default.
        options: dict[str, Any] = {"headers": {"Content-Type": kind, **self._headers}, **self._limits}
        sent |= {} if method == "delete" else {"stream": True}
        try:
            return await getattr(self._client, method)(path, cast_to=self._response, options=options, **sent)
        except Exception as error:  # The transport lets some of aiohttp's own errors through.
            failure = self._failure(error, about or {})
        if failure.status == 401:
            self._headers |= self._endpoint.for_a_local_server()
            if self._headers.get("Authorization") != options["headers"].get("Authorization"):
                return await self.request(method, path, about, **sent)
        raise failure

    async def json(self, method: str, path: str, about: Body | None = None, /, **sent: Any) -> Any:
        response = await self.request(method, path, about, **sent)
        try:
            return parsed(await read_text(response))
        except Exception as error:
            raise self._failure(error, about or {}) from None

    async def lines(self, path: str) -> AsyncIterator[Any]:
        """Those of a JSON Lines file, which may be too large to hold. Only a line feed ends one."""
        response, rest = await self.request("get", path), ""
        try:
            async with aclosing(response.aiter_text()) as stream:
                async for text in stream:
                    *whole, rest = (rest + text).split("\n")
                    for line in filter(str.strip, whole):
                        yield parsed(line)
        except Exception as error:
            raise self._failure(error, {}) from None
        if rest.strip():
            yield parsed(rest)

    def _failure(self, error: BaseException, body: Body) -> CallFailed:
        for cause in causes(error):
            if isinstance(cause, Unsuccessful):
                response, answer = cause.args
                return self.refusal(response.status_code, response.headers, answer, body)
            if type(cause).__module__.startswith(_CLOUD_LIBRARIES) or (
                self._endpoint.vendor.cloud and type(cause) is RuntimeError
            ):
                return FatalFailure(
                    f"The cloud's credentials could not be had ({type(cause).__name__}). "
                    f"Sign in with its own command line, or set {self._endpoint.key_variable}."
                )
        return network_failure(error, self._endpoint.host)

    async def close(self) -> None:
        await self._client.close()
        for logger in self._loggers:
            logger.removeFilter(self._redactor)


def causes(error: BaseException | None) -> list[BaseException]:
    return [error, *causes(error.__cause__)] if error else []


def network_failure(error: BaseException, host: str) -> CallFailed:
    import aiohttp

    unconnected = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
    for cause in causes(error):
        if isinstance(cause, CallFailed):
            return cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return FatalFailure(
                f"The certificate of {host} is not trusted. Set SSL_CERT_FILE to your CA bundle."
            )
        if isinstance(cause, aiohttp.ClientHttpProxyError) and cause.status < 500:
            return FatalFailure(
                f"The proxy refused to connect (HTTP {cause.status}). Check the proxy variables."
            )
    connected = not any(isinstance(cause, unconnected) for cause in causes(error))
    return TransientFailure(f"The connection to {host} failed or was dropped.", billable=connected)
