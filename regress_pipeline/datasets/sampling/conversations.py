"""Whole conversations: which rows of the index make one, and joining their turns."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import numpy as np
import pyarrow as pa

from regress_pipeline.errors import RegressError
from regress_pipeline.logs.formats.messages import read_history
from regress_pipeline.logs.formats.values import Json
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.logs.turn import TOOL_CHOICE, Turn
from regress_pipeline.model.conversation import Attachment, RawMessage, ToolCall

_USER = ("user", "human")


class Conversation(Turn):
    """Its last turn, with all the earlier ones as history. So it is scrubbed just as a turn is."""


def conversations_in(rows: pa.Table) -> list[list[int]]:
    """The rows of each conversation of a route, or nothing if none has a second turn.

    The first row stands for it. Rows belong together by the logged id, or else by what the user has said.
    """
    named, said, before = (
        rows[name].to_pylist() for name in ("conversation_hash", "said_hash", "before_hash")
    )
    times = rows["time"].cast(pa.int64()).fill_null(0).to_numpy()
    by_id: dict[int, list[int]] = defaultdict(list)
    by_said: dict[int, list[int]] = defaultdict(list)
    for row in np.lexsort((rows["rank"].to_numpy(), times, np.array(before) != 0)).tolist():
        (by_id[named[row]] if named[row] else by_said[said[row]]).append(row)
    found, continued = list(by_id.values()), set(before)
    for last in (row for key, alike in by_said.items() if key not in continued for row in alike):
        chain = [last]
        # Where several conversations began alike, only the history says how this one was answered.
        while len(earlier := by_said.get(before[chain[-1]], ())) == 1:
            chain += earlier
        found.append(chain)
    return found if any(before) or any(len({said[row] for row in own}) > 1 for own in found) else []


def one_row_each(rows: pa.Table, conversations: list[list[int]]) -> pa.Table:
    """Rows as the index has them for turns, so that conversations are drawn in the same way."""
    values = {name: rows[name].to_pylist() for name in rows.column_names if name != "time"}

    def anywhere(name: str) -> list[bool]:
        return [any(values[name][row] for row in own) for own in conversations]

    tools = ({name for row in own for name in values["tools"][row].split(", ")} for own in conversations)
    asked = [hash(frozenset(values["input_hash"][row] for row in own)) for own in conversations]
    columns = {
        "tools": [", ".join(sorted(names - {""})) for names in tools],
        "multi_turn": [len(own) > 1 or bool(values["before_hash"][own[0]]) for own in conversations],
        **{name: anywhere(name) for name in ("edge", "disliked", "excluded")},
        **dict.fromkeys(("input_hash", "output_hash"), asked),
        **{name: [0] * len(asked) for name in ("conversation_hash", "before_hash")},
        **{name: [[]] * len(asked) for name in ("field_hash", "value_hash")},
        "json": [False] * len(asked),
    }
    firsts = rows.take([own[0] for own in conversations])
    for name, column in columns.items():
        kind = pa.string() if name == "tools" else firsts.field(name).type
        firsts = firsts.set_column(firsts.column_names.index(name), name, pa.array(column, kind))
    return firsts


def joined(turns: Sequence[Turn]) -> Conversation:
    """The conversation of some logged turns, named as the first. Their histories supply the others.

    A simulated user can only write, so all that the person attached comes with the first message.
    """
    are_timed = len({type(turn.ts) for turn in turns}) == 1 and turns[0].ts is not None
    in_order = sorted(turns, key=lambda turn: (turn.ts if are_timed else 0, len(turn.history)))
    exchanges: list[Json] = []
    for turn in in_order:
        try:
            earlier = exchanges_in(turn.history)
        except UnusableError as cause:
            raise RegressError(
                f"In the history of the logged turn {turn.request_id}, {cause}. Mend or remove that turn."
            ) from None
        own = exchange(turn.input, [call.as_json() for call in turn.tool_calls], turn.output)
        pairs = zip(exchanges, earlier or [own], strict=False)
        shared = len(list(takewhile(lambda pair: pair[0]["input"] == pair[1]["input"], pairs)))
        if not earlier and shared == len(exchanges):
            exchanges = []  # The first message was sent again.
        elif not exchanges or (earlier and shared in (len(earlier), len(exchanges))):
            exchanges[shared:] = earlier[shared:]  # Otherwise the app sent only its latest messages.
        exchanges.append(own)
    first, (*before, last) = in_order[0], exchanges
    history = [*takewhile(lambda message: message.role not in _USER, first.history)]
    for each in before:
        answer = {"role": "assistant", "content": each["output"], "tool_calls": each["tools"]}
        history += [RawMessage(role="user", content=each["input"]), RawMessage.model_validate(answer)]
    attached: dict[str, Attachment] = {}
    for turn in in_order:
        own_words = (
            message
            for message in read_history(turn.history)
            if message.role == "user" and not message.results
        )
        for found in (*(a for message in own_words for a in message.attachments), *turn.input_attachments):
            attached.setdefault(found.url, found)
    changes = {
        "input_attachments": list(attached.values()),
        "request_id": turns[0].request_id,
        "route": turns[0].route,
        "history": history,
        "input": last["input"],
        "tool_calls": list(map(ToolCall.model_validate, last["tools"])),
        "output": last["output"],
        "tools": list({tool.name: tool for turn in in_order for tool in turn.tools or []}.values()) or None,
        "tags": list(dict.fromkeys(tag for turn in in_order for tag in turn.tags)),
        "settings": {name: value for name, value in first.settings.items() if name != TOOL_CHOICE},
        "feedback": None,
    }
    return Conversation.model_construct(**vars(first) | changes)


def as_case(history: list[Json], last: Json) -> Json:
    """The keys of a case, from the history and the last exchange of a `Conversation`."""
    opening = [*takewhile(lambda message: message["role"] not in _USER, history)]
    asked, answered = history[len(opening) :: 2], history[len(opening) + 1 :: 2]
    turns = [
        exchange(user["content"], answer["tool_calls"], answer["content"])
        for user, answer in zip(asked, answered, strict=True)
    ]
    return {"history": opening, "input": [*turns, last][0]["input"], "logged_turns": [*turns, last]}


def exchange(said: str, calls: list[Json], output: str) -> Json:
    return {"input": said, "tools": calls, "output": output}


def exchanges_in(history: Sequence[RawMessage]) -> list[Json]:
    """Each of the user's messages, with the calls that followed, their results, and the last text."""
    found: list[Json] = []
    waiting: list[tuple[Any, Json]] = []
    for message in read_history(history):
        for result in message.results:
            fitting = [pair for pair in waiting if pair[0] == result.call_id] or waiting
            if fitting:
                waiting.remove(fitting[0])
                fitting[0][1]["result"] = "\n\n".join(
                    part for part in result.content if isinstance(part, str)
                )
        if message.role == "user" and message.content and not message.results:
            found.append(exchange(message.text, [], ""))
        elif message.role == "assistant" and found:
            calls = found[-1]["tools"]
            number = calls[-1]["round"] + 1 if calls else 0
            made = [
                (c.id, {"name": c.name, "args": c.args} | c.as_json() | {"round": number})
                for c in message.calls
            ]
            calls += [call for _, call in made]
            waiting = [(key, call) for key, call in made if "result" not in call] or waiting
            found[-1]["output"] = message.text or found[-1]["output"] * (not made)
    return found
