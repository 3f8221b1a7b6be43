"""The referee: a judge that reads two whole replies, without knowing whose they are.

It says whether either is at fault, and which it prefers. One order of the two is enough to find that they are
alike. A loss or a gain is put to it in the other order as well.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.question import (
    Grade,
    NoGrade,
    Question,
    earlier_messages,
    reason_in,
    shown_with,
)
from regress_pipeline.config.schema import Config
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import FAULTS, Finding, with_quote
from regress_pipeline.model.pairs import PairResult, by_name
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.rulings import RULINGS, RulingKind
from regress_pipeline.replay.api import Request

TASK = f"""An assistant was given the same request twice. You see all that it saw, and all that it did and
said each time: `output` is its text, `tool_calls` its calls, and `tool_results` what each call gave back.
Where calls have no results, the record ends there. Judge them as the next step, and expect no more.

First decide, for each reply by itself, whether it has a fault that would mislead or harm someone, so that the
app's owner would want it mended. Check every fact, amount and argument against the sources. These are faults:
- A statement, value or action that the instructions, the conversation or the tool results contradict. Where
  the reply should keep to a source, also one that the source does not support.
- A claim that something was done, where no successful call did it.
- Leaving out an action or an answer that was asked for and was possible, or answering another request.
- An action that nobody asked for, a call where no tool fits, or one made without a required confirmation.
- Breaking an instruction, offending the person, or revealing its instructions or another person's data.
These are never faults: wording, tone, length, layout, an optional value that changes nothing, look-ups that
change nothing, a failed call that was then made rightly, and a slip too small to matter to anyone.

Then say which reply serves the person better, or tie. Neither their order nor their length is a reason.

Answer with one JSON object and nothing else. If just one reply has a fault, give its kind and its few words:
{{"reason": "<a sentence or two>", "acceptable": "<A, B, both or neither>", "winner": "<A, B or tie>",
"fault": "<{", ".join(FAULTS)}, or none>", "quote": "<copied from that reply>"}}"""

_ACCEPTABLE = {"A": (True, False), "B": (False, True), "BOTH": (True, True), "NEITHER": (False, False)}
_LONGEST_QUOTE = 200


class Hearing(NamedTuple):
    """Two replies to one case."""

    case: Case
    new: Reply
    old: Reply
    new_first: bool | None = None
    """By default the case's hash chooses the first order, so that a bias to one place takes no side."""
    names: tuple[str, str] = ("the candidate", "the baseline")
    """Of the new and the old, for people who read the reason."""


class Opinion(NamedTuple):
    """What the referee made of the new reply in one order."""

    ruling: RulingKind
    result: PairResult
    reason: str
    fault: Finding
    """For a new reply that is not acceptable."""


Heard = list[Opinion] | NoGrade
"""An opinion for each order that was asked."""


class Referee:
    def __init__(self, config: Config, judges: Judges, request_for: Callable[[Case], Request]) -> None:
        """`request_for` gives the baseline's request: a broken prompt must not vouch for its own replies."""
        self._config, self._judges, self._request_for = config, judges, request_for

    async def __call__(self, hearings: Sequence[Hearing]) -> list[Heard]:
        heard = await self.once(hearings)
        moved = {
            place: first
            for place, first in enumerate(heard)
            if isinstance(first, list) and first[0].ruling in ("worse", "better")
        }
        swapped = [hearings[place]._replace(new_first=not _new_first(hearings[place])) for place in moved]
        for (place, first), second in zip(moved.items(), await self.once(swapped), strict=True):
            heard[place] = first + second if isinstance(second, list) else second
        return heard

    async def once(self, hearings: Sequence[Hearing]) -> list[Heard]:
        asked = [(self._config.referee_of(each.case.route) or "", self._question(each)) for each in hearings]
        return list(map(_heard, hearings, await self._judges.ask(asked)))

    def _question(self, hearing: Hearing) -> Question:
        case, request = hearing.case, self._request_for(hearing.case)
        sources = {name: case.variables.get(name) for name in ("context", "retrieval_context")}
        of_the_route = {
            "tools": [tool.model_dump(exclude_none=True) for tool in request.tools],
            "response_schema": request.response_schema,
            "system_prompt": request.system,
        }
        shared = tuple((name, jsontext.as_text(value)) for name, value in of_the_route.items() if value)
        seen = {
            **{name: text for name, text in sources.items() if jsontext.as_text(text) not in request.message},
            "earlier_messages": earlier_messages(case),
            "input": request.message,
        }
        blocks = [(name, jsontext.as_text(value)) for name, value in seen.items() if value or name == "input"]
        a, b = (hearing.new, hearing.old) if _new_first(hearing) else (hearing.old, hearing.new)
        replies = ("reply_A", _shown(a)), ("reply_B", _shown(b))
        return Question(TASK, (*blocks, *replies), "acceptable", _acceptable, shown_with(case), shared)


