"""Where the result of a model's tool call comes from. `_SOURCES` has the places, in order."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from msgspec import Struct

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip
from regress_pipeline.formats.equality import Declared
from regress_pipeline.formats.paths import ABSENT, leaves
from regress_pipeline.grouping import grouped
from regress_pipeline.logs.formats.messages import read_history
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.calls import CallMatcher, unserved
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Message, ResultSource, ToolCall
from regress_pipeline.model.rulings import PersonsRulings, change_keys
from regress_pipeline.model.transcript import Round, Stop, Transcript, rounds_of
from regress_pipeline.replay.sources.needs import Needs, Waiting

_EXAMPLES, _LONGEST_EXAMPLE = 3, 2000
_IDENTIFIER = re.compile(r"(?=.*[\d@])(?!\d{4}-\d\d-\d\d).{4,}")


class RouteTools(Struct, dict=True):
    """What all the turns of one route share."""

    name: str
    route: RouteConfig
    cases: Sequence[Case]
    """All that the route has, so that a run on some of them asks what a whole run does."""
    people: PersonsRulings
    needs: Needs
    is_refereed: bool
    function: str | None
    """A hash of its `tool_function`."""

    def writes(self, calls: Iterable[ToolCall]) -> Counter[str]:
        """By tool, the calls that may have changed something."""
        return Counter(c.name for c in calls if c.name not in self.route.read_only and not c.has_failed)

    @cached_property
    def logged(self) -> dict[str, list[tuple[Case, ToolCall]]]:
        """By tool, production's calls that have a result."""
        cases = sorted(self.cases, key=lambda case: jsontext.digest(case.id))
        return dict(grouped((c.name, (case, c)) for case in cases for c in case.logged_calls if c.has_result))

    @cached_property
    def agreed(self) -> dict[str, Any]:
        """By look-up, its result where every case that made it got the same."""
        results: dict[str, dict[str, Any]] = defaultdict(dict)
        for case in self.cases:
            calls = [call for call in case.logged_calls if call.has_result]
            look_ups = [call for call in calls if call.name in self.route.read_only]
            follows_a_write = bool(look_ups and self.writes(calls_in(case)))
            for call in look_ups:
                is_first = not (follows_a_write or self.writes(_before(call, calls)))
                results[_key(call)][jsontext.dumps(call.result) if is_first else ""] = call.result
        return {
            key: next(iter(own.values())) for key, own in results.items() if len(own) == 1 and "" not in own
        }


