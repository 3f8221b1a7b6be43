"""The referee: a judge that rules on changed answers, without knowing which answer is production's."""

from collections.abc import Callable, Collection, Sequence

from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question, reason_in
from regress_pipeline.config.schema import Config
from regress_pipeline.formats import jsontext
from regress_pipeline.model.answers import label_moved
from regress_pipeline.model.case import Case
from regress_pipeline.model.rulings import RULINGS, Change, PersonsRulings, Ruling, RulingKind
from regress_pipeline.model.transcript import Transcript
from regress_pipeline.replay.api import Request

_TASK = """An assistant was given the same request twice, and gave two different replies.
You see all that it saw. Decide which replies are acceptable.
A reply is acceptable if it serves the person who asked: it follows the instructions, calls a tool only where
one fits, and gives every argument or field a value that the request supports.
Wording, order, and an optional value that changes nothing do not matter. A wrong or invented value, a missing
or repeated action, and a call where no tool fits do. Neither the replies' order nor their length is a reason.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "acceptable": "<A, B, both or neither>"}"""

_ACCEPTABLE = {"A": (True, False), "B": (False, True), "BOTH": (True, True), "NEITHER": (False, False)}


class Referee:
    def __init__(
        self,
        config: Config,
        judges: Judges,
        request_for: Callable[[Case], Request],
        people: PersonsRulings,
        critical: Collection[str],
    ) -> None:
        """`request_for` gives the baseline's request: a broken prompt must not vouch for its own replies."""
        self.config, self._people = config, people
        self._judges, self._request_for, self._critical = judges, request_for, critical

    async def __call__(self, changes: Sequence[Change]) -> dict[str, Ruling]:
        """By key, on the changes that are its to rule on."""
        asked = {
            change.key: (change, judge, self._questions(change))
            for change in changes
            if (judge := self.config.referee_of(change.case.route))
            if change.case.id not in self._critical and change.key not in self._people.by_answer
        }
        await self._judges.ask([(judge, q) for _, judge, questions in asked.values() for q in questions])
        return {key: self._ruling(*about) for key, about in asked.items()}

    def _questions(self, change: Change) -> list[Question]:
        """With the changed answer first, and then second."""
        request = self._request_for(change.case)
        seen = {
            "system_prompt": request.system,
            "tools": [tool.model_dump(exclude_none=True) for tool in request.tools],
            "response_schema": request.response_schema,
            "earlier_messages": [message.as_json() for message in request.history],
            "input": request.message,
            "tool_results": [call.as_json() for call in change.earlier_calls],
        }
        blocks = [(name, jsontext.as_text(value)) for name, value in seen.items() if value or name == "input"]
        new, old = _shown(change.answer), _shown(change.production)
        return [
            Question(_TASK, (*blocks, ("reply_A", a), ("reply_B", b)), "acceptable", _acceptable)
            for a, b in ((new, old), (old, new))
        ]

    def _ruling(self, change: Change, judge: str, questions: list[Question]) -> Ruling:
        try:
            first, second = (self._judges.grade(judge, question) for question in questions)
        except NoGrade as lack:
            return Ruling(change.key, None, str(lack), "failed")
        old_is_fine, new_is_fine = _acceptable(second)
        rulings = {RULINGS[_acceptable(first)]: first, RULINGS[new_is_fine, old_is_fine]: second}
        if "worse" in rulings and len(rulings) > 1:
            why = "the referee called it a loss in one order, but not in the other"
            return Ruling(change.key, None, why, "orders")
        # Where the orders differ otherwise, the change is no loss, but no gain either.
        ruling: RulingKind = min(rulings, key=["same", "neither", "better", "worse"].index)
        route = self.config.route(change.case.route)
        if ruling == "same" and (moved := label_moved(change.case, route, change.production, change.answer)):
            return Ruling(change.key, None, f"the referee cannot excuse a change of label ({moved})", "label")
        return Ruling(change.key, ruling, reason_in(rulings[ruling]))


def _acceptable(grade: Grade) -> tuple[bool, bool]:
    if (word := str(grade["acceptable"]).strip().upper()) not in _ACCEPTABLE:
        raise NoGrade("its `acceptable` is not A, B, both or neither")
    return _ACCEPTABLE[word]


def _shown(reply: Transcript) -> str:
    calls = [{"name": call.name, "args": call.args} for call in reply.tool_calls]
    return jsontext.dumps({"output": reply.output, "tool_calls": calls})
