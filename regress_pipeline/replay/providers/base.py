"""What the three HTTP APIs do alike."""

import asyncio
import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import quote

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import Api, ApiResponse, Body, FatalFailure, Request, TransientFailure
from regress_pipeline.replay.providers.connection import Connection
from regress_pipeline.replay.providers.endpoint import Endpoint, Vendor
from regress_pipeline.replay.providers.history import label

CUT_SHORT = "cut short at the token limit"
FILTERED = "stopped by the vendor's content filter"
REFUSED = "refused by the model"
_LOOK_UP_SECONDS = 10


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
                "The server's answer is not in the API's shape. Check `base_url`."
            ) from None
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
