"""The reader for every format in which a row is a model call, or holds spans that are.

The first pass over a file learns which calls belong together, from hashes and ids. It keeps the calls too, as
long as they are few enough. Otherwise a second pass holds each just until the last call of its turn has come.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise
from sys import intern
from typing import Any, NamedTuple, Protocol

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.formats import jsontext
from regress_pipeline.grouping import grouped
from regress_pipeline.logs.containers import rows as containers
from regress_pipeline.logs.formats.about import about
from regress_pipeline.logs.formats.bodies import NO_CALLS, is_request, is_response
from regress_pipeline.logs.formats.call import Entry, ModelCall, NotChatError, ToolRun, read_call, shaped
from regress_pipeline.logs.formats.messages import is_message
from regress_pipeline.logs.formats.values import Json, decoded, name
from regress_pipeline.logs.rejects import (
    ATTACHED_ELSEWHERE,
    BLOCKED,
    CUT_SHORT,
    FAILED,
    Rejects,
    UnusableError,
)
from regress_pipeline.logs.sources import LogFile
from regress_pipeline.logs.turn import TOOL_CHOICE, Scanned, Turn, made_up_id, outline_of
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.model.conversation import Message, ToolCall, ToolResult, chat_content, placed

_REPEAT = "a span that repeats the model call of another"
_MAX_ANCESTORS = 200  # Also ends a loop of parents.

_MOST_BYTES_KEPT = 200_000_000
_BYTES_A_PART = 600  # Beside its text.

_PAGING = ("meta", "cursors", "next_cursor", "total", "page", "page_size", "total_pages", "limit", "offset")

_LATER_UNREAD = "a later model call of its turn cannot be read"
_EARLIER_MISSING = "the conversation's earlier messages are not in the file"


class Format(Protocol):
    """A module in this package. Its name is its value of `logs.format`.

    Where a call is spread over several rows, the module also has `joined(rows, file)`, which makes them one.
    """

    RANK: int
    """Where two formats recognise a row, the lower rank reads it: the particular before the general."""

    def recognises(self, row: Json) -> bool: ...

    def entries(self, row: Json) -> Iterator[Entry]: ...


class _Plan(Struct, frozen=True):
    chain: list[int]
    own: int
    line: int
    route: str | None
    tool_runs: tuple[int | None, ...]
    """For each call of its last reply, the span in which it was run."""

    @property
    def members(self) -> list[int]:
        return self.chain + [number for number in self.tool_runs if number is not None]

    def turn(self, kept: "_Kept") -> Turn:
        calls = [kept.calls[number] for number in self.chain]
        results = [
            Message("tool", [ToolResult(call.id, call.name, [jsontext.as_text(kept.runs[number].result)])])
            for call, number in zip(calls[-1].reply.calls, self.tool_runs, strict=False)
            if number is not None
        ]
        return turn_of(calls, self.own, self.route, results)


class _Kept:
    """What the first pass read, by the entries' numbers: all of it, or none if that takes too much memory."""

    def __init__(self) -> None:
        self.calls: dict[int, ModelCall] = {}
        self.runs: dict[int, ToolRun] = {}
        self._size = 0

    def add_run(self, number: int, run: ToolRun) -> None:
        self.runs[number] = run
        self._grow([run.args, run.result])

    def add_call(self, number: int, call: ModelCall, fields: Json) -> None:
        if self._size <= _MOST_BYTES_KEPT:
            self.calls[number], call.about = call, about(fields)
            parts = [part for message in (*call.messages, call.reply) for part in message.parts]
            self._grow([call.system, call.about, *parts])

    def _grow(self, parts: list[Any]) -> None:
        self._size += sum(_BYTES_A_PART + len(str(getattr(part, "__dict__", part))) for part in parts)
        if self._size > _MOST_BYTES_KEPT:
            self.calls.clear()
            self.runs.clear()


_PLANS: dict[int | None, list[_Plan]] = {}
"""Those of the files that this process scanned last, as the draw usually follows at once."""
_MOST_PLANS_KEPT = 200_000


def _remember(key: int | None, plans: list[_Plan]) -> None:
    if key is not None:
        _PLANS[key] = plans
    while sum(map(len, _PLANS.values())) > _MOST_PLANS_KEPT:
        del _PLANS[next(iter(_PLANS))]


class Link(Struct, frozen=True):
    time: float
    offers: tuple[int, ...]
    """The keys by which a later call may refer to this one."""
    seeks: tuple[int, ...]
    """The keys of the call before this one, the surest first."""
    continues: bool
    """It hands tool results back, or goes on from a reply, so it is in the same turn as the call before it.
    """
    runs: tuple[int, ...] = ()
    """The keys of the tool runs that its reply asks for."""


