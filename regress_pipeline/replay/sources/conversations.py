"""Carrying a whole conversation on: what its simulated user says, and the history that is then sent."""

from collections.abc import Sequence
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Content, RawMessage, chat_content
from regress_pipeline.model.transcript import Round, Transcript
from regress_pipeline.replay.sources.needs import Needs

_FEWEST_TURNS = 20


def most_turns(case: Case) -> int:
    return max(_FEWEST_TURNS, 2 * len(case.logged_turns))


def next_message(case: Case, rounds: Sequence[Round], needs: Needs) -> str | None:
    """None once the user has ended it. The user sees no call, and nothing that production said."""
    conversation = [{"role": "user", "content": case.question}]
    for turn in Transcript(rounds).turns:
        conversation.append({"role": "assistant", "content": Transcript(turn).text})
        conversation += [] if turn[-1].user is None else [{"role": "user", "content": turn[-1].user}]
    logged = [turn.input for turn in case.logged_turns]
    said: str | None = needs.answer("user", case.route, logged_messages=logged, conversation=conversation)
    return said


def as_messages(asked: Sequence[Content], turn: Sequence[Round], first_round: int) -> list[RawMessage]:
    """A finished turn, as history. An app that ran its own tools and gave no results has only its text."""
    messages: list[dict[str, Any]] = [{"role": "user", "content": chat_content(asked)}]
    for number, each in enumerate(turn, first_round):
        answered = [call for call in each.tool_calls if call.has_result]
        calls = [c.model_copy(update={"id": f"c{number:05}{place:03}"}) for place, c in enumerate(answered)]
        made = [call.as_chat(jsontext.as_text(call.args)) for call in calls]
        if made:
            messages.append({"role": "assistant", "content": each.text or None, "tool_calls": made})
        elif each.text:
            messages.append({"role": "assistant", "content": each.text})
        messages += [
            {"role": "tool", "tool_call_id": c.id, "content": jsontext.as_text(c.result)} for c in calls
        ]
    return [RawMessage.model_validate(message) for message in messages]
