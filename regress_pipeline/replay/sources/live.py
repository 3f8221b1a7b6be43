"""A live model on one route, played to the end of its turn, or of its whole conversation."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from msgspec import Struct

from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.model.calls import loosened_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall, placed
from regress_pipeline.model.dialects import TOKEN_LIMITS, is_forced
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Round, Stop, Transcript
from regress_pipeline.replay.adaptations import needs_the_app
from regress_pipeline.replay.api import Adaptation, ApiResponse, Body, CallFailed, Refused, Unsupported
from regress_pipeline.replay.client.cached import CachedClient, NotStored
from regress_pipeline.replay.client.generations import Generations
from regress_pipeline.replay.sources.conversations import as_messages, most_turns, next_message
from regress_pipeline.replay.sources.needs import Waiting
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.replay.sources.tool_results import RouteTools, ToolResults
from regress_pipeline.replay.target import Target

_ROOM_TO_REASON = 8000


class _Play(Struct):
    """How far a sample has got. It is kept while the sample waits, so that no round is gone through twice."""

    asked: Case
    """With the message and the history of the turn that is under way."""
    body: Body
    source: str
    generation: str
    results: ToolResults
    rounds: list[Round] = []
    turn_start: int = 0
    answers: list[ApiResponse] = []
    is_answered: bool = False
    """The last of the `answers` is to `body`."""


class LiveSource(ReplySource):
    def __init__(
        self, target: Target, client: CachedClient, generations: Generations, tools: RouteTools
    ) -> None:
        self.target, self.client, self._generations = target, client, generations
        self.route_name, self._route, self._tools = tools.name, tools.route, tools
        self._paused: dict[tuple[str, int], _Play] = {}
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
        requests, generation = self._generations.of(self.first_body(case))
        return [f"{request}.{generation}" for request in requests]

    async def reply(self, case: Case, sample: int) -> Reply:
        try:
            play = self._paused.pop((case.id, sample), None) or self._start(case)
            try:
                while (transcript := await self._next_round(play, case, sample)) is None:
                    play.is_answered = False
            except (Waiting, NotStored) as pause:
                self._paused[case.id, sample] = play
                if isinstance(pause, NotStored):
                    raise
                return Reply(Transcript.of(stop=Stop("waiting", "it waits for a result or the user")))
        except CallFailed as failure:
            return Reply(error=str(failure), params=self._params)
        return self._summed(transcript, play.answers, play.source)

    def _start(self, case: Case) -> _Play:
        body = self.first_body(case)
        (request, *_), generation = self._generations.of(body)
        return _Play(case, body, f"{request}.{generation}", generation, ToolResults(self._tools, case))

    async def _next_round(self, play: _Play, case: Case, sample: int) -> Transcript | None:
        """Gives the whole transcript if this round is its last."""
        if not play.is_answered:
            play.answers.append(await self._answer(play.body, sample, play.generation))
            play.is_answered = True
        last = play.answers[-1]
        calls = [_in_round(call, len(play.rounds)) for call in last.calls]
        stop = Stop("unfinished", last.unfinished) if last.unfinished else None
        needs_results = calls and not (stop or self.client.api.runs_own_tools)
        if needs_results and (stop := self._serve(play, Round(last.text, calls), sample)) is None:
            return None
        ending = Transcript.of(last.text, calls, stop).rounds
        rounds = [*play.rounds, *ending]
        if case.logged_turns and not stop and (said := next_message(case, rounds, self._tools.needs)):
            if len(Transcript(rounds).turns) < most_turns(case):
                self._next_turn(play, [*rounds[:-1], rounds[-1]._replace(user=said)], said)
                return None
            stop = Stop("unfinished", f"the conversation was not over after {most_turns(case)} turns")
        return Transcript(rounds, stop)

    def _serve(self, play: _Play, last: Round, sample: int) -> Stop | None:
        """Send the calls' results in the next request, or give the reason why the turn ends."""
        answered, number = play.results.serve(play.rounds, last), len(play.rounds) - play.turn_start + 1
        if isinstance(answered, Stop):
            return answered
        if number >= self.target.entry.max_rounds:
            return Stop("unfinished", f"still calling tools after {number} rounds (max_rounds)")
        try:
            body = self.client.api.continued(play.body, play.answers[-1], [call.result for call in answered])
        except (LookupError, TypeError, ValueError):
            raise self.client.store.unusable(self.client.key(play.body, sample, play.generation)) from None
        play.rounds.append(last._replace(tool_calls=answered))
        play.body = self._for_round(body, play.asked, number)
        return None

    def _next_turn(self, play: _Play, rounds: list[Round], said: str) -> None:
        asked = placed(self.target.message(play.asked), play.asked.input_attachments)
        history = [*play.asked.history, *as_messages(asked, rounds[play.turn_start :], play.turn_start)]
        play.asked = play.asked.model_copy(
            update={"input": said, "input_attachments": [], "history": history}
        )
        play.body = self.client.api.body(self.target.request(play.asked))
        play.rounds, play.turn_start = rounds, len(rounds)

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
        matching += [self._tools.function] if self._tools.function else []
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
