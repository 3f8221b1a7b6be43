"""Which calls make up each turn, worked out from hashes, so that no text is held for a whole file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from regress_pipeline.logs.formats.call import ModelCall
from regress_pipeline.model.conversation import Message


@dataclass(frozen=True, slots=True)
class Link:
    time: float
    offers: tuple[int, ...]
    """The keys by which a later call may refer to this one."""
    seeks: tuple[int, ...]
    """The keys of the call before this one, the surest first."""
    continues: bool
    """It hands tool results back, so it is in the same turn as the call before it."""


def link_of(call: ModelCall, trace: str | None) -> Link:
    start = last_user(call.messages)
    tool_calls = [tool for message in call.messages[start + 1 :] for tool in message.calls]
    results = [result for message in call.messages[start + 1 :] for result in message.results]
    # Some servers number calls from 0 in every reply, so an id alone is the weakest evidence.
    asked = (trace, *(message.text for message in call.messages[: start + 1] if message.role == "user"))
    made = tuple((tool.id, tool.name) for tool in tool_calls)
    offers = [hash(("response", call.response_id))] if call.response_id else []
    if call.reply.calls:
        offers.append(hash((asked, made + tuple((tool.id, tool.name) for tool in call.reply.calls))))
        # With no span around them, the calls of one turn each get a trace of their own.
        offers += [hash(("asked", asked[-1], tool.id)) for tool in call.reply.calls if tool.id]
        offers += [hash((trace, tool.id)) for tool in call.reply.calls if tool.id]
    seeks = [hash(("response", call.follows))] if call.follows else []
    if tool_calls or results:
        seeks.append(hash((asked, made)))
        if last := results[-1].call_id if results else None:
            seeks.append(hash(("asked", asked[-1], last)) if start >= 0 else hash((trace, last)))
    return Link(call.time or 0, tuple(offers), tuple(seeks), bool(results or tool_calls))


def last_user(messages: list[Message]) -> int:
    return max((index for index, message in enumerate(messages) if message.role == "user"), default=-1)


def chains(links: dict[int, Link]) -> Iterator[tuple[list[int], int]]:
    """For each turn, the calls that lead to its end, oldest first, and how many are its own."""
    before = _predecessors(links)
    continued = {earlier for later, earlier in before.items() if links[later].continues}
    for last in links:
        if last in continued:
            continue
        chain, seen = [last], {last}
        while (earlier := before.get(chain[-1])) is not None and earlier not in seen:
            chain.append(earlier)
            seen.add(earlier)
        own = next((count for count, n in enumerate(chain, start=1) if not links[n].continues), len(chain))
        yield chain[::-1], own


def _predecessors(links: dict[int, Link]) -> dict[int, int]:
    """Equal conversations are paired off in the order of time. A retry shares its predecessor."""
    in_time = sorted(links, key=lambda number: links[number].time)
    sought = {key for link in links.values() for key in link.seeks}
    offered: defaultdict[int, list[int]] = defaultdict(list)
    for number in reversed(in_time):
        for key in sought.intersection(links[number].offers):
            offered[key].append(number)
    before: dict[int, int] = {}
    for number in in_time:
        for waiting in filter(None, map(offered.get, links[number].seeks)):
            if (earlier := waiting[-1]) != number:
                before[number] = waiting.pop() if len(waiting) > 1 else earlier
                break
    return before
