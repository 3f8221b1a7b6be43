"""How the two models' habits differ, which no check asks. It calls no model, and does not gate."""

from collections.abc import Mapping, Sequence

from regress_pipeline.gate.statistics import sign_test
from regress_pipeline.model.diff import Habit
from regress_pipeline.model.sample import Sample
from regress_pipeline.model.tool_names import by_name
from regress_pipeline.storage.database import connect, sql_file
from regress_pipeline.storage.tables import build_table

_FALSE_ALARMS = 0.025
"""The chance that equal models show any habit, on any route."""
_COLUMNS = dict.fromkeys(("route", "conversation", "case_id", "side", "text"), "string")


def changed_habits(samples: Sequence[Sample], conversations: Mapping[str, str]) -> list[Habit]:
    """On first samples, by a sign test over `conversations`, which are given by case."""
    firsts = [sample for sample in samples if sample.number == 0 and sample.reply.error is None]
    tools = {call.name for sample in firsts for call in sample.reply.tool_calls}
    hand_offs = {name for name in tools if (found := by_name(name)) and found.kind == "hand-off"}
    turns = [
        {
            "route": sample.case.route,
            "conversation": conversations.get(sample.case.id, sample.case.id),
            "case_id": sample.case.id,
            "side": sample.side,
            "text": "\n\n".join(each.text for each in rounds if each.text),
            "calls": sum(len(each.tool_calls) for each in rounds),
            "hands_off": any(call.name in hand_offs for each in rounds for call in each.tool_calls),
        }
        for sample in firsts
        for rounds in filter(None, sample.transcript.turns)
    ]
    with connect() as database:
        database.register("turns", build_table(turns, _COLUMNS | {"calls": "int64", "hands_off": "bool"}))
        rows = database.execute(sql_file(__package__, "habits.sql")).fetchall()
    return [
        Habit(route=route, habit=habit, baseline=old, candidate=new, example=moved[len(moved) // 2])
        for route, habit, old, new, up, down, moved in rows
        if _matters(habit, *sorted((old, new)))
        and 2 * len(rows) * (sign_test(up, down) if new > old else sign_test(down, up)) < _FALSE_ALARMS
    ]


def _matters(habit: str, low: float, high: float) -> bool:
    if habit in ("length", "calls"):
        return high >= 1.15 * low and high - low >= (10 if habit == "length" else 0.1)
    return high - low >= (0.05 if high >= 2 * low else 0.1)