class TraceReader:
    """Reads turns out of model calls. A turn's position is the number of the entry that ends it."""

    def __init__(self, formats: Sequence[Format], route_field: str | None) -> None:
        """Each row is read in the first of `formats` that recognises it, or else in the last."""
        self._formats = formats
        self._route_field = route_field

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        file, kept = file.in_order(), _Kept()
        for plan in self._gather(file, self._plans(file, rejects, kept), kept):
            with rejects.counting(file.name, plan.line), shaped():
                yield plan.line, plan.chain[-1], outline_of(plan.turn(kept))

    def fetch(self, file: LogFile, positions: Sequence[int]) -> Iterator[Turn]:
        file, kept, wanted = file.in_order(), _Kept(), set(positions)
        known = _PLANS.get(self._key(file)) or self._plans(file, Rejects(), kept)
        ready, place = dict[int, Turn](), 0
        for plan in self._gather(file, [plan for plan in known if plan.chain[-1] in wanted], kept):
            ready[plan.chain[-1]] = plan.turn(kept)
            while place < len(positions) and positions[place] in ready:
                yield ready.pop(positions[place])
                place += 1

    def _key(self, file: LogFile) -> int | None:
        """What a file's plans follow from. A source with no size may give other rows each time."""
        read = [file, *file.among] if hasattr(self._formats[-1], "joined") else [file]
        states = [(str(each.path), each.size, each.version) for each in read]
        return hash((*states, file.record, *self._formats, self._route_field)) if file.size else None

    def _entries(self, file: LogFile, rejects: Rejects) -> Iterator[tuple[int, Entry]]:
        rows = ((line, row) for line, page in containers.rows(file, rejects) for row in unpaged(page))
        if joined := getattr(self._formats[-1], "joined", None):
            rows = joined(rows, file)
        others = [
            each for each in self._formats[:-1] if each is self._formats[-1] or not hasattr(each, "joined")
        ]
        for line, row in rows:
            with rejects.counting(file.name, line), shaped():
                chosen = next((each for each in others if each.recognises(row)), self._formats[-1])
                yield from [(line, entry) for entry in chosen.entries(row)]

    def _plans(self, file: LogFile, rejects: Rejects, kept: _Kept) -> list[_Plan]:
        tree = _Tree(self._route_field)
        links: dict[int, Link] = {}
        faults: dict[int, str] = {}
        unanswered: dict[int, Link] = {}
        runs: dict[int, int] = {}
        with_tools: set[int] = set()
        for number, (line, entry) in enumerate(self._entries(file, rejects)):
            tree.add(line, entry)
            try:
                with shaped():
                    if run := entry.tool_run:
                        with_tools.add(number)
                        if entry.trace and run.result is not None:
                            runs.setdefault(_run_key(entry.trace, run.name, run.args), number)
                            kept.add_run(number, run)
                    call = entry.call()
                    kept.add_call(number, call, entry.fields)
                    step = _since_the_user(call)
                    if call.reply.calls or step.calls:
                        with_tools.add(number)
                    if step.results and not (step.calls or call.follows) and _last_user(call.messages) >= 0:
                        call = replace(call, fault=call.fault or NO_CALLS)  # Another span may have them.
                    (unanswered if call.fault else links)[number] = link_of(call, entry.trace)
                if call.fault:
                    faults[number] = call.fault
            except NotChatError as cause:
                rejects.passed_over[str(cause)] += 1
            except UnusableError as cause:
                faults[number] = str(cause)
        # A framework and the SDK under it may each log the same call. The innermost is what was sent.
        outer = {above for number in links for above in tree.ancestors(number)}
        for number in sorted(outer.intersection(links)):
            del links[number]
            rejects.passed_over[_REPEAT] += 1
        standing = set(links)
        for number, fault in _belied(tree, standing, faults, with_tools).items():
            faults[number], unanswered[number] = fault, links.pop(number)
        for number, fault in list(faults.items()):
            if number in outer or not standing.isdisjoint(tree.ancestors(number)):
                rejects.passed_over[_REPEAT] += 1
                del faults[number]
            else:
                rejects.add(fault, file.name, tree.spans[number].line)
        # A call with no usable reply still ends its chain, so that the calls before it make no turn alone.
        every = links | {number: link for number, link in unanswered.items() if number in faults}
        found = list(chains(every))
        placed = {n for chain, _ in found for n in chain if n != chain[0] or not every[n].continues}
        halved = tree.last_before(faults.keys() - placed, links)
        plans = []
        for chain, own in found:
            line = tree.spans[chain[-own]].line
            if chain[-1] in halved:
                rejects.add(_LATER_UNREAD, file.name, line)
            elif last := links.get(chain[-1]):
                ran = tuple(map(runs.get, last.runs))
                plans.append(_Plan(chain, own, line, tree.route(chain[-own]), ran))
        _remember(self._key(file), plans)
        return plans

    def _gather(self, file: LogFile, plans: list[_Plan], kept: _Kept) -> Iterator[_Plan]:
        """Each plan, while `kept` holds its members. If the first pass kept none, they are read again."""
        if kept.calls:
            yield from sorted(plans, key=lambda plan: max(plan.members))
            return
        needed = Counter(number for plan in plans for number in plan.members)
        due = grouped((max(plan.members), plan) for plan in plans)
        ran = {number for plan in plans for number in plan.tool_runs}
        for number, (_, entry) in enumerate(self._entries(file, Rejects())):
            if not due:
                return
            if number in ran and entry.tool_run:
                kept.runs[number] = entry.tool_run
            elif number in needed:
                try:
                    with shaped():
                        kept.calls[number] = replace(entry.read(), about=about(entry.fields))
                except UnusableError:
                    raise file.changed() from None
            for plan in due.pop(number, ()):
                yield plan
                for member in plan.members:
                    needed[member] -= 1
                    if not needed[member]:
                        del (kept.runs if member in ran else kept.calls)[member]


