"""One vendor's SDK, set up to send our bytes and to do nothing else."""

import importlib
import logging
import os
import ssl
from contextlib import aclosing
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


async def _json(response: Any) -> Any:
    """The body, or None if it is not JSON. It is streamed, to be refused as soon as it is too long."""
    texts, size = [], 0
    async with aclosing(response.aiter_text()) as stream:
        async for text in stream:
            if (size := size + len(text.encode())) > MAX_REPLY_BYTES:
                raise CallFailed(TOO_LONG)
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
    """It uses the SDK's `post`, as `create` would refuse or rewrite parameters that it doesn't know."""

    def __init__(self, endpoint: Endpoint) -> None:
        access = endpoint.access()
        import httpx2

        self._endpoint, self._redactor, self._response = endpoint, access.redactor, httpx2.Response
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
        self._headers = {**omitted, "Content-Type": "application/json", **access.headers}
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
            raise TransientFailure("The server's answer is not the API's JSON. Check `base_url`.")
        if reply.get("error"):
            raise TransientFailure("The server sent an error in place of a reply.")
        hidden: dict[str, Any] = self._redactor.reply(reply)
        return hidden

    def _failure(self, error: BaseException | None, body: Body) -> CallFailed:
        host = self._endpoint.host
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
            error = error.__cause__
        return TransientFailure(f"The connection to {host} failed or was dropped.")

    async def look_up(self, path: str) -> Any:
        options = {"headers": self._headers}
        response = await self._client.get(path, cast_to=self._response, options=options, stream=True)
        return await _json(response)

    async def close(self) -> None:
        await self._client.close()
        for logger in self._loggers:
            logger.removeFilter(self._redactor)
