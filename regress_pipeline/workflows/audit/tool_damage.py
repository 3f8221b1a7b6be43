"""Damage to a reply's tool calls."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.paths import JsonPath, dotted, keys_of, leaves, with_value
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutation import Damage
from regress_pipeline.workflows.audit.route_profile import Place, RouteProfile, expected_values
from regress_pipeline.workflows.audit.values import another, reformatted


def tool_added(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    reply = original.reply
    if reply.tool_calls and (call := _stray_call(original, profile, random)):
        yield Damage(
            replace(reply, tool_calls=[*reply.tool_calls, call]), f"also calls {call.name}", call.name
        )


def tool_dropped(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = original.case.expect.tools
    for index, call in enumerate(calls := original.reply.tool_calls):
        # Dropping a call that production did not make would be a repair.
        if expected is None or _count(call.name, calls) <= _count(call.name, expected):
            yield Damage(with_call(original.reply, index), f"does not call {call.name}", call.name)


def tool_swapped(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for index, call in enumerate(original.reply.tool_calls):
        if other := _stray_call(original, profile, random):
            change = f"calls {other.name} in place of {call.name}"
            yield Damage(with_call(original.reply, index, other), change, other.name)


def tool_for_answer(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    if not original.reply.tool_calls and (call := _stray_call(original, profile, random)):
        reply = replace(original.reply, output="", tool_calls=[call])
        yield Damage(reply, f"calls {call.name} in place of answering or refusing", call.name)


def argument_value(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = expected_values(original)
    for index, place, path, value in _arguments(original, profile):
        new = another(value, profile.slots[place].distinct, expected.get(place, []), random)
        yield _with_argument(original.reply, index, path, value, new)


def argument_format(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = expected_values(original)
    for index, place, path, value in _arguments(original, profile):
        if (new := reformatted(value)) not in expected.get(place, []):
            yield _with_argument(original.reply, index, path, value, new)


def with_call(reply: Reply, index: int, *calls: ToolCall) -> Reply:
    return replace(reply, tool_calls=[*reply.tool_calls[:index], *calls, *reply.tool_calls[index + 1 :]])


def _stray_call(original: IntactReply, profile: RouteProfile, random: Random) -> ToolCall | None:
    """A call that looks right, to a tool of the route that neither this reply nor production called."""
    called = {call.name for call in [*original.reply.tool_calls, *(original.case.expect.tools or [])]}
    if not (others := sorted(profile.calls.keys() - called)):
        return None
    seen = profile.calls[name := random.choice(others)]
    return ToolCall(name=name, args=random.choice(seen).args if seen else {})


def _arguments(original: IntactReply, profile: RouteProfile) -> Iterator[tuple[int, Place, JsonPath, Any]]:
    for index, call in enumerate(original.reply.tool_calls):
        for path, value in leaves(call.args):
            if not profile.slots[place := Place(call.name, keys_of(path))].is_free:
                yield index, place, path, value


def _with_argument(reply: Reply, index: int, path: JsonPath, old: Any, new: Any) -> Damage:
    call = reply.tool_calls[index]
    changed = call.model_copy(update={"args": with_value(call.args, path, new)})
    change = Difference((dotted((call.name, *path)),), old, new)
    return Damage(with_call(reply, index, changed), str(change), call.name, path)


def _count(name: str, calls: list[ToolCall]) -> int:
    return sum(call.name == name for call in calls)
