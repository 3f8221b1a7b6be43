"""What every HTTP API does alike: sending a body through a vendor's SDK, and reading the answer."""

import asyncio
import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import quote

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext
from regress_pipeline.model.dialects import merged, translated
from regress_pipeline.replay.api import (
    CUT_SHORT,
    Api,
    ApiResponse,
    Body,
    CallFailed,
    FatalFailure,
    Request,
    TransientFailure,
    Unfinished,
    token_limit,
)
from regress_pipeline.replay.providers.endpoint import Endpoint, Vendor
from regress_pipeline.replay.providers.history import label

if TYPE_CHECKING:
    from regress_pipeline.replay.providers.connection import Connection

_LOOK_UP_SECONDS = 5
_CHARACTERS_A_TOKEN = 3
"""Fewer than is usual, as a mark on too short a prefix costs nothing."""
_EXTRAS = {"include": r"\binclude\b|encrypted", "cache": "cache"}
"""What we add to a call of our own accord, and how a server that does not know it says so."""
_USUAL_TIERS = (None, "", "default", "auto", "standard", "on_demand")


class HttpApi(Api):
    """A call's body is its key in the reply store.

    What is added to it later, in `wire`, buys nothing again.
    """

    name: ClassVar[str]
    path: ClassVar[str]
    system_key: ClassVar[str] = "system"
    models_path: ClassVar[str] = "/models"
    fewest_cached_tokens: ClassVar[int] = 1024
    takes_token_limit = has_batches = True

    def __init__(self, entry: ModelConfig, vendor: Vendor) -> None:
        self.endpoint = Endpoint(entry, vendor)
        self._connection: Connection | None = None
        self._takes_stated_cost = entry.price is None
        self.has_batches = self.has_batches and not vendor.cloud
        self._sharing: dict[int, set[str]] = defaultdict(set)
        """By prefix, up to two of the calls that start with it."""
        self._refused: set[tuple[str, str]] = set()
        """Models, each with an extra that it does not take."""
        self._takes_marks: set[str] = set()

    @abstractmethod
    def _translate(self, request: Request) -> Body:
        """The body, before the user's parameters."""

    @abstractmethod
    def _read(self, reply: dict[str, Any]) -> ApiResponse:
        """A reply of the wrong shape may raise whatever reading it raises."""

    @property
    def identity(self) -> list[Any]:
        return [self.name, *self.endpoint.identity]

    def body(self, request: Request) -> Body:
        try:
            params = jsontext.loads(jsontext.dumps(request.params)) if request.params else {}
        except (TypeError, ValueError):
            raise FatalFailure("`params` has a value that is not JSON, such as a date. Quote it.") from None
        chosen = {"tool_choice": request.tool_choice} if request.tool_choice and request.tools else {}
        return merged(self._translate(request) | chosen, params)

    def _system(self, body: Body) -> Any:
        return body.get(self.system_key)

    def _marked(self, body: Body, end: str) -> Body:
        """With a mark for the vendor's cache at the `end` of its shared prefix."""
        return body

    def _fitted(self, body: Body) -> Body:
        """With whatever else the vendor needs of it."""
        return body

    def _prefixes(self, body: Body) -> dict[str, int]:
        """The starts that are long enough for the vendor's cache, by where they end, the longest first."""
        tools, system = (
            jsontext.as_text(part) if part else "" for part in (body.get("tools"), self._system(body))
        )
        shortest, found = self.fewest_cached_tokens * _CHARACTERS_A_TOKEN, {}
        if system and len(tools) + len(system) >= shortest:
            found["system"] = hash((body["model"], tools, system))
        if len(tools) >= shortest:
            found["tools"] = hash((body["model"], tools))
        return found

    def expect(self, key: str, body: Body) -> None:
        for prefix in self._prefixes(body).values():
            if len(self._sharing[prefix]) < 2:
                self._sharing[prefix].add(key)

    def _unmarked(self, body: Body) -> Body:
        return self._fitted(translated(body, self.name))

    def wire(self, body: Body) -> Body:
        """Only a prefix that calls share is marked, as to write one to the cache costs more."""
        sent = self._unmarked(body)
        if (body["model"], "cache") not in self._refused and not any("cache" in name for name in body):
            for end, prefix in self._prefixes(body).items():
                if len(self._sharing.get(prefix, ())) > 1:
                    return self._marked(sent, end)
        return sent

    def _gives_up_an_extra(self, failure: CallFailed, body: Body, sent: Body) -> bool:
        """Whether the call can be made again without something of ours that the server may not know."""
        blamed = [extra for extra, sign in _EXTRAS.items() if re.search(sign, str(failure), re.IGNORECASE)]
        if not blamed and body["model"] not in self._takes_marks:
            blamed = ["cache"]  # Servers refuse our marks in any words, so only a call without them can tell.
        before = set(self._refused)
        self._refused |= {(body["model"], extra) for extra in blamed if failure.status in (400, 422)}
        if self.wire(body) == sent:
            self._refused = before
            return False
        return True

    def prepare(self) -> None:
        self.connected()

    def connected(self) -> "Connection":
        from regress_pipeline.replay.providers.connection import Connection

        self._connection = self._connection or Connection(self.endpoint)
        return self._connection

    async def send(self, body: Body) -> ApiResponse:
        sent = self.wire(body)
        try:
            answer = self._answer(await self.connected().post(self.path, sent))
        except Unfinished as failure:
            return _unfinished(failure, sent)
        except CallFailed as failure:
            before = set(self._refused)
            if not self._gives_up_an_extra(failure, body, sent):
                raise
            given_up = self._refused - before
        else:
            if body["model"] not in self._takes_marks and sent != self._unmarked(body):
                self._takes_marks.add(body["model"])
            return answer
        try:
            return await self.send(body)
        except CallFailed:
            self._refused -= given_up  # It may not have been the cause.
            raise

    def outcome(self, status: int, answer: Any, body: Body) -> ApiResponse | CallFailed:
        """Of one call in a batch. The `body` is empty for a call that only another run wanted."""
        if not status:
            return TransientFailure("The batch ended before this call was answered.")
        sent = body and self.wire(body)
        try:
            if status != 200:
                raise self.connected().refusal(status, {}, answer, sent)
            return self._answer(self.connected().reply(answer, sent))
        except Unfinished as failure:
            return _unfinished(failure, sent)
        except CallFailed as failure:
            is_about_an_extra = failure.status == 400 and re.search("|".join(_EXTRAS.values()), str(failure))
            if (body and self._gives_up_an_extra(failure, body, sent)) or is_about_an_extra:
                return TransientFailure(str(failure))
            return failure

    def _answer(self, reply: dict[str, Any]) -> ApiResponse:
        usage = reply.get("usage")
        try:
            answer = self._read(reply)
        except (LookupError, TypeError, AttributeError, ValueError):
            raise TransientFailure(
                "The server's answer is not in the API's shape. Check `base_url`.", billable=True
            ) from None
        except CallFailed as failure:
            failure.usage = openai_tokens(usage, "prompt_tokens", "completion_tokens") or openai_tokens(
                usage, "input_tokens", "output_tokens"
            )
            raise
        if isinstance(reply.get("model"), str):
            answer.model = reply["model"] or None
        if isinstance(tier := reply.get("service_tier"), str) and tier not in _USUAL_TIERS:
            answer.tier = tier
        stated = usage.get("cost") if isinstance(usage, dict) else None  # OpenRouter's, in dollars.
        if self._takes_stated_cost and isinstance(stated, int | float) and stated > 0:
            answer.cost_usd = stated
        if answer.unfinished == CUT_SHORT and _mostly_reasoning(reply, answer):
            answer.mostly_reasoning = True
        return answer

    async def retirement(self, model: str) -> str | None:
        if self.endpoint.vendor.cloud:
            return None
        try:
            async with asyncio.timeout(_LOOK_UP_SECONDS):
                facts = await self.connected().json("get", f"{self.models_path}/{quote(model, safe='')}")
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


