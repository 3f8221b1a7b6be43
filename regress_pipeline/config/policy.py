"""The `gate` sections: how much worse a candidate may be. The narrowest one that sets a key wins."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PlainValidator, model_validator

from regress_pipeline.config.section import Count, Section, Share, Texts


def _samples(value: Any) -> Any:
    if value == "auto" or (type(value) is int and value >= 1):
        return value
    raise ValueError("should be `auto` or a whole number from 1 up.")


class MetricBudget(Section):
    """Each of the three budgets takes one or both of these."""

    max: NonNegativeFloat | None = None
    """The most that is allowed."""
    max_increase: NonNegativeFloat | None = None
    """As a share of the baseline's: 0.2 allows a fifth more."""

    @model_validator(mode="after")
    def _has_a_limit(self) -> Self:
        if self.max is None and self.max_increase is None:
            raise ValueError("needs `max`, `max_increase` or both.")
        return self


class MetricBudgets(Section):
    latency_ms: MetricBudget | None = None
    latency_p95_ms: MetricBudget | None = None
    cost_usd: MetricBudget | None = None


class Thresholds(Section):
    max_drop: Share | None = None
    """How far a check's pass rate may fall. Losing 6 cases of 300 is exactly 0.02, which passes."""
    min_pass_rate: Share | None = None
    """The lowest pass rate allowed, whatever the baseline's. A miss is not confirmed on further samples."""


class CheckGate(Thresholds):
    critical: Texts = Field(default_factory=list)
    """Case ids and tags. One confirmed regression among them fails the candidate."""


class Slice(Thresholds):
    min_ratio: Share | None = None
    """Its own limit on the share of cases that pass every check."""
    budgets: MetricBudgets = MetricBudgets()
    """Its own limits on latency and cost."""


class RouteGate(CheckGate):
    budgets: MetricBudgets = MetricBudgets()
    """Limits on each route's latency and cost for a case."""
    slices: dict[str, Slice] = Field(default_factory=dict)
    """By tag, further thresholds on just those cases. The route still counts them."""
    min_cases: Count | None = None
    """A route with fewer cases is `inconclusive`."""
    prove: bool | None = None
    """Makes a run `inconclusive` unless each 95% interval rules out a drop beyond `max_drop`."""


class PromoteConfig(Section):
    samples: Annotated[int, Field(ge=3)] = 6
    """Of each case, in the baseline of record. The first screens, and the others confirm."""


class GateConfig(RouteGate):
    max_drop: Share = 0.02
    min_ratio: Share = 0.95
    """The share of cases that pass every check must be at least this multiple of the baseline's."""
    samples: Annotated[Literal["auto"] | int, PlainValidator(_samples)] = "auto"
    """`auto` confirms a drop on fresh samples. A number takes that many and applies the thresholds."""
    report_only: bool = False
    """Makes `fail` and `inconclusive` exit 0. It never hides an `error`."""
