"""The four answers to a regression, as commands and settings that can be pasted."""

import json
import re
import shlex
from collections.abc import Sequence

from msgspec import Struct

from regress_pipeline.errors import RegressError
from regress_pipeline.model.diff import Diff

_PLACEHOLDER = "WHY"
_YAML_WORDS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


class NextStep(Struct, frozen=True):
    title: str
    advice: str
    text: str | None
    """To paste. None where the decision does not apply."""


def route_decisions(diff: Diff, route: str) -> list[NextStep]:
    """The three that mend a whole route. The fourth, `accept_command`, names cases."""
    retry = command("compare", [diff.candidate or ""], dataset=diff.dataset, only_failing=True)
    return [
        NextStep("Fix the prompt", "Then replay only what regressed.", retry),
        NextStep(
            "Add a parser", f"Name your app's clean-up under routes.{route}.", "parser: module:function"
        ),
        NextStep(
            "Pin the old model", f"Add this under models.{diff.candidate}.", pin(route, diff.baseline or "")
        )
        if diff.baseline != diff.candidate
        else NextStep("Pin the old model", "Not here: both sides are one entry under `models`.", None),
    ]


def pin(route: str, model: str) -> str:
    """A key for a model's entry, whether that is written on one line or as a block."""
    return f"routes: {{{_yaml(route)}: {{model: {_yaml(model)}}}}}"


def real_reason(typed: str) -> str:
    if typed.strip() == _PLACEHOLDER:
        raise RegressError(f"--reason is still {_PLACEHOLDER}. Put your reason in its place, in quotes.")
    return " ".join(typed.split())


def accept_command(diff: Diff, case_ids: Sequence[str]) -> str:
    return command("accept", case_ids, model=diff.candidate, dataset=diff.dataset, reason=_PLACEHOLDER)


def show_command(diff: Diff, case_id: str) -> str:
    return command("show", [case_id], model=diff.candidate, dataset=diff.dataset)


def command(name: str, arguments: Sequence[str], **options: str | bool | None) -> str:
    words = []
    for option, value in options.items():
        if value:
            words += [f"--{option.replace('_', '-')}", *([] if value is True else [value])]
    if any(argument.startswith("-") for argument in arguments):
        return shlex.join(["regress", name, *words, "--", *arguments])
    return shlex.join(["regress", name, *arguments, *words])


def _yaml(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_][\w.-]*", name) and name.lower() not in _YAML_WORDS
    return name if plain else json.dumps(name, ensure_ascii=False)