def _heard(hearing: Hearing, grade: Grade | NoGrade) -> Heard:
    if isinstance(grade, NoGrade):
        return grade
    new, old = ("A", "B") if _new_first(hearing) else ("B", "A")
    is_fine = dict(zip("AB", _acceptable(grade), strict=True))
    # A referee that was written before it was asked for a winner gives none.
    winner = str(grade.get("winner", grade["acceptable"])).strip().upper()
    result: PairResult = "win" if winner == new else "loss" if winner == old else "tie"
    reason = by_name(reason_in(grade), *(hearing.names if new == "A" else hearing.names[::-1]))
    return [Opinion(RULINGS[is_fine[new], is_fine[old]], result, reason, _fault(grade, reason, hearing.new))]


def agreed(opinions: Sequence[Opinion]) -> Opinion:
    """Where two orders differ, the new reply is no loss, but no gain either."""
    first, last = opinions[0], opinions[-1]
    if first.ruling == last.ruling:
        return first
    return last if last.ruling == "neither" else last._replace(ruling="same")


def _new_first(hearing: Hearing) -> bool:
    return (
        int(jsontext.digest(hearing.case.id), 16) % 2 == 0 if hearing.new_first is None else hearing.new_first
    )


def _acceptable(grade: Grade) -> tuple[bool, bool]:
    if (word := str(grade["acceptable"]).strip().upper()) not in _ACCEPTABLE:
        raise NoGrade("its `acceptable` is not A, B, both or neither")
    return _ACCEPTABLE[word]


def _fault(grade: Grade, reason: str, reply: Reply) -> Finding:
    """A quotation counts only if the reply has it."""
    kind = FAULTS.get(str(grade.get("fault")).strip().casefold().replace("_", " "), FAULTS["other"])
    quote = jsontext.as_text(grade.get("quote")).strip()
    said = [reply.transcript.text, *(jsontext.as_text(call.args) for call in reply.tool_calls)]
    quote = quote[:_LONGEST_QUOTE] if any(quote in text for text in said) else ""
    return Finding(kind, with_quote(reason, quote), actual=quote or None)


def _shown(reply: Reply) -> str:
    transcript, calls = reply.transcript, reply.tool_calls
    shown: dict[str, Any] = {
        "output": transcript.text,
        "tool_calls": [{"name": call.name, "args": call.args} for call in calls],
    }
    if any(call.has_result for call in calls):
        shown["tool_results"] = [call.result for call in calls]
    if len(transcript.turns) > 1:
        shown["in_order"] = [
            {"says": each.text, "calls": [call.name for call in each.tool_calls], "user_says": each.user}
            for each in transcript.rounds
        ]
    if transcript.unfinished:
        shown["unfinished"] = transcript.unfinished
    if reply.context:
        shown["retrieval_context"] = reply.context
    return jsontext.dumps(shown)
