"""The `gate` sections: how much worse a candidate may be. The narrowest one that sets a key wins."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeFloat, PlainValidator, model_validator

from regress_pipeline.config.section import Count, Section, Share, Texts


def _samples(value: Any) -> Any:
    if value == "auto" or (type(value) is int and value >= 1):
        return value
    raise ValueError("should be `auto` or a whole number from 1 up.")


class MetricBudget(Section):
    max: NonNegativeFloat | None = None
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
    min_pass_rate: Share | None = None


class CheckGate(Thresholds):
    critical: Texts = Field(default_factory=list)
    """Case ids and tags."""


class Slice(Thresholds):
    min_ratio: Share | None = None
    budgets: MetricBudgets = MetricBudgets()


class RouteGate(CheckGate):
    budgets: MetricBudgets = MetricBudgets()
    slices: dict[str, Slice] = Field(default_factory=dict)
    min_cases: Count | None = None
    prove: bool | None = None


class PromoteConfig(Section):
    samples: Annotated[int, Field(ge=3)] = 6
    """Of each case, in the baseline of record. The first screens, and the others confirm."""


class GateConfig(RouteGate):
    max_drop: Share = 0.02
    min_ratio: Share = 0.95
    samples: Annotated[Literal["auto"] | int, PlainValidator(_samples)] = "auto"
    report_only: bool = False
