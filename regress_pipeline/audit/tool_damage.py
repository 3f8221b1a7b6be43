"""Damage to a reply's tool calls."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from regress_pipeline.audit.habits import Habits, Place, expected_values
from regress_pipeline.audit.mutation import Damage
from regress_pipeline.audit.paths import Path, dotted, keys_of, leaves, with_value
from regress_pipeline.audit.specimens import Specimen
from regress_pipeline.audit.values import another, reformatted
from regress_pipeline.logs.turn import ToolCall
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage.differences import Difference


def tool_added(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    reply = specimen.reply
    if reply.tool_calls and (call := _stray_call(specimen, habits, random)):
        yield Damage(
            replace(reply, tool_calls=[*reply.tool_calls, call]), f"also calls {call.name}", call.name
        )


def tool_dropped(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    expected = specimen.case.expect.tools
    for index, call in enumerate(calls := specimen.reply.tool_calls):
        # Dropping a call that production did not make would be a repair.
        if expected is None or _count(call.name, calls) <= _count(call.name, expected):
            yield Damage(with_call(specimen.reply, index), f"does not call {call.name}", call.name)


def tool_swapped(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    for index, call in enumerate(specimen.reply.tool_calls):
        if other := _stray_call(specimen, habits, random):
            change = f"calls {other.name} in place of {call.name}"
            yield Damage(with_call(specimen.reply, index, other), change, other.name)


def tool_for_answer(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    if not specimen.reply.tool_calls and (call := _stray_call(specimen, habits, random)):
        reply = replace(specimen.reply, output="", tool_calls=[call])
        yield Damage(reply, f"calls {call.name} in place of answering or refusing", call.name)


def argument_value(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    expected = expected_values(specimen)
    for index, place, path, value in _arguments(specimen, habits):
        new = another(value, habits.slots[place].distinct, expected.get(place, []), random)
        yield _with_argument(specimen.reply, index, path, value, new)


def argument_format(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    expected = expected_values(specimen)
    for index, place, path, value in _arguments(specimen, habits):
        if (new := reformatted(value)) not in expected.get(place, []):
            yield _with_argument(specimen.reply, index, path, value, new)


def with_call(reply: Reply, index: int, *calls: ToolCall) -> Reply:
    return replace(reply, tool_calls=[*reply.tool_calls[:index], *calls, *reply.tool_calls[index + 1 :]])


def _stray_call(specimen: Specimen, habits: Habits, random: Random) -> ToolCall | None:
    """A call that looks right, to a tool of the route that neither this reply nor production called."""
    called = {call.name for call in [*specimen.reply.tool_calls, *(specimen.case.expect.tools or [])]}
    if not (others := sorted(habits.calls.keys() - called)):
        return None
    seen = habits.calls[name := random.choice(others)]
    return ToolCall(name=name, args=random.choice(seen).args if seen else {})


def _arguments(specimen: Specimen, habits: Habits) -> Iterator[tuple[int, Place, Path, Any]]:
    for index, call in enumerate(specimen.reply.tool_calls):
        for path, value in leaves(call.args):
            if not habits.slots[place := Place(call.name, keys_of(path))].is_free:
                yield index, place, path, value


def _with_argument(reply: Reply, index: int, path: Path, old: Any, new: Any) -> Damage:
    call = reply.tool_calls[index]
    changed = call.model_copy(update={"args": with_value(call.args, path, new)})
    change = Difference(dotted((call.name, *path)), old, new)
    return Damage(with_call(reply, index, changed), str(change), call.name, path)


def _count(name: str, calls: list[ToolCall]) -> int:
    return sum(call.name == name for call in calls)