def _mostly_reasoning(reply: dict[str, Any], answer: ApiResponse) -> bool:
    usage, total = reply.get("usage"), answer.usage.get("output_tokens", 0)
    counts = [
        count(usage, f"{side}_tokens_details", f"{word}_tokens") or 0
        for side in ("completion", "output")
        for word in ("reasoning", "thinking")
    ]
    hidden = total - (count(usage, "completion_tokens") or total)
    return 2 * max(*counts, hidden) >= total > 0 or not (answer.text or answer.calls or any(counts))


def _unfinished(failure: Unfinished, sent: Body) -> ApiResponse:
    """The error reports no tokens, but one about the limit says that all of them were used."""
    if str(failure) != CUT_SHORT:
        return ApiResponse(unfinished=str(failure), cost_usd=0)
    usage = tokens(0, token_limit(sent) or None)
    return ApiResponse(
        unfinished=CUT_SHORT, mostly_reasoning=True, usage=usage, cost_usd=None if usage else 0
    )


def declared(tool: Tool, schema_key: str = "parameters") -> dict[str, Any]:
    described = {} if tool.description is None else {"description": tool.description}
    strict = {"strict": True} if tool.strict else {}
    return {"name": tool.name, **described, schema_key: tool.parameters, **strict}


def marked(content: Any, kind: str, mark: dict[str, Any]) -> list[Any]:
    """A text or a list of blocks, with a mark for the vendor's cache on its last block."""
    *earlier, last = [{"type": kind, "text": content}] if isinstance(content, str) else content
    return [*earlier, last | mark]


def marked_for_openai(system: Any, kind: str) -> tuple[list[Any], Body]:
    """And the options. Without them, each case would pay to write a prefix that ends in its own question."""
    explicit = {"mode": "explicit"}
    content = marked(system, kind, {"prompt_cache_breakpoint": explicit})
    return content, {"prompt_cache_options": explicit, "prompt_cache_key": jsontext.digest(content)[:32]}


def ending(reason: Any, known: Mapping[str, str | None]) -> str | None:
    """Gemini adds the particulars to a reason, after a colon."""
    if (reason := reason.partition(":")[0] if isinstance(reason, str) else reason) in known:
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
    """Some servers leave reasoning out of the output's count.

    The total shows it, or else its own count does.
    """
    sent, written, total = (count(usage, key) for key in (input_key, output_key, "total_tokens"))
    if sent is not None and written is not None:
        reasoning = count(usage, f"{output_key}_details", "reasoning_tokens") or 0
        written = max(written + reasoning * (reasoning > written), (total or 0) - sent)
    return tokens(
        sent,
        written,
        cache_read_tokens=count(usage, f"{input_key}_details", "cached_tokens"),
        cache_write_tokens=count(usage, f"{input_key}_details", "cache_write_tokens"),
    )
