"""OpenAI's and Anthropic's batch APIs, which answer within a day at half the price."""

import re
from abc import abstractmethod
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, ClassVar, Protocol
from urllib.parse import quote

from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import (
    ApiResponse,
    Batch,
    BatchApi,
    Body,
    CallFailed,
    QueueFull,
    TransientFailure,
)
from regress_pipeline.replay.providers.connection import Connection

_CLOCKS_DIFFER_BY = timedelta(minutes=5)
_EXPIRED = "The batch ended before this call was answered."
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "not_found_error": 404,
}

_Result = tuple[str, int, Any]
"""A call's key, the status that it would have had by itself, and its reply or error."""


class _Single(Protocol):
    """The API whose calls a batch holds."""

    path: ClassVar[str]

    def connected(self) -> Connection: ...
    def wire(self, body: Body) -> Body: ...
    def outcome(self, status: int, answer: Any, body: Body) -> ApiResponse | CallFailed: ...


class _Batches(BatchApi):
    path: str

    def __init__(self, api: _Single) -> None:
        self._api = api

    @abstractmethod
    def _results(self, batch: Batch) -> AsyncIterator[_Result]: ...

    async def results(
        self, batch: Batch, bodies: Mapping[str, Body]
    ) -> AsyncIterator[tuple[str, ApiResponse | CallFailed]]:
        async for key, status, answer in self._results(batch):
            body = bodies.get(key, {"model": batch.model})
            yield key, self._api.outcome(status, answer, body) if status else TransientFailure(_EXPIRED)

    async def _ask(self, method: str, path: str, **sent: Any) -> Any:
        return await self._api.connected().json(method, path, **sent)

    async def _state(self, batch: Batch) -> Any:
        return await self._ask("get", self._own(batch))

    async def _listed(self) -> list[Any]:
        return list((await self._ask("get", f"{self.path}?limit=100"))["data"])

    def _own(self, batch: Batch) -> str:
        return f"{self.path}/{quote(batch.id or '', safe='')}"


class OpenAiBatches(_Batches):
    path = "/batches"
    _ENDED = ("completed", "expired", "cancelled", "failed")

    async def upload(self, batch: Batch, bodies: Mapping[str, Body]) -> None:
        lines = (
            {"custom_id": key, "method": "POST", "url": f"/v1{self._api.path}", "body": self._api.wire(body)}
            for key, body in bodies.items()
        )
        file = ("calls.jsonl", "".join(jsontext.dumps(line) + "\n" for line in lines).encode())
        uploaded = await self._ask("post", "/files", body={"purpose": "batch"}, files=[("file", file)])
        batch.file = uploaded["id"]

    async def submit(self, batch: Batch, bodies: Mapping[str, Body]) -> str:
        asked = {"input_file_id": batch.file, "endpoint": f"/v1{self._api.path}", "completion_window": "24h"}
        return str((await self._ask("post", self.path, body=asked))["id"])

    async def find(self, batch: Batch, known: Collection[str]) -> str | None:
        return next(
            (found["id"] for found in await self._listed() if found["input_file_id"] == batch.file), None
        )

    async def has_ended(self, batch: Batch) -> bool:
        return (await self._state(batch))["status"] in self._ENDED

    async def _results(self, batch: Batch) -> AsyncIterator[_Result]:
        state = await self._state(batch)
        for fault in ((state.get("errors") or {}).get("data") or [])[:1]:  # Of the batch as a whole.
            if fault.get("code") == "token_limit_exceeded":
                limit = re.search(r"Limit: (\d[\d,]*)", str(fault.get("message")))
                raise QueueFull(int(limit[1].replace(",", "")) if limit else None)
            for key in batch.keys:
                yield key, 400, {"error": fault}
        for file in filter(None, map(state.get, ("output_file_id", "error_file_id"))):
            async for line in self._api.connected().lines(f"/files/{quote(file, safe='')}/content"):
                response = line.get("response") or {}
                yield line["custom_id"], response.get("status_code", 0), response.get("body")

    async def delete(self, batch: Batch) -> None:
        state = await self._state(batch) if batch.id else {}
        for file in filter(None, [batch.file, *map(state.get, ("output_file_id", "error_file_id"))]):
            with suppress(CallFailed):  # An earlier run may have got this far.
                await self._api.connected().request("delete", f"/files/{quote(file, safe='')}")


class AnthropicBatches(_Batches):
    path = "/v1/messages/batches"

    async def submit(self, batch: Batch, bodies: Mapping[str, Body]) -> str:
        requests = [{"custom_id": key, "params": self._api.wire(body)} for key, body in bodies.items()]
        made = await self._ask("post", self.path, content=jsontext.dumps({"requests": requests}).encode())
        return str(made["id"])

    async def find(self, batch: Batch, known: Collection[str]) -> str | None:
        """A batch carries no name of ours.

        One of the same time and size is read, and only our keys are taken.
        """
        for found in await self._listed():
            made = datetime.fromisoformat(found["created_at"]).astimezone(UTC)
            size = sum(found["request_counts"].values())
            is_alike = abs(made - batch.time) < _CLOCKS_DIFFER_BY and size == len(batch.keys)
            if is_alike and found["id"] not in known:
                return str(found["id"])
        return None

    async def has_ended(self, batch: Batch) -> bool:
        return bool((await self._state(batch))["processing_status"] == "ended")

    async def _results(self, batch: Batch) -> AsyncIterator[_Result]:
        async for line in self._api.connected().lines(f"{self._own(batch)}/results"):
            match line["result"]:
                case {"type": "succeeded", "message": message}:
                    yield line["custom_id"], 200, message
                case {"type": "errored", "error": error}:
                    yield line["custom_id"], _STATUSES.get(error.get("error", error).get("type"), 500), error
                case _:
                    yield line["custom_id"], 0, None

    async def delete(self, batch: Batch) -> None:
        if batch.id:
            await self._api.connected().request("delete", self._own(batch))
