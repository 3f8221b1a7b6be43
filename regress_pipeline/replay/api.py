"""What the runner needs from a live model's API, in terms that belong to no vendor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from pydantic import BaseModel, Field

from regress_pipeline.config.routes import Tool
from regress_pipeline.model.conversation import RawMessage, ToolCall

Body = dict[str, Any]

MAX_REPLY_BYTES = 16_000_000
TOO_LONG = f"The reply is longer than {MAX_REPLY_BYTES:,} bytes. Limit the model's output."


@dataclass(frozen=True)
class Request:
    model: str
    message: str
    """The user's message: the case's input, in the route's prompt if there is one."""
    route: str = ""
    system: str | None = None
    history: Sequence[RawMessage] = ()
    """As it was logged, in any vendor's shape."""
    tools: Sequence[Tool] = ()
    response_schema: dict[str, Any] | None = None
    params: dict[str, Any] = field(default_factory=dict)
    """Sent as written. A null leaves the key out, which is how to drop one of ours, such as `store`."""


class ApiResponse(BaseModel):
    """The answer to one call, as the reply store keeps it."""

    text: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    unfinished: str | None = None
    """Why the reply is not whole: cut short, filtered, refused, or ended for a reason that we don't know."""
    model: str | None = None
    """The model that really answered."""
    usage: dict[str, int] = Field(default_factory=dict)
    """Under genai-prices' names, where `input_tokens` includes the cached ones. Empty if not reported."""
    carry: Any = None
    """What the API wants sent back in the next round, such as call ids and signed reasoning."""
    cost_usd: float | None = None
    latency_ms: float | None = None
    bought_in: str | None = None
    """The run: the time at which it began, or on workers its id."""


class CallFailed(Exception):
    """This call got no reply, and trying it again would not help. Other calls may still work."""

    def __init__(self, cause: str, *, billable: bool = False) -> None:
        """An attempt is `billable` if the model may have worked on it."""
        super().__init__(cause)
        self.billable = billable
        self.usage: dict[str, int] = {}
        """The tokens that the server reported along with the failure."""


class TransientFailure(CallFailed):
    def __init__(
        self,
        cause: str,
        *,
        retry_after: float | None = None,
        rate_limited: bool = False,
        billable: bool = False,
    ) -> None:
        super().__init__(cause, billable=billable)
        self.retry_after = retry_after
        self.rate_limited = rate_limited


class FatalFailure(CallFailed):
    """No call to this model can work. The message gives the cause and the fix."""


class Api(ABC):
    """Making one imports no SDK and needs no key: both wait for the first call that must be made."""

    runs_own_tools = False
    """Its calls have been carried out already, so there is no loop to play."""

    @property
    @abstractmethod
    def identity(self) -> list[Any]:
        """Everything but the body that decides a reply, such as the endpoint. Only its hash is stored."""

    @property
    def older_identity(self) -> list[Any] | None:
        """The identity that the first release stored replies under, where that may stand for several."""
        return None

    @abstractmethod
    def body(self, request: Request) -> Body:
        """The first call's JSON. The same request always gives the same body."""

    def continued(self, body: Body, last: ApiResponse, results: Sequence[Any]) -> Body:
        """The next call's JSON, given a result for each of the last round's calls."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Get ready to call, so that imports are not counted as latency. May raise FatalFailure."""
        return

    @abstractmethod
    async def send(self, body: Body) -> ApiResponse:
        """One attempt, with no retry and no time limit of its own. Raises only CallFailed."""

    async def retirement(self, model: str) -> str | None:
        """What the vendor says of the model's retirement, if anything. It never raises."""
        return None

    async def close(self) -> None:
        return
