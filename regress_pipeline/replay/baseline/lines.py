"""One case's samples in a record. A reply that was given several times stands once."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply

Sample = tuple[NonNegativeInt, float | None, float | None, int | None, int | None]
"""Its place in `replies`, then latency_ms, cost_usd, input_tokens and output_tokens."""


class DistinctReply(BaseModel):
    output: str
    tool_calls: list[ToolCall] = Field(default_factory=list)
    unfinished: str | None = None
    stopped: str | None = None
    unreached_round: int | None = None
    answered_by: str | None = None


class Line(BaseModel):
    id: str
    asked: str
    replies: list[DistinctReply]
    samples: Annotated[list[Sample], Field(min_length=1)]
    source: str | None = None
    bought_in: str | None = None
    """Of the first sample."""
    results: dict[str, list[str]] = Field(default_factory=dict)
    """By a hash of each call that the case expected, hashes of the results that the tool loop could serve."""

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if max(sample[0] for sample in self.samples) >= len(self.replies):
            raise ValueError("has a sample without its reply.")
        return self

    @classmethod
    def of(cls, case_id: str, asked: str, results: dict[str, list[str]], replies: Sequence[Reply]) -> Self:
        distinct: dict[str, DistinctReply] = {}
        samples: list[Sample] = []
        for reply in replies:
            distinct_reply = DistinctReply(
                **{name: getattr(reply, name) for name in DistinctReply.model_fields}
            )
            distinct.setdefault(
                text := distinct_reply.model_dump_json(), distinct_reply
            )  # As text, where true is not 1.
            figures = (
                _short(reply.latency_ms),
                _short(reply.cost_usd),
                reply.input_tokens,
                reply.output_tokens,
            )
            samples.append((list(distinct).index(text), *figures))
        return cls(
            id=case_id,
            asked=asked,
            replies=list(distinct.values()),
            samples=samples,
            source=replies[0].source,
            bought_in=replies[0].bought_in,
            results=results,
        )

    def was_served(self, results: dict[str, list[str]]) -> bool:
        """No call has another result now. Calls may come and go, as `regress accept` rewrites them."""
        pairs = (zip(then, results.get(call, ()), strict=False) for call, then in self.results.items())
        return all(then == now for pair in pairs for then, now in pair)

    def reply(self, sample: int, params: str | None) -> Reply:
        place, latency_ms, cost_usd, input_tokens, output_tokens = self.samples[sample]
        return Reply(
            **dict(self.replies[place]),
            latency_ms=latency_ms,
            cost_usd=cost_usd,
            input_tokens=input_tokens,
            output_tokens=output_tokens,
            bought_in=self.bought_in,
            params=params,
            source=self.source,
        )


def _short(figure: float | None) -> float | None:
    return None if figure is None else float(f"{figure:.12g}")
