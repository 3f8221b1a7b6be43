"""What a call cost: by the user's own price, else by the data bundled in genai-prices, else unknown."""

from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING

from regress_pipeline.config.models import ModelConfig, Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

BATCH_RATE = 0.5
_USUAL_PRICE = Price(input=2, output=10)
_LISTED_UNDER = {"python": None, "http": None, "bedrock": "aws", "vertex": "google"}
_CACHED = ("cache_read_tokens", "cache_write_tokens")
_RATED = {"input_tokens", "output_tokens", *_CACHED}


def cost_of(entry: ModelConfig, model: str, usage: dict[str, int], tier: str | None = None) -> float | None:
    """No call takes no tokens, so counts of zero are as good as none."""
    usage = usage if any(usage.values()) else {}
    if entry.price is not None:
        free = not (entry.price.input or entry.price.output)
        return _at(entry.price, usage) if usage or free else None
    if usage and (listed := _listing(entry.provider, entry.base_url, model)):
        with suppress(ValueError):
            return float(listed.total(usage, tier))
    return None


class _Listing:
    """The library is slow, and within a tier a price is linear, so each tier's rates are asked for once."""

    def __init__(self, model: "ModelInfo") -> None:
        self._model = model
        self._tiers: dict[tuple[int, int], tuple[Decimal, dict[str, Decimal]]] = {}

    def total(self, usage: dict[str, int], service_tier: str | None) -> Decimal:
        from genai_prices.types import TieredPrices

        if service_tier:
            return _total(self._model.get_prices(datetime.now(UTC), {"service_tier": service_tier}), usage)
        prices, sent = self._model.get_prices(datetime.now(UTC)), usage.get("input_tokens", 0)
        if usage.keys() - _RATED or sum(usage.get(kind, 0) for kind in _CACHED) > sent or not sent:
            return _total(prices, usage)
        tiers = (
            tier for price in vars(prices).values() if isinstance(price, TieredPrices) for tier in price.tiers
        )
        least = 1 + max((tier.start for tier in tiers if tier.start < sent), default=0)
        if (id(prices), least) not in self._tiers:
            first = {"input_tokens": least}
            base = _total(prices, first)
            rates = {kind: _total(prices, first | {kind: first.get(kind, 0) + 1}) - base for kind in _RATED}
            self._tiers[id(prices), least] = base - least * rates["input_tokens"], rates
        fee, rates = self._tiers[id(prices), least]
        return fee + sum(count * rates[kind] for kind, count in usage.items())


def _total(prices: "ModelPrice", usage: dict[str, int]) -> Decimal:
    from genai_prices import Usage

    return prices.calc_price(Usage(**usage))["total_price"]


@cache
def _listing(provider: str, base_url: str | None, model: str) -> _Listing | None:
    from genai_prices import Usage, calc_price

    with suppress(LookupError, ValueError):
        if base_url:
            with suppress(LookupError):
                return _Listing(calc_price(Usage(), model, provider_api_url=base_url).model)
        vendor = _LISTED_UNDER.get(provider, provider)
        return _Listing(calc_price(Usage(), model, provider_id=vendor).model)
    return None


def is_priced(entry: ModelConfig, model: str) -> bool:
    return cost_of(entry, model, {"input_tokens": 1, "output_tokens": 1}) is not None


def reckoned(usage: dict[str, int]) -> float:
    """For a model of unknown price. It serves only the guard against runaways."""
    return _at(_USUAL_PRICE, usage)


def _at(price: Price, usage: dict[str, int]) -> float:
    total = usage.get("input_tokens", 0) * price.input + usage.get("output_tokens", 0) * price.output
    for kind, rate in (("cache_read_tokens", price.cache_read), ("cache_write_tokens", price.cache_write)):
        if rate is not None:
            total += usage.get(kind, 0) * (rate - price.input)
    return total / 1_000_000
