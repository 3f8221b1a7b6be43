"""The `baseline`, `candidate`, `models` and `judges` sections, from model names and logged parameters."""

import os
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from regress_pipeline.comparison.entries import UNKNOWN, LoggedRequests, ModelName, parse_model_name
from regress_pipeline.config.models import DEFAULT, LOGGED
from regress_pipeline.config.writing import unique_name
from regress_pipeline.errors import some
from regress_pipeline.formats.commented import Commented
from regress_pipeline.logs.turn import API, SCHEMA

_CLOUDS = {
    "azure": "its endpoint as `base_url`, and its deployment as `model`. It uses Entra, or your Azure key",
    "bedrock": "its `region`, unless AWS_REGION is set. It uses your AWS credentials",
    "vertex": "its `project` and `region`. It uses your Google credentials",
}


_VARIES = {
    SCHEMA: "The logged response schema varies or holds personal data. Set routes.{route}.response_schema.",
    API: "On {route}, only some calls went to the Responses API. To use it, set the models' `api`.",
}
_A_PARAMETER_VARIES = (
    "On {route}, the logged {name} varies, so it was left out. Put yours under the model's `params`."
)


def left_out(requests: LoggedRequests) -> list[str]:
    return [
        _VARIES.get(name, _A_PARAMETER_VARIES).format(route=route, name=name)
        for route, own in requests.settings.items()
        for name, value in own.items()
        if value is None
    ]


def _not_as_logged(requests: LoggedRequests, model: ModelName, key: str) -> Iterator[str]:
    if lost := requests.lost_on(model):
        yield f"The API of {key} has nothing like the logged {some(lost)}, so it goes without."
    logged = {route: own.get(API) for route, own in requests.settings.items()}
    if any(api and api != requests.api_for(model, route) for route, api in logged.items()):
        other = "Anthropic's Messages" if model.api == "messages" else "Chat Completions"
        yield f"Production used the Responses API, and {key} is asked through {other}."


class ModelSections(Struct):
    sections: dict[str, Any] = {}
    to_do: list[str] = []
    notes: list[str] = []


def model_sections(
    baseline: str | None,
    candidate: str | None,
    logged: dict[str, int],
    requests: LoggedRequests,
    *,
    judge: str | bool,
) -> ModelSections:
    """The sections on models. `logged` counts the drawn turns by their model, commonest first.

    `judge` is the referee's model, or whether to choose one.
    """
    result, entries = ModelSections(to_do=left_out(requests)), dict[str, Any]()
    models: dict[str, ModelName] = {}

    def add(role: str, name: str, note: str, key: str | None = None) -> None:
        model = parse_model_name(name)
        key = key or next((k for k, other in models.items() if other == model), unique_name(model.id, models))
        if key not in models and model.provider in _CLOUDS:
            result.to_do.append(f"Give models.{key} {_CLOUDS[model.provider]}.")
        result.notes += _not_as_logged(requests, model, key)
        if key not in models and model.vendor is None and name != UNKNOWN and not model.is_served_locally:
            result.to_do.append(
                f"The name {name} does not say who serves it. Under models.{key}, set `base_url` and "
                "`api_key_env` for an OpenAI-compatible server, or change `provider`."
            )
        if key not in models:
            entries[key] = requests.entry(model, key, is_baseline=role == "baseline")
        models[key] = model
        result.sections[role] = Commented(key, note)

    if baseline == LOGGED:
        entries[LOGGED] = {"provider": LOGGED}
        result.sections["baseline"] = Commented(LOGGED, "what production did, which needs no calls")
    elif baseline:
        add("baseline", baseline, "the model that you run today")
    elif logged:
        commonest, *others = logged
        share = f"answered {logged[commonest]} of {sum(logged.values())} drawn turns"
        add("baseline", commonest, share + (f"; the logs also have {some(others, 3)}" if others else ""))
    else:
        add("baseline", UNKNOWN, "the logs name no model", "current")
        result.to_do.append(
            f"The logs name no model. Under models.current, replace {UNKNOWN} with the one that you run "
            "today, and set its `provider`."
        )
    if candidate:
        add("candidate", candidate, "the one that `regress compare` tries unless you name another")
    else:
        like = next(iter(entries.values()))
        if baseline == LOGGED:
            like = requests.entry(parse_model_name(requests.model or UNKNOWN), UNKNOWN)
        as_logged = {name: value.value for name, value in like.items() if isinstance(value, Commented)}
        key = unique_name("next", models)
        result.sections["candidate"] = Commented(key, "The model to try.", suggested=True)
        entries[key] = Commented(
            {"provider": like["provider"], "model": UNKNOWN} | as_logged, "", suggested=True
        )
        result.to_do.append(
            f"Name the model to try: uncomment `candidate: {key}` and models.{key}, and fill in its `model`."
        )
    result.sections["models"] = {
        k: e if isinstance(e, Commented) else Commented(e, "") for k, e in entries.items()
    }
    used = list(models.values())
    if isinstance(judge, str):
        used.append(parse_model_name(judge))
        _add_referee(result, used[-1], None)
    elif judge:
        whose = "candidate" if baseline == LOGGED else "baseline"
        _add_referee(result, used[0] if used else ModelName(UNKNOWN, None), whose)
    needed = dict.fromkeys(model.key_variable for model in used if not model.is_served_locally)
    if unset := [variable for variable in needed if variable and not os.environ.get(variable)]:
        result.to_do.append(f"Set {' and '.join(unset)} in the environment.")
    return result


def _add_referee(result: ModelSections, model: ModelName, whose: str | None) -> None:
    """It gets none of the app's parameters, as their token limit could cut a ruling."""
    note = f"the {whose}'s model; a stronger third one is better" if whose else ""
    result.sections["judges"] = {DEFAULT: Commented(model.entry(DEFAULT), note)}
    result.sections["referee"] = Commented(DEFAULT, "rules on each answer that differs from production's")
    if whose:
        result.notes.append(
            f"The {whose}'s model is the referee, which reads each reply that differs and rules whether it "
            "is worse. That costs one call for each, and a second for a loss or a gain. A model may favour "
            f"its own answers, so put a stronger third one under judges.{DEFAULT} if you can. To do without, "
            "remove `referee`."
        )
    if model.provider in _CLOUDS or not (model.vendor or (model.is_served_locally and model.id != UNKNOWN)):
        what = f"the {whose}'s model and endpoint, or those of a stronger model" if whose else "its endpoint"
        result.to_do.append(f"Give judges.{DEFAULT} {what}.")
