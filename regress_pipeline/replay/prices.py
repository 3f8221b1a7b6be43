"""What a call cost: by the user's own price, else by the data bundled in genai-prices, else unknown."""

from contextlib import suppress

from regress_pipeline.config.models import ModelConfig, Price


def cost_of(entry: ModelConfig, model: str, usage: dict[str, int]) -> float | None:
    if entry.price is not None:
        free = not (entry.price.input or entry.price.output)
        return _at(entry.price, usage) if usage or free else None
    if not usage:
        return None
    from genai_prices import Usage, calc_price

    with suppress(LookupError, ValueError):
        if entry.base_url:
            with suppress(LookupError):
                return float(calc_price(Usage(**usage), model, provider_api_url=entry.base_url).total_price)
        vendor = None if entry.provider == "python" else entry.provider
        return float(calc_price(Usage(**usage), model, provider_id=vendor).total_price)
    return None


def is_priced(entry: ModelConfig, model: str) -> bool:
    return cost_of(entry, model, {"input_tokens": 1, "output_tokens": 1}) is not None


def _at(price: Price, usage: dict[str, int]) -> float:
    total = usage.get("input_tokens", 0) * price.input + usage.get("output_tokens", 0) * price.output
    for kind, rate in (("cache_read_tokens", price.cache_read), ("cache_write_tokens", price.cache_write)):
        if rate is not None:
            total += usage.get(kind, 0) * (rate - price.input)
    return total / 1_000_000
