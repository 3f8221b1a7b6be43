"""The `gate` sections: how much worse a candidate may be."""

from typing import Annotated, Any, Literal

from pydantic import PlainValidator

from regress_pipeline.config.section import Section, Share


def _samples(value: Any) -> Any:
    if value == "auto" or (type(value) is int and value >= 1):
        return value
    raise ValueError("should be `auto` or a whole number from 1 up.")


class RouteGate(Section):
    max_drop: Share | None = None


class GateConfig(Section):
    max_drop: Share = 0.02
    min_ratio: Share = 0.95
    samples: Annotated[Literal["auto"] | int, PlainValidator(_samples)] = "auto"
    report_only: bool = False
