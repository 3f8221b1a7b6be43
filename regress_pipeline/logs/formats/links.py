"""Which calls make up each turn, worked out from hashes, so that no text is held for a whole file."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from regress_pipeline.logs.formats.call import Call
from regress_pipeline.logs.formats.messages import Said


@dataclass(frozen=True, slots=True)
class Link:
    time: float
    offers: tuple[int, ...]
    """The keys by which a later call may refer to this one."""
    seeks: tuple[int, ...]
    """The keys of the call before this one, the surest first."""
    continues: bool
    """It hands tool results back, so it is in the same turn as the call before it."""


def link_of(call: Call, trace: str | None) -> Link:
    start = last_user(call.messages)
    uses = [use for said in call.messages[start + 1 :] for use in said.uses]
    results = [said for said in call.messages[start + 1 :] if said.role == "tool"]
    # Some servers number calls from 0 in every reply, so an id alone is the weakest evidence.
    asked = (trace, *(said.text for said in call.messages[: start + 1] if said.role == "user"))
    made = tuple((use.id, use.name) for use in uses)
    offers = [hash(("response", call.response_id))] if call.response_id else []
    if call.reply.uses:
        offers.append(hash((asked, made + tuple((use.id, use.name) for use in call.reply.uses))))
        # With no span around them, the calls of one turn each get a trace of their own.
        offers += [hash(("asked", asked[-1], use.id)) for use in call.reply.uses if use.id]
        offers += [hash((trace, use.id)) for use in call.reply.uses if use.id]
    seeks = [hash(("response", call.follows))] if call.follows else []
    if uses or results:
        seeks.append(hash((asked, made)))
        if last := results[-1].answers if results else None:
            seeks.append(hash(("asked", asked[-1], last)) if start >= 0 else hash((trace, last)))
    return Link(call.time or 0, tuple(offers), tuple(seeks), bool(results or uses))


def last_user(messages: list[Said]) -> int:
    return max((index for index, said in enumerate(messages) if said.role == "user"), default=-1)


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
