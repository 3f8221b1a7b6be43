"""What the runner needs from a live model's API, in terms that belong to no vendor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct
from pydantic import BaseModel, Field

from regress_pipeline.config.routes import Tool
from regress_pipeline.datasets.files.promptfoo_results import Amount, Tokens
from regress_pipeline.model.conversation import Attachment, RawMessage, Record, ToolCall
from regress_pipeline.model.dialects import TOKEN_LIMITS

Body = dict[str, Any]

CUT_SHORT = "cut short at the token limit"
FILTERED = "stopped by the vendor's content filter"
REFUSED = "refused by the model"
MAX_REPLY_BYTES = 16_000_000
TOO_LONG = f"The reply is longer than {MAX_REPLY_BYTES:,} bytes. Limit its length."


class Request(Struct, frozen=True):
    model: str
    message: str
    """The user's message: the case's input, in the route's prompt if there is one."""
    attachments: Sequence[Attachment] = ()
    """Those that come with the message."""
    route: str = ""
    system: str | None = None
    history: Sequence[RawMessage] = ()
    """As it was logged, in any vendor's shape."""
    tools: Sequence[Tool] = ()
    response_schema: dict[str, Any] | None = None
    params: dict[str, Any] = {}
    """Sent as written. A null leaves the key out, which is how to drop one of ours, such as `store`."""
    tool_choice: Any = None
    """The case's own. One in `params` takes its place."""
    variables: Mapping[str, Any] = {}

    def for_an_app(self) -> dict[str, Any]:
        """As JSON, under the names that a function or a service knows its parts by."""
        attached = {"attachments": [each.as_chat() for each in self.attachments]} if self.attachments else {}
        return {
            "input": self.message,
            "history": [message.as_json() for message in self.history],
            "system": self.system,
            "tools": [tool.model_dump(exclude_none=True) for tool in self.tools],
            "response_schema": self.response_schema,
            "params": self.params,
            "route": self.route,
            "model": self.model,
        } | attached


class ApiResponse(BaseModel, defer_build=True):
    """The answer to one call, as the reply store keeps it."""

    text: str = ""
    calls: list[ToolCall] = Field(default_factory=list)
    unfinished: str | None = None
    """Why the reply is not whole: cut short, filtered, refused, or ended for a reason that we don't know."""
    model: str | None = None
    """The model that really answered."""
    usage: dict[str, int] = Field(default_factory=dict)
    """Under genai-prices' names, where `input_tokens` includes the cached ones. Empty if not reported."""
    tier: str | None = None
    """The vendor's tier of service, if it is not the usual one."""
    mostly_reasoning: bool = False
    """It was cut short at its token limit, most of which went on reasoning."""
    carry: Any = None
    """What the API wants sent back in the next round, such as call ids and signed reasoning."""
    context: str | None = None
    cost_usd: float | None = None
    """At the list price, so that models compare alike however their replies were bought."""
    paid_usd: float | None = None
    """Given where that was less, as in a batch."""
    latency_ms: float | None = None
    bought_in: str | None = None
    """The run: the time at which it began, or on workers its id."""


class Answer(Record):
    """What a user's file or function may say of a reply, beside its text."""

    tool_calls: list[ToolCall] = Field(default_factory=list)
    latency_ms: Amount | None = None
    cost_usd: Amount | None = None
    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None


class Adaptation(BaseModel, defer_build=True):
    """A change to a request that its vendor asked for."""

    what: str
    params: dict[str, Any] = Field(default_factory=dict)
    api: str | None = None


class CallFailed(Exception):
    """This call got no reply, and trying it again would not help. Other calls may still work."""

    def __init__(self, cause: str, *, billable: bool = False) -> None:
        """An attempt is `billable` if the model may have worked on it."""
        super().__init__(cause)
        self.billable = billable
        self.status: int | None = None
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


class NotServed(FatalFailure):
    """The server has no such model, perhaps because it is retired."""


class Refused(CallFailed):
    """The server refused the request, and blamed neither a parameter nor the case's conversation."""


class Unsupported(FatalFailure):
    """The model does not take this request, but would with a change."""

    def __init__(self, cause: str, adaptation: Adaptation) -> None:
        super().__init__(cause)
        self.adaptation = adaptation


class Unfinished(CallFailed):
    """An error that is the model's own failure on this case. It becomes a reply that is not whole."""


def token_limit(body: Body) -> int | None:
    return next((body[name] for name in TOKEN_LIMITS if isinstance(body.get(name), int)), None)


class Api(ABC):
    """Making one imports no SDK and needs no key: both wait for the first call that must be made."""

    runs_own_tools = False
    """Its calls have been carried out already, so there is no loop to play."""
    takes_token_limit = False
    """A body may be given `max_completion_tokens`."""
    has_batches = False
    in_batches = False
    """Its calls are to go in batches."""

    @property
    @abstractmethod
    def identity(self) -> list[Any]:
        """Everything but the body that decides a reply, such as the endpoint. Only its hash is stored."""

    @abstractmethod
    def body(self, request: Request) -> Body:
        """The first call's JSON. The same request always gives the same body."""

    def takes_system(self) -> bool:
        """Whether a request's system prompt reaches the model."""
        return True

    def continued(self, body: Body, last: ApiResponse, results: Sequence[Any]) -> Body:
        """The next call's JSON, given a result for each of the last round's calls."""
        raise NotImplementedError

    def expect(self, key: str, body: Body) -> None:
        """Be told of a call that is to come, so as to know what calls share."""
        return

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
