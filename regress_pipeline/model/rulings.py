"""A change is an answer that differs from production's. A ruling says which of the two is acceptable."""

import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any, Literal, NamedTuple

from pydantic import AwareDatetime, BaseModel

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.answers import answer_key, production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.transcript import Round, Transcript, rounds_of

FORMAT = 1
REFEREE = "referee"
_KEY = "[0-9a-f]{20}"

RulingKind = Literal["same", "better", "worse", "neither"]
RULINGS: dict[tuple[bool, bool], RulingKind] = {
    (True, True): "same",
    (True, False): "better",
    (False, True): "worse",
    (False, False): "neither",
}
"""By whether the changed answer is acceptable, and whether production's is."""
Unruled = Literal["orders", "label", "critical", "failed"]
"""Why the referee leaves a change to a person: its two orders disagreed, a label or a number's scale moved,
the case is critical, or it could not be reached or read."""


class Ruling(NamedTuple):
    """The word on one changed answer: the referee's, until the gate lays a person's over it."""

    answer: str
    """The change's key."""
    kind: RulingKind | None = None
    reason: str | None = None
    """That of the ruling, or why the referee gave none."""
    unruled: Unruled | None = None
    person: str | None = None


def accepts_change(ruling: RulingKind | None) -> bool:
    return ruling in ("same", "better")


def rejects_production(ruling: RulingKind | None) -> bool:
    return ruling in ("better", "neither")


def change_keys(compared: Compared, reply: Transcript, *, in_text: bool = False) -> list[str]:
    """The keys under which a ruling on this answer may stand. Rulings hold them, so they cannot change.

    A new ruling takes the first, which is of the compared parts alone. The second is of every call and
    argument. Unless the change is `in_text`, neither has the prose beside the calls, which is always new.
    """
    case, route, production = compared.case, compared.route, production_answer(compared.case)
    ours, theirs = (compared.answer(each, in_text=in_text) for each in (reply, production))
    return [_change_key(case, route, a, b, in_text) for a, b in ((ours, theirs), (reply, production))]


def _change_key(
    case: Case, route: RouteConfig, reply: Transcript, production: Transcript, in_text: bool
) -> str:
    """Of a tool loop, it covers the rounds up to the last that differs.

    A loop that stopped at a changed call thus has the same key as one that went on as production did.
    """
    ours, theirs = rounds_of(reply.tool_calls), rounds_of(production.tool_calls)
    if not ours or (in_text and not reply.stopped):
        return _key(case, answer_key(case, route, reply))

    def key_of(rounds: Sequence[Round]) -> str:
        return answer_key(case, route, Transcript.of("", _calls(rounds)))

    theirs = theirs[: len(ours)] if reply.stopped else theirs
    both = enumerate(zip_longest(ours, theirs))
    differing = [n for n, (a, b) in both if not (a and b and key_of([a]) == key_of([b]))] or [len(ours) - 1]
    end = differing[-1] + 1
    return _key(case, [key_of(ours[:end]), end])


def production_key(case: Case) -> str:
    """Of the question and what the case expects."""
    return _key(case, {"expected": answer_key(case, RouteConfig(), production_answer(case))})


def pair_key(case: Case, candidate: str, baseline: str) -> str:
    """Of the question and the two replies that a judge is shown."""
    return _key(case, {"pair": [candidate, baseline]})


class SheetKey(NamedTuple):
    """What a row of a sheet is about, whatever has run since. No spreadsheet takes its text for a value."""

    answers: list[str]
    production: str | None
    """Empty for a pair of replies, and None if the row does not say."""

    def __str__(self) -> str:
        if self.production == "":
            return f"pair-{self.answers[0]}"
        return f"answer-{'-'.join(self.answers)}-for-{self.production}"

    @classmethod
    def read(cls, text: str) -> "SheetKey | None":
        """An answer's own key will do too."""
        if found := re.fullmatch(rf"answer((?:-{_KEY})+)-for-({_KEY})", text):
            return cls(found[1].split("-")[1:], found[2])
        if found := re.fullmatch(f"pair-({_KEY})", text):
            return cls([found[1]], "")
        return cls([text], None) if re.fullmatch(_KEY, text) else None


def _key(case: Case, answer: Any) -> str:
    asked = case.model_dump(include={"route", "input", "vars", "prefix", "suffix", "system"})
    history, tools = [m.as_json() for m in case.history], sorted(tool.name for tool in case.tools or [])
    return jsontext.digest([dict(sorted(asked.items())), history, tools, answer, *case.attached])[:20]


def _calls(rounds: Sequence[Round]) -> list[ToolCall]:
    return [call for each in rounds for call in each.tool_calls]


class PersonsRuling(BaseModel, defer_build=True):
    """A line of a file in `data/rulings/`."""

    format: int = FORMAT
    case: str
    """For people to read. The keys say what the ruling holds for."""
    ruling: RulingKind
    reason: str | None
    author: str
    time: AwareDatetime
    answer: str
    production: str
    """Empty in a ruling on a pair, which says nothing of production."""
    right_answer: str | None = None
    """As a person typed it, in the ruling that accepts it."""
    referee: RulingKind | None = None
    """Its word, if the answer was in the sample of what it excused. It is not asked about it again."""


class PersonsRulings:
    """A later ruling outranks an earlier one."""

    def __init__(self, rulings: Iterable[PersonsRuling] = ()) -> None:
        in_order = sorted(rulings, key=lambda ruling: ruling.time)
        self.by_answer = {ruling.answer: ruling for ruling in in_order}
        self._by_production = {ruling.production: ruling for ruling in in_order}

    def key_among(self, keys: Sequence[str]) -> str:
        """Of an answer's keys, the one that was last ruled on, or else the first."""
        ruled = filter(None, map(self.by_answer.get, keys))
        last = max(ruled, key=lambda ruling: ruling.time, default=None)
        return last.answer if last else keys[0]

    def on_production(self, case: Case) -> PersonsRuling | None:
        """The last word on production's answer, whichever change it was given about."""
        return self._by_production.get(production_key(case)) if self._by_production else None
