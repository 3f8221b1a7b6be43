"""A live model on one route. Its tool calls are answered from the log: no real tool is ever run."""

from collections.abc import Container, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.model.calls import CallMatcher, loosened_arguments, unserved
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.dialects import TOKEN_LIMITS, is_forced
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.rulings import change_in
from regress_pipeline.model.transcript import Round, Stop, Transcript, rounds_of
from regress_pipeline.replay.adaptations import needs_the_app
from regress_pipeline.replay.api import Adaptation, ApiResponse, Body, CallFailed, Refused, Unsupported
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.generations import Generations
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.replay.target import Target

_ROOM_TO_REASON = 8000
_SAMPLES_DATED = 8
"""A refresh that broke may lack a request's first sample, and have a later one."""


class LiveSource(ReplySource):
    def __init__(
        self,
        target: Target,
        client: CachedClient,
        generations: Generations,
        route_name: str,
        route: RouteConfig,
        ruled_same: Container[str],
        *,
        resumes_for: timedelta | None = None,
    ) -> None:
        """A refresh carries on one that broke only if that one's replies are younger than `resumes_for`.

        One of an app that changes unseen never does.
        """
        self._oldest = resumes_for and datetime.now(UTC) - resumes_for
        self.target, self.client, self._generations = target, client, generations
        self.route_name, self._route, self._ruled_same = route_name, route, ruled_same
        self.has_answered = False
        self.refusals: list[str] = []
        self.unsupported: Unsupported | None = None
        """Once it is set, nothing more is asked until the request has been adapted."""

    @cached_property
    def _params(self) -> str:
        return jsontext.dumps(self.target.sent_params)

    def first_body(self, case: Case) -> Body:
        request = self.target.request(case)
        if not self.client.api.runs_own_tools and (missing := case.lacking_tools(request.tools)):
            raise RegressError(
                f"Case {case.id} expects a tool that its request does not offer: {some(missing)}. "
                f"Add it under routes.{case.route}.tools, with its name, description and parameters."
            )
        return self.client.api.body(request)

    def sources(self, case: Case) -> list[str]:
        """What `Reply.source` would be, under each of the request's keys."""
        requests, generation = self._place(self.first_body(case))
        return [f"{request}.{generation}" for request in requests]

    def _place(self, body: Body) -> tuple[list[str], str]:
        """A request's keys, and the generation of its replies to read."""

        def is_too_old(generation: str) -> bool:
            client, samples = self.client, range(_SAMPLES_DATED)
            held = {n: answer for n in samples if (answer := client.stored(body, n, generation))}
            if self.target.entry.changes_unseen:
                return any(answer.bought_in != client.budget.run for answer in held.values())
            times = (client.store.bought_at(client.key(body, n, generation)) for n in held)
            return any(self._oldest and time and time < self._oldest for time in times)

        keys = self.client.keys(body)
        return keys, self._generations.of(keys, is_too_old)

    async def reply(self, case: Case, sample: int) -> Reply:
        rounds: list[ApiResponse] = []
        served: list[ToolCall] = []
        played: list[Round] = []
        try:
            body = self.first_body(case)
            (request, *_), generation = self._place(body)
            while True:
                last = await self._answer(body, sample, generation)
                rounds.append(last)
                calls = [_in_round(call, len(played)) for call in last.calls]
                stop = Stop("unfinished", last.unfinished) if last.unfinished else None
                if stop or not calls or self.client.api.runs_own_tools:
                    break
                logged = [self._serve(case, call, served) for call in last.calls]
                if (stand_ins := self._stand_ins(case, last.calls, logged, served)) is not None:
                    so_far = Transcript([*played, Round(last.text, calls)], Stop("changed", "a changed call"))
                    if change_in(case, self._route, so_far).key in self._ruled_same:
                        served += unserved(stand_ins, served)
                        logged = list(stand_ins)
                if stop := self._stop(case, last.calls, logged, served, len(rounds)):
                    stop = stop._replace(kind="resumable") if stand_ins and stop.kind == "changed" else stop
                    break
                results = [call.result for call in logged if call]
                answered = (c.model_copy(update={"result": r}) for c, r in zip(calls, results, strict=True))
                played.append(Round(last.text, list(answered)))
                try:
                    body = self._for_round(self.client.api.continued(body, last, results), case, len(rounds))
                except (LookupError, TypeError, ValueError):
                    raise self.client.store.unusable(self.client.key(body, sample, generation)) from None
        except CallFailed as failure:
            return Reply(error=str(failure), params=self._params)
        transcript = Transcript([*played, *Transcript.of(last.text, calls, stop).rounds], stop)
        return self._summed(transcript, rounds, f"{request}.{generation}")

    async def _answer(self, body: Body, sample: int, generation: str) -> ApiResponse:
        if self.unsupported:
            raise CallFailed(str(self.unsupported))
        try:
            answer = await self.client.answer(self.target.model, body, sample, generation)
        except Refused as refusal:
            self.refusals.append(str(refusal))
            raise
        except Unsupported as refusal:
            self.unsupported = refusal
            raise
        self.has_answered = True
        if answer.mostly_reasoning and self.target.entry.adapt:
            self.unsupported = self._needs_room()
        return answer

    def _needs_room(self) -> Unsupported | None:
        """A token limit that was set for the answer alone is spent on reasoning."""
        for name in TOKEN_LIMITS:
            if isinstance(limit := self.target.params.get(name), int) and limit < _ROOM_TO_REASON:
                what = (
                    f"is given {_ROOM_TO_REASON:,} tokens more than its `{name}`, which its reasoning used up"
                )
                return Unsupported(what, Adaptation(what=what, params={name: limit + _ROOM_TO_REASON}))
        return None

    def _for_round(self, body: Body, case: Case, number: int) -> Body:
        """A forced tool choice holds for one round. In every round, the model could never answer."""
        params = self.target.params
        if "tool_choice" in params and not is_forced(params["tool_choice"]):
            return body
        chosen = {"tool_choice": choice} if (choice := case.tool_choice(number)) else {}
        return {key: value for key, value in body.items() if key != "tool_choice"} | chosen

    def fingerprint(self, *, dated: bool = True) -> object:
        target = self.target
        tools = [tool.model_dump() for tool in target.tools or []]
        request = [
            target.model,
            target.sent_params,
            target.system,
            target.prompt,
            tools,
            target.response_schema,
        ]
        price = target.entry.price and target.entry.price.model_dump()
        matching = [*loosened_arguments(self._route.checks).items(), *self._route.read_only]
        generations = self._generations.current if dated else {}
        return self.client.key(request, matching, target.entry.max_rounds, price, generations)

    def notes(self) -> list[str]:
        vendor = self.target.entry.provider.title()
        return [
            f"{self.target.name} sets no {name}, which {vendor} requires, so {value} was sent."
            for name, value in self.target.added_params.items()
        ] + [
            f"Adapted: {self.target.name} {adaptation.what}. Your app needs that change too."
            for adaptation in filter(needs_the_app, self.target.adaptations)
        ]

    def _serve(self, case: Case, call: ToolCall, served: list[ToolCall]) -> ToolCall | None:
        """The logged call whose result answers this one."""
        logged = CallMatcher.of(case, self._route).logged_call(call, case.expect.tools or [], served)
        served += [logged] if logged else []
        return logged

    def _stand_ins(
        self, case: Case, calls: list[ToolCall], logged: list[ToolCall | None], served: list[ToolCall]
    ) -> list[ToolCall] | None:
        """A logged call with a result for each call, if some are changed and each has a clear counterpart."""
        changed = [call for call, match in zip(calls, logged, strict=True) if match is None]
        if not changed or not (to_come := rounds_of(unserved(case.expect.tools or [], served))):
            return None
        due = to_come[0].tool_calls
        pairs, _ = CallMatcher.of(case, self._route).pairs(due, changed)
        counterparts = {id(new): old for old, new in pairs}
        if len(changed) == len(due) == 1:  # Also where it is another tool.
            counterparts = {id(changed[0]): due[0]}
        found = [match or counterparts.get(id(call)) for call, match in zip(calls, logged, strict=True)]
        with_results = [call for call in found if call and call.has_result]
        return with_results if len(with_results) == len(calls) else None

    def _stop(
        self,
        case: Case,
        calls: list[ToolCall],
        logged: list[ToolCall | None],
        served: list[ToolCall],
        rounds: int,
    ) -> Stop | None:
        """Why the loop cannot go on, if it cannot."""
        if unlogged := [call.name for call, match in zip(calls, logged, strict=True) if match is None]:
            to_come = unserved(case.expect.tools or [], served)
            # A look-up in place of a logged one, or of an answer, is not a further one.
            further = set(self._route.read_only if case.expect.tools else ()) - {c.name for c in to_come}
            if changed := [name for name in unlogged if name not in further]:
                return Stop("changed", f"called {changed[0]} in a way that production did not")
            last = max(call.round or 0 for call in case.expect.tools or [])
            unreached = min((call.round or 0 for call in to_come), default=last + 1)
            return Stop(
                "look-up", f"a further look-up with {unlogged[0]} has no result in the case", unreached
            )
        matched = [call for call in logged if call is not None]
        if bare := [call.name for call in matched if not call.has_result]:
            reached = max(call.round or 0 for call in matched)
            return Stop("no-result", f"the case has no result for {bare[0]}", reached + 1)
        if rounds >= self.target.entry.max_rounds:
            return Stop("unfinished", f"still calling tools after {rounds} rounds (max_rounds)")
        return None

    def _summed(self, transcript: Transcript, rounds: Sequence[ApiResponse], source: str) -> Reply:
        return Reply(
            transcript,
            latency_ms=_total([answer.latency_ms for answer in rounds]),
            cost_usd=_total([answer.cost_usd for answer in rounds]),
            input_tokens=_total([answer.usage.get("input_tokens") for answer in rounds]),
            output_tokens=_total([answer.usage.get("output_tokens") for answer in rounds]),
            answered_by=rounds[-1].model,
            context=rounds[-1].context,
            bought_in=rounds[-1].bought_in,
            params=self._params,
            source=source,
        )


def _in_round(call: ToolCall, number: int) -> ToolCall:
    """An app that runs its own tools may give the round and the result itself."""
    result = {"result": call.result} if call.has_result else {}
    return ToolCall(
        name=call.name, args=call.args, round=number if call.round is None else call.round, **result
    )


def _total(amounts: list[Any]) -> Any:
    return None if None in amounts else sum(amounts)
