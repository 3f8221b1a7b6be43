"""What a call cost: by the user's own price, else by the data bundled in genai-prices, else unknown."""

from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from regress_pipeline.config.models import ModelConfig, Price

if TYPE_CHECKING:
    from genai_prices.types import PriceCalculation


def cost_of(entry: ModelConfig, model: str, usage: dict[str, int]) -> float | None:
    if entry.price is not None:
        free = not (entry.price.input or entry.price.output)
        return _at(entry.price, usage) if usage or free else None
    if usage and (listed := _listing(entry.provider, entry.base_url, model)):
        from genai_prices import Usage

        with suppress(ValueError):
            return float(listed.model.calc_price(Usage(**usage), listed.provider).total_price)
    return None


@cache
def _listing(provider: str, base_url: str | None, model: str) -> "PriceCalculation | None":
    from genai_prices import Usage, calc_price

    with suppress(LookupError, ValueError):
        if base_url:
            with suppress(LookupError):
                return calc_price(Usage(), model, provider_api_url=base_url)
        return calc_price(Usage(), model, provider_id=None if provider == "python" else provider)
    return None


def is_priced(entry: ModelConfig, model: str) -> bool:
    return cost_of(entry, model, {"input_tokens": 1, "output_tokens": 1}) is not None


def _at(price: Price, usage: dict[str, int]) -> float:
    total = usage.get("input_tokens", 0) * price.input + usage.get("output_tokens", 0) * price.output
    for kind, rate in (("cache_read_tokens", price.cache_read), ("cache_write_tokens", price.cache_write)):
        if rate is not None:
            total += usage.get(kind, 0) * (rate - price.input)
    return total / 1_000_000