class ToolResults:
    """The results for one sample of one case."""

    def __init__(self, tools: RouteTools, case: Case) -> None:
        self._tools, self._case, self._route = tools, case, tools.route
        self._logged, self._served = case.logged_calls, list[ToolCall]()

    @cached_property
    def _matcher(self) -> CallMatcher:
        return CallMatcher.of(self._case, self._route)

    def serve(self, played: Sequence[Round], last: Round) -> list[ToolCall] | Stop:
        """The last round's calls with their results, or why the turn ends. It may raise `Waiting`."""
        calls, served = last.tool_calls, [*self._served]
        made = [call for each in played for call in each.tool_calls]
        matches = [self._logged_call(call, made, served) for call in calls]
        if (counterparts := self._counterparts(calls, matches, served)) and self._tools.people.by_answer:
            so_far = Transcript([*played, last], Stop("changed", "a changed call"))
            keys = change_keys(Compared(self._case, self._route, is_refereed=False), so_far)
            person = self._tools.people.by_answer.get(self._tools.people.key_among(keys))
            if person and person.ruling == "same":
                matches, served = list(counterparts), served + unserved(counterparts, served)
        unlogged = [call for call, match in zip(calls, matches, strict=True) if match is None]
        matched, to_come = [match for match in matches if match], unserved(self._logged, served)
        if not self._ends_here(unlogged, matched, to_come):
            answered = []
            for call, match in zip(calls, matches, strict=True):
                with suppress(Waiting):  # The others' needs are met at the same time.
                    answered.append(self._with_result(call, match, made))
            if all(call.has_result for call in answered):
                if len(answered) < len(calls):
                    raise Waiting
                self._served = served
                return answered
        stop = self._stop([call.name for call in unlogged], matched, to_come)
        return stop._replace(kind="resumable") if counterparts and stop.kind == "changed" else stop

    def _with_result(self, call: ToolCall, match: ToolCall | None, made: list[ToolCall]) -> ToolCall:
        for name, source in _SOURCES.items():
            if (result := source(self, call, match, made)) is not ABSENT:
                return call.model_copy(update={"result": result, "result_from": name})
        return call

    def _from_function(self, call: ToolCall, _: ToolCall | None, made: list[ToolCall]) -> Any:
        """It is run once for each place in a case, as it may have side effects."""
        if self._route.tool_function is None:
            return ABSENT
        place = jsontext.digest([self._case.id, [_bare(each) for each in made]])
        result = self._tools.needs.answer("function", self._tools.name, call=_bare(call), place=place)
        return ABSENT if result is None else result

    def _from_turn(self, _: ToolCall, match: ToolCall | None, __: list[ToolCall]) -> Any:
        return match.result if match else ABSENT

    def _from_conversation(self, call: ToolCall, _: ToolCall | None, made: list[ToolCall]) -> Any:
        for earlier in reversed([*self._history, *made]) if call.name in self._route.read_only else ():
            if self._tools.writes([earlier]):
                break
            if earlier.has_result and _key(earlier) == _key(call):
                return earlier.result
        return ABSENT

    def _from_other_case(self, call: ToolCall, _: ToolCall | None, made: list[ToolCall]) -> Any:
        """Only where the arguments say what it is about: another case's `get_balance()` is not this one's."""
        is_named = any(_IDENTIFIER.fullmatch(str(value)) for _, value in leaves(call.args))
        if not is_named or self._tools.writes([*self._history, *made]):
            return ABSENT
        return self._tools.agreed.get(_key(call), ABSENT)

    def _from_stand_in(self, call: ToolCall, _: ToolCall | None, made: list[ToolCall]) -> Any:
        """It never sees what production went on to do in this case, which would give that away."""
        case, tools = self._case, self._tools
        if not tools.is_refereed:
            return ABSENT
        if (tool := next((t for t in case.offered(self._route) if t.name == call.name), None)) is None:
            return f"Error: there is no tool named {call.name}." if case.offered(self._route) else ABSENT
        others = (c for other, c in tools.logged.get(call.name, []) if not _is_same_talk(case, other))
        return tools.needs.answer(
            "stand-in",
            tools.name,
            tool=tool.model_dump(exclude_none=True),
            examples=[
                _bare(c) | {"result": clip(jsontext.as_text(c.result), _LONGEST_EXAMPLE)}
                for c in islice(others, _EXAMPLES)
            ],
            request=case.question,
            earlier_calls=[_bare(c) | {"result": c.result} for c in (*self._history, *made)],
            call=_bare(call),
        )

    @cached_property
    def _history(self) -> list[ToolCall]:
        return calls_in(self._case)

    def _logged_call(self, call: ToolCall, made: list[ToolCall], served: list[ToolCall]) -> ToolCall | None:
        """Production's call that this one repeats."""
        logged, writes = self._logged, self._tools.writes
        if self._tools.is_refereed and not self._case.stops_at_the_call:
            # What production saw, or was refused, after other writes than this model's would be false now.
            done, is_look_up = writes(made), call.name in self._route.read_only
            logged = [
                each
                for each in logged
                if each.name == call.name
                and (not (is_look_up or each.has_failed) or writes(_before(each, logged)) == done)
            ]
        match = self._matcher.logged_call(call, logged, served)
        served += [match] if match else []
        return match

    def _counterparts(
        self, calls: list[ToolCall], matches: list[ToolCall | None], served: list[ToolCall]
    ) -> list[ToolCall]:
        """For each call, a logged one to the same tool that has a result, if some are changed."""
        changed = [call for call, match in zip(calls, matches, strict=True) if match is None]
        if not changed or not (to_come := rounds_of(unserved(self._logged, served))):
            return []
        due = {id(new): old for old, new in self._matcher.pairs(to_come[0].tool_calls, changed)[0]}
        found = [match or due.get(id(call)) for call, match in zip(calls, matches, strict=True)]
        with_results = [call for call in found if call and call.has_result]
        return with_results if len(with_results) == len(calls) else []

    def _ends_here(self, unlogged: list[ToolCall], matched: list[ToolCall], to_come: list[ToolCall]) -> bool:
        """Whether production's record ends at such calls, so that they are the answer."""
        if self._case.stops_at_the_call or not all(match.has_result for match in matched):
            return True
        if not (self._logged or self._tools.logged or self._history or self._route.tool_function):
            return True
        writes = self._tools.writes
        is_last = writes(unlogged).keys() - {call.name for call in to_come if call.has_result}
        return bool(is_last and writes(call for call in to_come if not call.has_result))

    def _stop(self, unlogged: list[str], matched: list[ToolCall], to_come: list[ToolCall]) -> Stop:
        if unlogged:
            # A look-up in place of a logged one, or of an answer, is not a further one.
            is_allowed = self._logged and not self._tools.is_refereed
            further = set(self._route.read_only if is_allowed else ()) - {call.name for call in to_come}
            if changed := [name for name in unlogged if name not in further]:
                return Stop("changed", f"called {changed[0]} in a way that production did not")
            last = max(call.round or 0 for call in self._logged)
            unreached = min((call.round or 0 for call in to_come), default=last + 1)
            return Stop(
                "look-up", f"a further look-up with {unlogged[0]} has no result in the case", unreached
            )
        bare = next(call.name for call in matched if not call.has_result)
        return Stop("no-result", f"the case has no result for {bare}", max(c.round or 0 for c in matched) + 1)


_SOURCES: dict[ResultSource, Callable[[ToolResults, ToolCall, ToolCall | None, list[ToolCall]], Any]] = {
    "function": ToolResults._from_function,
    "turn": ToolResults._from_turn,
    "conversation": ToolResults._from_conversation,
    "other-case": ToolResults._from_other_case,
    "stand-in": ToolResults._from_stand_in,
}


def calls_in(case: Case) -> list[ToolCall]:
    """The calls of a case's history, with their results."""
    calls: list[ToolCall] = []
    for message in read_history(case.history):
        calls += message.calls
        for result in message.results:
            waiting = (n for n, c in enumerate(calls) if not c.has_result and result.call_id in (None, c.id))
            if (place := next(waiting, None)) is not None:
                calls[place] = calls[place].model_copy(update={"result": Message("tool", [result]).text})
    return calls


def _before(call: ToolCall, calls: Sequence[ToolCall]) -> list[ToolCall]:
    return [earlier for earlier in calls if (earlier.round or 0) < (call.round or 0)]


def _is_same_talk(case: Case, other: Case) -> bool:
    """Whether the other case is this one, or a turn of the same conversation."""
    return other.id == case.id or _opening(other) == _opening(case)


def _opening(case: Case) -> str:
    return jsontext.as_text(next((m.content for m in case.history if m.role == "user"), case.question))


def _bare(call: ToolCall) -> dict[str, Any]:
    return {"name": call.name, "args": call.args}


def _key(call: ToolCall) -> str:
    return jsontext.dumps([call.name, Declared().canonical(call.args)])
