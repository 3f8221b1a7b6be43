"""The kinds of damage, and a route's mutations. The same replies always give the same ones."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from random import Random

from regress_pipeline.workflows.audit import output_damage, tool_damage
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutation import Damage, Mutation
from regress_pipeline.workflows.audit.route_profile import RouteProfile

KINDS: dict[str, Callable[[IntactReply, RouteProfile, Random], Iterator[Damage]]] = {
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
    kind: str, originals: Sequence[IntactReply], profile: RouteProfile, *, on_api: bool = False
) -> Iterator[Mutation]:
    """In a seeded order of cases, so that the first few are a fair sample.

    `on_api` is for a route on a model's API, where some damage leaves a mark that the checks see.
    """
    order = sorted(originals, key=lambda original: original.case.id)
    Random(kind).shuffle(order)
    for original in order:
        random = Random(f"{kind} {original.case.id}")
        made = islice(KINDS[kind](original, profile, random), _MOST_CONSIDERED)
        harmful = [damage for damage in made if _reaches_the_app(original, damage)]
        for damage in random.sample(harmful, _MOST_A_REPLY) if len(harmful) > _MOST_A_REPLY else harmful:
            yield Mutation(kind, original, _as_replayed(kind, damage) if on_api else damage)


def _as_replayed(kind: str, damage: Damage) -> Damage:
    """An API says that it cut a reply short, and a call that the log cannot answer stops the tool loop."""
    reply = damage.reply
    if kind == "truncated":
        reply = replace(reply, unfinished="cut off at the token limit")
    elif damage.tool and kind != "tool-dropped":
        reply = replace(reply, stopped=f"called {damage.tool} in a way that production did not")
    return damage._replace(reply=reply)


def _reaches_the_app(original: IntactReply, damage: Damage) -> bool:
    """Not if nothing changed, or if the route's parser undoes the change."""
    intact, damaged = original.reply, damage.reply
    return damaged.tool_calls != intact.tool_calls or original.as_read(damaged) != original.as_read(intact)
