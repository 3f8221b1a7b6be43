"""OpenAI's and Anthropic's batch APIs, which answer within a day at half the price."""

import re
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import quote

from pydantic import BaseModel

from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import Api, Body, CallFailed
from regress_pipeline.replay.providers.base import HttpApi

FORMAT = 1

_CLOCKS_DIFFER_BY = timedelta(minutes=5)
_STATUSES = {
    "invalid_request_error": 400,
    "authentication_error": 401,
    "billing_error": 402,
    "not_found_error": 404,
}

_Result = tuple[str, int, Any]
"""A call's key, the status that it would have had by itself or 0 if it expired, and its reply or error."""


class Batch(BaseModel, defer_build=True):
    """A file of `data/store/batches/`, from just before a batch is submitted until it has been collected."""

    format: int = FORMAT
    model: str
    keys: list[str]
    time: datetime
    estimate: float = 0
    file: str | None = None
    id: str | None = None


class QueueFull(CallFailed):
    """A whole batch was refused, as it would take the model's queue over the account's limit."""

    def __init__(self, tokens: int | None) -> None:
        limit = f" of {tokens:,} tokens" if tokens else ""
        super().__init__(f"The vendor's batch queue{limit} has no room for this call. Run without --batch.")
        self.tokens = tokens


class BatchApi(ABC):
    path: str
    status_key: str
    endings: tuple[str, ...]

    def __init__(self, api: HttpApi) -> None:
        """`api` is that of the calls that a batch holds."""
        self._endpoint, self._wire, self._connected = f"/v1{api.path}", api.wire, api.connected
        self.outcome = api.outcome

    @staticmethod
    def of(api: Api) -> "BatchApi":
        assert isinstance(api, HttpApi)
        return OpenAiBatches(api) if api.endpoint.vendor.sdk == "openai" else AnthropicBatches(api)

    async def upload(self, batch: Batch, bodies: Mapping[str, Body]) -> None:
        """For a vendor that takes the calls as a file. It costs nothing."""
        return

    @abstractmethod
    async def submit(self, batch: Batch, bodies: Mapping[str, Body]) -> str: ...

    @abstractmethod
    async def find(self, batch: Batch, known: Collection[str]) -> str | None:
        """The id of a batch whose submission went unanswered, if the vendor took it."""

    @abstractmethod
    def results(self, batch: Batch, state: Any) -> AsyncIterator[_Result]: ...

    @abstractmethod
    async def delete(self, batch: Batch, state: Any) -> None:
        """Remove what the vendor holds of it."""

    async def final_state(self, batch: Batch) -> Any:
        """What the vendor says of it, or None until it has ended."""
        state = await self._ask("get", self._own(batch))
        return state if state[self.status_key] in self.endings else None

    async def _ask(self, method: str, path: str, **sent: Any) -> Any:
        return await self._connected().json(method, path, **sent)

    async def _listed(self) -> list[Any]:
        return list((await self._ask("get", f"{self.path}?limit=100"))["data"])

    def _own(self, batch: Batch) -> str:
        return f"{self.path}/{quote(batch.id or '', safe='')}"


class OpenAiBatches(BatchApi):
    path = "/batches"
    status_key, endings = "status", ("completed", "expired", "cancelled", "failed")

    async def upload(self, batch: Batch, bodies: Mapping[str, Body]) -> None:
        lines = (
            {"custom_id": key, "method": "POST", "url": self._endpoint, "body": self._wire(body)}
            for key, body in bodies.items()
        )
        file = ("calls.jsonl", "".join(jsontext.dumps(line) + "\n" for line in lines).encode())
        uploaded = await self._ask("post", "/files", body={"purpose": "batch"}, files=[("file", file)])
        batch.file = uploaded["id"]

    async def submit(self, batch: Batch, bodies: Mapping[str, Body]) -> str:
        asked = {"input_file_id": batch.file, "endpoint": self._endpoint, "completion_window": "24h"}
        return str((await self._ask("post", self.path, body=asked))["id"])

    async def find(self, batch: Batch, known: Collection[str]) -> str | None:
        listed = await self._listed()
        return next((found["id"] for found in listed if found["input_file_id"] == batch.file), None)

    async def results(self, batch: Batch, state: Any) -> AsyncIterator[_Result]:
        for fault in ((state.get("errors") or {}).get("data") or [])[:1]:  # Of the batch as a whole.
            if fault.get("code") == "token_limit_exceeded":
                limit = re.search(r"Limit: (\d[\d,]*)", str(fault.get("message")))
                raise QueueFull(int(limit[1].replace(",", "")) if limit else None)
            for key in batch.keys:
                yield key, 400, {"error": fault}
        for file in filter(None, map(state.get, ("output_file_id", "error_file_id"))):
            async for line in self._connected().lines(f"/files/{quote(file, safe='')}/content"):
                response = line.get("response") or {}
                yield line["custom_id"], response.get("status_code", 0), response.get("body")

    async def delete(self, batch: Batch, state: Any) -> None:
        for file in filter(None, [batch.file, *map(state.get, ("output_file_id", "error_file_id"))]):
            with suppress(CallFailed):  # An earlier run may have got this far.
                await self._connected().request("delete", f"/files/{quote(file, safe='')}")


class AnthropicBatches(BatchApi):
    path = "/v1/messages/batches"
    status_key, endings = "processing_status", ("ended",)

    async def submit(self, batch: Batch, bodies: Mapping[str, Body]) -> str:
        requests = [{"custom_id": key, "params": self._wire(body)} for key, body in bodies.items()]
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

    async def results(self, batch: Batch, state: Any) -> AsyncIterator[_Result]:
        async for line in self._connected().lines(f"{self._own(batch)}/results"):
            match line["result"]:
                case {"type": "succeeded", "message": message}:
                    yield line["custom_id"], 200, message
                case {"type": "errored", "error": error}:
                    yield line["custom_id"], _STATUSES.get(error.get("error", error).get("type"), 500), error
                case _:
                    yield line["custom_id"], 0, None

    async def delete(self, batch: Batch, state: Any) -> None:
        if batch.id:
            await self._connected().request("delete", self._own(batch))
