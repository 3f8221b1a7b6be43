"""The logged parameters, as keys of a model's entry."""

from collections.abc import Mapping
from typing import Any

from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.logs.settings import SCHEMA, TOKEN_LIMIT
from regress_pipeline.workflows.init.models import Model

Settings = Mapping[str, Mapping[str, Any]]
"""By route, and with every route."""

_NOTE = "As logged. Remove any that your app will not send to this model."


def entry_with(model: Model, key: str, settings: Settings) -> dict[str, Any]:
    names = {TOKEN_LIMIT: "max_completion_tokens"} if model.vendor == "openai" else {}
    params = {
        route: {names.get(n, n): value for n, value in own.items() if n != SCHEMA and value is not None}
        for route, own in settings.items()
    }
    first, *others = params.values()
    common = {name: value for name, value in first.items() if all(o.get(name) == value for o in others)}
    rest = {route: {n: v for n, v in own.items() if n not in common} for route, own in params.items()}
    entry = model.entry(key)
    if common:
        entry["params"] = Commented(entry.get("params", {}) | common, _NOTE)
    if overrides := {route: {"params": own} for route, own in rest.items() if own}:
        entry["routes"] = Commented(overrides, _NOTE)
    return entry


def left_out(settings: Settings) -> list[str]:
    return [
        f"On {route}, the logged {name} varies, so it was left out. Put yours under the model's `params`."
        if name != SCHEMA
        else f"The logged response schema varies or holds personal data. Set routes.{route}.{SCHEMA}."
        for route, own in settings.items()
        for name, value in own.items()
        if value is None
    ]
