"""The kinds of damage, and a route's mutations. The same replies always give the same ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from regress_pipeline.audit import output_damage, tool_damage
from regress_pipeline.audit.habits import Habits
from regress_pipeline.audit.mutation import Damage, Mutation
from regress_pipeline.audit.specimens import Specimen

KINDS: dict[str, Callable[[Specimen, Habits, Random], Iterator[Damage]]] = {
    "tool-added": tool_damage.tool_added,
    "tool-dropped": tool_damage.tool_dropped,
    "tool-swapped": tool_damage.tool_swapped,
    "tool-for-answer": tool_damage.tool_for_answer,
    "argument-value": tool_damage.argument_value,
    "argument-format": tool_damage.argument_format,
    "label-moved": output_damage.label_moved,
    "value-changed": output_damage.value_changed,
    "field-lost": output_damage.field_lost,
    "fenced": output_damage.fenced,
    "truncated": output_damage.truncated,
    "empty": output_damage.emptied,
    "doubled": output_damage.doubled,
}

_MOST_A_REPLY = 10
_MOST_CONSIDERED = 200
"""With `_MOST_A_REPLY`, so that one reply with a long list neither takes the whole limit nor much time."""


def mutate(
    kind: str, specimens: Sequence[Specimen], habits: Habits, *, on_api: bool = False
) -> Iterator[Mutation]:
    """In a seeded order of cases, so that the first few are a fair sample.

    `on_api` is for a route on a model's API, where some damage leaves a mark that the checks see.
    """
    order = sorted(specimens, key=lambda specimen: specimen.case.id)
    Random(kind).shuffle(order)
    for specimen in order:
        random = Random(f"{kind} {specimen.case.id}")
        made = islice(KINDS[kind](specimen, habits, random), _MOST_CONSIDERED)
        harmful = [damage for damage in made if _reaches_the_app(specimen, damage)]
        for damage in random.sample(harmful, _MOST_A_REPLY) if len(harmful) > _MOST_A_REPLY else harmful:
            yield Mutation(kind, specimen, _as_replayed(kind, damage) if on_api else damage)


def _as_replayed(kind: str, damage: Damage) -> Damage:
    """An API says that it cut a reply short, and a call that the log cannot answer stops the tool loop."""
    reply = damage.reply
    if kind == "truncated":
        reply = replace(reply, unfinished="cut off at the token limit")
    elif damage.tool and kind != "tool-dropped":
        reply = replace(reply, stopped=f"called {damage.tool} in a way that production did not")
    return damage._replace(reply=reply)


def _reaches_the_app(specimen: Specimen, damage: Damage) -> bool:
    """Not if nothing changed, or if the route's parser undoes the change."""
    intact, damaged = specimen.reply, damage.reply
    return damaged.tool_calls != intact.tool_calls or specimen.as_read(damaged) != specimen.as_read(intact)
