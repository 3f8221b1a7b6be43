"""The baseline and the candidate, and what is still missing for them to be called."""

import os
from dataclasses import dataclass, field
from typing import Any

from regress_pipeline.config.writing.naming import unique
from regress_pipeline.errors import some
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.workflows.init.models import Model, model_named
from regress_pipeline.workflows.init.parameters import Settings, entry_with, left_out

_UNKNOWN = "YOUR-MODEL"


@dataclass
class Lineup:
    sections: dict[str, Any] = field(default_factory=dict)
    to_do: list[str] = field(default_factory=list)


def line_up(
    baseline: str | None, candidate: str | None, logged: dict[str, int], settings: Settings
) -> Lineup:
    """`logged` counts the drawn turns by their model, commonest first."""
    lineup, entries = Lineup(to_do=left_out(settings)), dict[str, Any]()
    models: dict[str, Model] = {}

    def add(role: str, name: str, note: str, key: str | None = None) -> None:
        model = model_named(name)
        key = key or next((k for k, other in models.items() if other == model), unique(model.id, models))
        if key not in models and model.vendor is None and name != _UNKNOWN:
            lineup.to_do.append(
                f"The name {name} does not say who serves it. Under models.{key}, set `base_url` and "
                "`api_key_env` for an OpenAI-compatible server, or change `provider`."
            )
        models[key], entries[key] = model, entry_with(model, key, settings)
        lineup.sections[role] = Commented(key, note)

    if baseline:
        add("baseline", baseline, "the model that you run today")
    elif logged:
        commonest, *others = logged
        share = f"answered {logged[commonest]} of {sum(logged.values())} drawn turns"
        add("baseline", commonest, share + (f"; the logs also have {some(others, 3)}" if others else ""))
    else:
        add("baseline", _UNKNOWN, "the logs name no model", "current")
        lineup.to_do.append(
            f"The logs name no model. Under models.current, replace {_UNKNOWN} with the one that you run "
            "today, and set its `provider`."
        )
    if candidate:
        add("candidate", candidate, "the one that `regress compare` tries unless you name another")
    else:
        like = next(iter(entries.values()))
        as_logged = {name: value.value for name, value in like.items() if isinstance(value, Commented)}
        key = unique("next", models)
        lineup.sections["candidate"] = Commented(key, "The model to try.", suggested=True)
        entries[key] = Commented(
            {"provider": like["provider"], "model": _UNKNOWN} | as_logged, "", suggested=True
        )
        lineup.to_do.append(
            f"Name the model to try: uncomment `candidate: {key}` and models.{key}, and fill in its `model`."
        )
    lineup.sections["models"] = {
        k: e if isinstance(e, Commented) else Commented(e, "") for k, e in entries.items()
    }
    needed = dict.fromkeys(model.key_variable for model in models.values())
    if unset := [variable for variable in needed if variable and not os.environ.get(variable)]:
        lineup.to_do.append(f"Set {' and '.join(unset)} in the environment.")
    return lineup
