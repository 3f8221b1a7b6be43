from typing import Any

from pydantic import Field

from regress_pipeline.checks.check import Score, Subject
from regress_pipeline.checks.judges.kinds import Ask, AskedCheck, Blocks, served_to
from regress_pipeline.checks.judges.question import Grade, NoGrade, loss_in, reason_in
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding

_TASK = """Two assistants replied to the same input. Decide which reply is better by the criteria.
Neither their order nor their length is a reason to prefer one.
Answer with one JSON object and nothing else:
{"reason": "<a sentence or two>", "winner": "<A, B or tie>"}"""

_RESULTS = ({"A": "win", "B": "loss", "TIE": "tie"}, {"A": "loss", "B": "win", "TIE": "tie"})


def _winner(grade: Grade) -> str:
    winner = str(grade["winner"]).strip().upper()
    if winner not in {"A", "B", "TIE"}:
        raise NoGrade("its `winner` is not A, B or tie")
    return winner


class Pairwise(AskedCheck):
    """The reply does not lose to the other model's in both orders."""

    type_name = "pairwise"
    sees_both = True

    value: str = Field(default="Which reply is more correct and more helpful?", min_length=1)
    advisory: bool = True

    def standard(self, case: Case) -> Blocks:
        return {"criteria": self.value}

    def material(self, subject: Subject) -> Blocks:
        if subject.other is None or subject.other.error is not None:
            raise NoGrade("the other model has no reply to compare with")
        return super().material(subject) | {"other_output": self.shown(subject.other)}

    def tool_results(self, subject: Subject) -> list[dict[str, Any]]:
        """Those of either reply, in an order that does not tell whose they were."""
        replies = filter(None, (subject.reply, subject.other))
        both = {jsontext.dumps(call): call for reply in replies for call in served_to(subject.case, reply)}
        return [both[text] for text in sorted(both)]

    def score(self, subject: Subject, ask: Ask) -> Score:
        """Its finding's `actual` is the result in each order. The other side asks the same two questions."""
        shared = self.material(subject)
        own, other = shared.pop("output"), shared.pop("other_output")
        is_moot = own == other or (subject.other and subject.other.transcript.stopped)
        pairs = [] if is_moot else [{"reply_A": own, "reply_B": other}, {"reply_A": other, "reply_B": own}]
        grades = ask(
            *(
                self.question(_TASK, shared | pair, "winner", _winner, subject, "the losing reply")
                for pair in pairs
            )
        )
        orders = [_RESULTS[place][_winner(grade)] for place, grade in enumerate(grades)]
        if orders != ["loss", "loss"]:
            return Score.of(True, Finding("lost-pairwise", "did not lose in both orders", actual=orders))
        kind = loss_in(grades[0]) or loss_in(grades[1]) or "lost-pairwise"
        return Score.of(False, Finding(kind, f"lost in both orders. {reason_in(grades[0])}", actual=orders))
