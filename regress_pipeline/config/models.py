"""The `models` and `judges` sections: the models under test, and those that grade or embed their replies."""

import os
import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from regress_pipeline.config.routes import Prompts, Tool
from regress_pipeline.config.section import Count, Section, Texts

DEFAULT, EMBEDDING, LOGGED = "default", "embedding", "logged"
LOCAL_MODEL = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"

VARIABLE = re.compile(r"\$\{(\w+)\}")
"""One of the environment's."""
_EMBEDDING_NAME = re.compile(r"embed|minilm|mpnet|\b(bge|gte|e5|voyage)\b", re.IGNORECASE)


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return host in ("localhost", "::1") or re.fullmatch(r"127(\.\d+){3}", host) is not None


def _matching(pattern: str, otherwise: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(otherwise)
        return text

    return AfterValidator(check)


FunctionName = Annotated[str, _matching(r"\w+(\.\w+)*:\w+(\.\w+)*", "should be `module:function`.")]
Url = Annotated[
    str, _matching(r"https?://[^/\s]+\S*", "should be a URL that starts with http:// or https://.")
]
VariableName = Annotated[
    str, _matching(r"[A-Za-z_]\w*", "should name an environment variable, not hold a key.")
]


class Price(Section):
    """US dollars for a million tokens. Cached input costs as much as other input unless it is given."""

    input: NonNegativeFloat
    output: NonNegativeFloat
    cache_read: NonNegativeFloat | None = None
    cache_write: NonNegativeFloat | None = None


class RouteOverride(Prompts):
    model: str | None = None
    """Another key under `models`, or else a model id at the same endpoint."""
    api: Literal["chat", "responses"] | None = None
    """The API for this route."""
    params: dict[str, Any] = Field(default_factory=dict)
    """Merged with the model's, key by key."""
    tools: list[Tool] | None = None
    """Replaces the route's whole list."""
    response_schema: dict[str, Any] | None = None
    """Replaces the route's."""
    tuned_on: str | None = None
    """A file in which `regress fix` lists the cases that it tuned the prompt on."""


class ModelConfig(Section):
    provider: str
    """One of the [providers](models.md), which decides the other keys that the entry may have."""
    model: str | None = None
    """The vendor's id. Default: the entry's name."""
    routes: dict[str, RouteOverride] = Field(default_factory=dict)
    """Its own settings for single routes."""

    params: dict[str, Any] = Field(default_factory=dict)
    """Request parameters, sent as written. A null leaves one out. Chat Completions' names are translated."""
    price: Price | None = None
    """What its tokens cost. Default: from the genai-prices package."""
    max_call_usd: NonNegativeFloat | None = None
    """The most that one call can cost, where its tokens do not tell."""
    concurrency: Count = 8
    """The most calls in flight."""
    max_retries: NonNegativeInt | None = None
    """For a failed call. Default: 7, but an app is not sent again what it may have carried out."""
    timeout: PositiveFloat = 300
    """Seconds for one attempt."""
    deadline: PositiveFloat = 900
    """Seconds for one call, with its retries."""

    api: Literal["chat", "responses"] = "chat"
    """For `openai`: `chat` (Chat Completions) or `responses`."""
    base_url: Url | None = None
    """Any compatible server. Default: `$OPENAI_BASE_URL` or `$ANTHROPIC_BASE_URL`, else the vendor's."""
    api_key_env: VariableName | None = None
    """The variable that holds the key. A `base_url` on another machine gets a key only if this names it."""
    headers: dict[str, str] = Field(default_factory=dict)
    """Extra HTTP headers. `${NAME}` in a value stands for that environment variable."""
    max_rounds: Count = 10
    """The most model calls in one tool loop."""
    answers_as: Texts = Field(default_factory=list)
    """Names of the baseline's model under which you expect this one's replies."""

    adapt: bool = False
    """Where the vendor refuses a parameter or names its other API, do as it says, and note that."""
    region: Annotated[str, _matching(r"[a-z0-9-]+", "should be a region, such as us-east-1.")] | None = None
    """For `bedrock` and `vertex`."""
    project: str | None = None
    """For `vertex`."""
    function: FunctionName | None = None
    """For `python`: your `module:function`."""
    watch: Texts = Field(default_factory=list)
    """Files, folders or globs. An app's replies are reused while they stay the same."""

    reuse: bool | None = None
    """Whether a later run may use an app's replies. By default, only with a `version` or a `watch`."""

    url: str | None = None
    """For `http`: the service's address."""
    body: Any = None
    """The JSON to POST to it. Without one, the request is a GET."""
    output: str | None = None
    """The path to the reply in its answer, such as `choices[0].text`. Default: the whole answer."""
    tool_calls: str | None = None
    """The path to the calls that it made, each with a name and arguments."""
    usage: str | None = None
    """The path to its `input_tokens` and `output_tokens`, or OpenAI's names for them."""
    context: str | None = None
    """The path to what it retrieved, which judges see in place of the logged context."""
    version: Annotated[str, BeforeValidator(str)] | None = None
    """What is deployed. Replies are reused for as long as it stays the same."""

    path: str | None = None
    """For `recorded`: the file of replies."""
    column: int | str | None = None
    """In promptfoo's results: a column's number, or the label of its provider or prompt."""

    @property
    def is_live(self) -> bool:
        """Whether it can be asked. The others have their replies already."""
        return self.provider not in ("recorded", LOGGED)

    @property
    def is_an_app(self) -> bool:
        """A function or a service, which runs its own tools and chooses its own model."""
        return self.function is not None or self.url is not None

    @property
    def deployed_version(self) -> str | None:
        """Its `version` with variables filled in. None if it has none, or one of them is not set."""
        if not self.version or not all(map(os.environ.get, VARIABLE.findall(self.version))):
            return None
        return VARIABLE.sub(lambda variable: os.environ[variable[1]], self.version)

    @property
    def changes_unseen(self) -> bool:
        """Whether each run must ask it anew, as nothing says that it is what answered last time."""
        if self.reuse is False or (self.version and not self.deployed_version):
            return True
        return self.is_an_app and not (self.reuse or self.version or self.watch)


class JudgeConfig(ModelConfig):
    """A judge has no `routes`, `max_rounds` or `adapt`. It always adapts."""

    api: Literal["chat", "responses", "embeddings"] = "chat"  # type: ignore[assignment]
    """Also `embeddings`, where the model's name does not show that."""

    @property
    def embeds(self) -> bool:
        """Whether it is known to give embeddings, and so no verdicts."""
        if self.provider == "local" or "api" in self.model_fields_set:
            return self.provider == "local" or self.api == "embeddings"
        return self.provider == "openai" and _EMBEDDING_NAME.search(self.model or "") is not None

    def resolved(self, name: str) -> "JudgeConfig":
        """The judge with its defaults filled in."""
        if self.provider != "local":
            return self.model_copy(update={"model": self.model or name})
        free = {"price": Price(input=0, output=0), "concurrency": 1, "max_retries": 0}
        return self.model_copy(update={"model": self.model or LOCAL_MODEL, **free})


def find_judge(
    judges: Mapping[str, JudgeConfig], name: str | None, *, embeddings: bool
) -> tuple[str, JudgeConfig] | None:
    """The judge that a check names, or else the one that it gets."""
    if name is None and embeddings:
        if EMBEDDING in judges:
            name = EMBEDDING
        elif not (DEFAULT in judges and judges[DEFAULT].embeds):
            return "local", JudgeConfig(provider="local").resolved("local")
    name = name or DEFAULT
    return (name, judges[name].resolved(name)) if name in judges else None
