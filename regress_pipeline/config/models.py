"""The `models` section: who answers the cases."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat

from regress_pipeline.config.routes import Prompts
from regress_pipeline.config.section import Count, Section, Texts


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
    params: dict[str, Any] = Field(default_factory=dict)


class ModelConfig(Section):
    provider: str
    """`replay/providers/catalog.py` knows the names, and which of the keys below each one takes."""
    model: str | None = None
    routes: dict[str, RouteOverride] = Field(default_factory=dict)

    params: dict[str, Any] = Field(default_factory=dict)
    price: Price | None = None
    concurrency: Count = 8
    max_retries: NonNegativeInt | None = None
    timeout: PositiveFloat = 300
    """Seconds for one attempt."""
    deadline: PositiveFloat = 900
    """Seconds for one call, with its retries."""

    api: Literal["chat", "responses"] = "chat"
    base_url: Url | None = None
    api_key_env: VariableName | None = None
    headers: dict[str, str] = Field(default_factory=dict)
    """`${NAME}` in a value stands for that environment variable."""
    max_rounds: Count = 10

    function: FunctionName | None = None
    watch: Texts = Field(default_factory=list)

    path: str | None = None
    column: int | str | None = None
    """In promptfoo's results: a column's number, or the label of its provider or prompt."""