def _belied(tree: "_Tree", calls: set[int], faults: dict[int, str], with_tools: set[int]) -> dict[int, str]:
    """The calls that read as whole, though the spans under them show a cut or tools, each with the cause.

    A framework's span may hold only the question and the last text of a turn that had several steps.
    """
    found = {}
    steps = Counter(tree.parent(number) for number, fault in faults.items() if fault != FAILED)
    for number in sorted(with_tools | faults.keys()):
        fault = faults.get(number)
        is_step = number in with_tools or fault == NO_CALLS or steps[tree.parent(number)] > 1
        for above in calls.intersection(tree.ancestors(number)):
            if fault in (CUT_SHORT, BLOCKED):
                found[above] = fault
            elif is_step and above not in with_tools:
                found[above] = NO_CALLS
    return found


def _since_the_user(call: ModelCall) -> Message:
    """What the request holds after the user's last message, as one message."""
    after = call.messages[_last_user(call.messages) + 1 :]
    return Message("", [part for message in after for part in message.parts])


def _run_key(trace: str, tool: str, args: Any) -> int:
    return hash((trace, tool, jsontext.digest(decoded(args) or {})))


def unpaged(row: Json) -> list[Json]:
    """A saved page of an API's listing has its rows under `data` or `runs`."""
    rows = row.get("data") or row.get("runs")
    is_page = rows and row.keys() <= {"data", "runs", "errors", *_PAGING}
    return rows if is_page and isinstance(rows, list) and all(isinstance(r, dict) for r in rows) else [row]


class _Span(NamedTuple):
    line: int
    parent: int | None
    time: float | None
    route: str | None
    fallback_route: str | None


class _Tree:
    """Which span lies under which, and so the route of a call. Spans come in any order."""

    def __init__(self, route_field: str | None) -> None:
        self.spans: list[_Span] = []
        self._numbers: dict[int, int] = {}
        self._route_field = route_field

    def add(self, line: int, entry: Entry) -> None:
        if entry.span:
            self._numbers[hash((entry.trace, entry.span))] = len(self.spans)
        parent = hash((entry.trace, entry.parent)) if entry.parent and entry.parent != entry.span else None
        chosen = self._route_field
        routes = (name(entry.fields, chosen), None) if chosen else (entry.route, entry.fallback_route)
        self.spans.append(_Span(line, parent, entry.time, *(route and intern(route) for route in routes)))

    def last_before(self, unread: Iterable[int], calls: Iterable[int]) -> set[int]:
        """The calls that come just before one that is `unread`, under the same span."""
        in_time = sorted((time, number) for number in calls if (time := self.spans[number].time))
        siblings = grouped((self.parent(number), (time, number)) for time, number in in_time)
        found = set()
        for span in (self.spans[number] for number in unread):
            timed = [] if span.parent is None else siblings[span.parent]
            if span.time and (place := bisect_right(timed, (span.time, len(self.spans)))):
                found.add(timed[place - 1][1])
        return found

    def parent(self, number: int) -> int | None:
        return self.spans[number].parent

    def ancestors(self, number: int) -> Iterator[int]:
        """The spans above one, the nearest first."""
        for _ in range(_MAX_ANCESTORS):
            parent = self.spans[number].parent
            if parent is None or parent not in self._numbers:
                return
            number = self._numbers[parent]
            yield number

    def route(self, number: int) -> str | None:
        spans = [self.spans[n] for n in (number, *self.ancestors(number))]
        routes = [*(span.route for span in spans), *(span.fallback_route for span in reversed(spans))]
        return next(filter(None, routes), None)


