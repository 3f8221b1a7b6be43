"""Write the keys and commands of docs/reference.md from the code: `make reference`.

Typer's own generator repeats the shared options under every command, and pydantic reads the docstrings of
fields only at a cost to every start. So both are read here.
"""

import ast
import inspect
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, get_args, get_origin

import typer
from pydantic import BaseModel

from regress_pipeline.cli.main import app
from regress_pipeline.config.policy import CheckGate
from regress_pipeline.config.schema import Config

PAGE = Path(__file__).with_suffix(".md")
MARK = "<!-- `make reference` writes the rest from the code. -->\n"
SHARED_BY = 3
"""An option that so many commands have is described once."""


def sections(kind: Any, place: tuple[str, ...] = ()) -> Iterator[tuple[str, type[BaseModel]]]:
    """Each section of regress.yaml, at each place where it may stand."""
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        yield ".".join(place), kind
        for name, field in kind.model_fields.items():
            yield from sections(field.annotation, (*place, name))
    for inner in get_args(kind):
        yield from sections(inner, (*place, "*") if get_origin(kind) in (dict, list) else place)


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """The docstring under each field, in the nearest class that gives it one."""
    found = {}
    for owner in reversed(model.__mro__[: model.__mro__.index(BaseModel)]):
        for field, text in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[field.target.id] = " ".join(text.value.value.split())
    return found


def names(keys: Any) -> str:
    return ", ".join(f"`{key}`" for key in keys)


def item(name: str, text: str, default: Any) -> str:
    is_shown = isinstance(default, int | float | str | Path) and default and "Default" not in text
    shown = "true" if default is True else default
    return f"- {name}: {text}" + (f" Default: `{shown}`." if is_shown else "")


def keys() -> Iterator[str]:
    """A key that several sections share is described in the one nearest to the top."""
    places = [*sections(Config), ("routes.*.checks.*.gate", CheckGate)]
    home: dict[Any, str] = {}
    for place, model in sorted(places, key=lambda each: each[0].count(".")):
        for key in (model, *descriptions(model).items()):
            home.setdefault(key, place)
    for place, model in places:
        if home[model] != place:
            continue
        described = descriptions(model)
        yield f"### `{place}`" if place else "### At the top"
        if model.__doc__:
            yield " ".join(model.__doc__.split())
        if not described:
            yield f"Its keys are {names(model.model_fields)}."
            continue
        if missing := model.model_fields.keys() - described.keys():
            raise SystemExit(f"{model.__name__}: put a docstring under {names(sorted(missing))}.")
        by_home: dict[str, list[str]] = {}
        for key in model.model_fields:
            by_home.setdefault(home[key, described[key]], []).append(key)
        own = by_home.pop(place, [])
        for other, shared in by_home.items():
            is_a_kind = model.__base__ is dict(places)[other]
            yield f"As under `{other}`" + (", except:" if is_a_kind else f": {names(shared)}.")
        yield "\n".join(
            item(
                f"`{key}`" + " (required)" * model.model_fields[key].is_required(),
                described[key],
                model.model_fields[key].default,
            )
            for key in own
        )


def flags(option: Any) -> str:
    return names([*option.opts, *option.secondary_opts])


def usage(argument: Any) -> str:
    name = argument.name.upper() + "..." * (argument.nargs == -1)
    return name if argument.required else f"[{name}]"


def commands() -> Iterator[str]:
    every = typer.main.get_command(app).commands
    uses = Counter((usage(p), p.help) for command in every.values() for p in command.params)
    shared = {}
    for heading, group in groupby(every.items(), lambda each: each[1].rich_help_panel):
        yield f"### {heading}"
        for name, command in group:
            arguments = [p for p in command.params if p.param_type_name == "argument"]
            own, common = [], []
            for p in command.params:
                label = f"`{usage(p).strip('[].')}`" if p in arguments else flags(p)
                if uses[usage(p), p.help] < SHARED_BY:
                    own.append(item(label, p.help, p.default))
                    continue
                shared[label] = item(label, p.help, p.default)
                common += [label] * (p not in arguments)
            yield f"#### `{' '.join(['regress', name, *map(usage, arguments)])}`"
            yield " ".join(command.help.split()) + (f" Takes {', '.join(common)}." if common else "")
            yield "\n".join(own)
    yield "### Shared by several commands"
    yield "\n".join(shared.values())


def page() -> str:
    by_hand = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    parts = [by_hand + MARK.strip(), "## Keys", *keys(), "## Commands", *commands()]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