def link_of(call: ModelCall, trace: str | None) -> Link:
    start, step = _last_user(call.messages), _since_the_user(call)
    tool_calls, results = step.calls, step.results
    # Some servers number calls from 0 in every reply, so an id alone is the weakest evidence.
    asked = (trace, *(message.text for message in call.messages[: start + 1] if message.role == "user"))
    made = tuple((tool.id, tool.name) for tool in tool_calls)
    offers = [hash(("response", call.response_id))] if call.response_id else []
    if call.reply.calls:
        offers.append(hash((asked, made + tuple((tool.id, tool.name) for tool in call.reply.calls))))
        # With no span around them, the calls of one turn each get a trace of their own.
        offers += [hash(("asked", asked[-1], tool.id)) for tool in call.reply.calls if tool.id]
        offers += [hash((trace, tool.id)) for tool in call.reply.calls if tool.id]
    elif trace and not call.fault:
        offers.append(hash((asked, made, call.reply.text)))
    seeks = [hash(("response", call.follows))] if call.follows else []
    goes_on = bool(trace) and call.ends_in_a_reply
    if goes_on:  # An agent may ask again after a reply, as when it wants that as a call.
        seeks.append(hash((asked, made, call.messages[-1].text)))
    if tool_calls or results:
        seeks.append(hash((asked, made)))
        if last := results[-1].call_id if results else None:
            seeks.append(hash(("asked", asked[-1], last)) if start >= 0 else hash((trace, last)))
    runs = tuple(_run_key(trace, tool.name, tool.args) for tool in call.reply.calls) if trace else ()
    continues = bool(results or tool_calls or goes_on)
    return Link(call.time or 0, () if call.fault else tuple(offers), tuple(seeks), continues, runs)


def _last_user(messages: list[Message]) -> int:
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
    """The call before each. Equal conversations pair off in the order of time, and a retry shares one."""
    in_time = sorted(links, key=lambda number: links[number].time)
    sought = {key for link in links.values() for key in link.seeks}
    offered = grouped((key, n) for n in reversed(in_time) for key in sought.intersection(links[n].offers))
    before: dict[int, int] = {}
    for number in in_time:
        for waiting in filter(None, map(offered.get, links[number].seeks)):
            if (earlier := waiting[-1]) != number:
                before[number] = waiting.pop() if len(waiting) > 1 else earlier
                break
    return before


def turn_of(chain: list[ModelCall], own: int, route: str | None, results: Sequence[Message] = ()) -> Turn:
    """The turn that the last `own` calls make. Those before them hold history that the provider kept.

    `results` answer the calls of the last reply, where spans of their own have them.
    """
    messages = _conversation(chain)
    start = _last_user(messages)
    if start < 0:
        has_results = any(message.role == "tool" for message in messages)
        raise UnusableError(_EARLIER_MISSING if has_results else "there is no user message")
    if any(m.attachments for n, m in enumerate(messages) if n > start or m.role not in ("user", "tool")):
        raise UnusableError(ATTACHED_ELSEWHERE)
    calls = chain[-own:]
    opening, reply = calls[0], calls[-1].reply
    after = [*messages[start + 1 :], reply]
    history = [_as_chat(message) for message in _paired(messages[:start])]
    reminders = [message.text for message in after if message.role == "system"]
    latencies = [call.latency_ms for call in calls if call.latency_ms is not None]
    time = None if opening.time is None else datetime.fromtimestamp(opening.time, UTC)
    rounds = sum(bool(message.calls) for message in after[:-1]) + 1
    fields: Json = {
        "ts": time and time.isoformat(timespec="milliseconds"),
        "route": route,
        "input": messages[start].text,
        "output": reply.text,
        "history": history,
        "tool_calls": _tool_calls([*after, *results]),
        "tags": list(dict.fromkeys(tag for call in calls for tag in call.tags)),
        "system": "\n\n".join(filter(None, [opening.system, *reminders])) or None,
        "tools": list({t.name: t for call in calls for t in call.tools or ()}.values()) or None,
        "model": opening.model,
        "latency_ms": sum(latencies) if len(latencies) == rounds else None,
    }
    content = [fields[key] for key in ("ts", "route", "system", "history", "input", "output", "tool_calls")]
    if attachments := messages[start].attachments:
        fields["input_attachments"] = attachments
        content += [attachment.url for attachment in attachments]
    fields |= {field: value for call in calls for field, value in call.about.items()}
    fields["request_id"] = opening.id or made_up_id("turn", content)
    # The rounds whose calls are known only from a later request have no setting of their own.
    choices = [*[None] * (rounds - len(calls)), *(call.settings.get(TOOL_CHOICE) for call in calls)]
    fields["settings"] = opening.settings | ({TOOL_CHOICE: choices} if any(choices) else {})
    return Turn.model_validate(fields)


def read_bodies(asked: Any, answered: Any) -> Json:
    """The fields of a turn that its `input` and `output` hold, if either is an API's body or its messages."""
    with shaped():
        request, response = decoded(asked), decoded(answered)
        if isinstance(request, list) and attachments_in(request) and not any(map(is_message, request)):
            request = [{"role": "user", "content": request}]  # A message's content, logged by itself.
        has_request, has_response = is_request(request), is_response(response)
        if not (has_request or has_response):
            return {}
        bodies = (request if has_request else "?", response if has_response else "?")
        call = Entry({}, partial(read_call, *bodies)).call()
        if call.fault:
            raise UnusableError(call.fault)
        if has_request and not has_response and call.ends_in_a_reply:
            call.messages.pop()  # The whole conversation was logged, with its reply.
        turn = turn_of([call], 1, None)
    wanted = ["tool_calls", "model", *["input_attachments", "history", "system", "tools"] * has_request]
    fields = {name: value for name, value in turn.as_json().items() if name in wanted and value}
    fields |= {"input": turn.input} if has_request and (turn.input or turn.input_attachments) else {}
    return fields | {"settings": turn.settings} | ({"output": turn.output} if has_response else {})


def _conversation(chain: list[ModelCall]) -> list[Message]:
    """The messages that lead to the last reply. Most calls repeat them all, and some hold only the new."""
    messages: list[Message] | None = None if chain[0].follows else chain[0].messages
    for earlier, call in pairwise(chain):
        if not call.follows and _last_user(call.messages) >= 0:
            messages = call.messages
        elif messages is not None:
            repeats_reply = bool(call.messages and call.messages[0].calls)
            messages = [*messages, *([] if repeats_reply else [earlier.reply]), *call.messages]
    if messages is None:
        raise UnusableError(_EARLIER_MISSING)
    return messages


def _paired(messages: list[Message]) -> list[Message]:
    """The messages with each call given its result, and both one id. Logs may have none, or two."""
    paired: list[Message] = []
    waiting: list[ToolCall] = []
    answered = {result.call_id for message in messages for result in message.results}
    for number, message in enumerate(messages):
        if calls := message.calls:
            waiting = [c.model_copy(update={"id": c.id or f"call_{number}_{n}"}) for n, c in enumerate(calls)]
            message = Message(message.role, [message.text, *waiting])
        for result in message.results:
            by_id = [call for call in waiting if call.id == result.call_id]
            loose = [call for call in waiting if not result.call_id or call.id not in answered]
            by_name = [call for call in loose if result.tool in (None, call.name)]
            if matches := by_id or by_name:
                waiting.remove(matches[0])
                matches[0].result = message.text
                message = Message("tool", [replace(result, call_id=matches[0].id)])
        paired.append(message)
    return paired


def _as_chat(message: Message) -> Json:
    """A message in the shape of OpenAI's chat, which is that of a turn's history."""
    if calls := [call.as_chat(jsontext.as_text(call.args or {})) for call in message.calls]:
        return {"role": message.role, "content": message.text or None, "tool_calls": calls}
    answers = {"tool_call_id": message.results[0].call_id} if message.role == "tool" else {}
    return {
        "role": message.role,
        "content": chat_content(placed(message.text, message.attachments)),
        **answers,
    }


def _tool_calls(messages: list[Message]) -> list[Json]:
    steps = [message for message in _paired(messages) if message.calls or message.results]
    if steps and not steps[0].calls:
        raise UnusableError(NO_CALLS)
    return [
        {"name": call.name, "args": call.args or {}, "round": number}
        | ({"result": call.result} if call.has_result else {})
        for number, made in enumerate(step.calls for step in steps if step.calls)
        for call in made
    ]
