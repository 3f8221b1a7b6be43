"""The referee's model in two more parts: a tool whose result no log has, and a conversation's user."""

from collections.abc import Sequence
from typing import Any

from regress_pipeline.checks.judges.judges import Judges
from regress_pipeline.checks.judges.question import Grade, NoGrade, Question
from regress_pipeline.config.schema import Config
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import CallFailed
from regress_pipeline.replay.sources.needs import Need

_BLANK = "<your text>"
"""A weak model may hand this back."""

_TOOL = f"""You stand in for one tool of an app, whose definition is `tool`. Give what it would return for
`call`. `earlier_calls` is all that has happened so far, so keep to every fact in those results, and show no
effect of an action that is not among them. If the call is malformed, or those facts rule it out, return an
error. Otherwise make up what is missing, plausibly. `examples` are other people's calls: take their form, and
none of their data. Do not help the caller, and do not answer the `request` yourself.
Answer with one JSON object that has the result as text, and nothing else:
{{"result": "{_BLANK}"}}"""

_USER = f"""You play a person who is talking to an assistant. `logged_messages` is what that person wrote in a
real conversation, which shows what they want, what they know and how they write. `conversation` is the new
one so far, in which you are the user. Write your next message.
Want the same things, and give a detail when you are asked for it or when that person did. Use no fact that is
in neither block, and skip a logged message that answers something which this assistant has not said. Do not
help it or point out its mistakes, unless that person would have. End once all that you wanted is done or has
been refused for good, or you have been handed to a human.
Answer with one JSON object that has your message, or null to end, and nothing else:
{{"say": "{_BLANK}"}}"""


def _has_result(grade: Grade) -> None:
    if grade["result"] in (None, _BLANK):
        raise NoGrade("its `result` is not filled in")


def _has_message(grade: Grade) -> None:
    if (said := grade["say"]) is not None and not (
        isinstance(said, str) and said.strip() not in ("", _BLANK)
    ):
        raise NoGrade("its `say` is neither a message nor null")


def question_of(need: Need) -> Question:
    if need.of == "user":
        return Question(_USER, need.blocks, "say", _has_message)
    return Question(_TOOL, need.blocks, "result", _has_result)


async def play_parts(config: Config, judges: Judges, needs: Sequence[Need]) -> dict[Need, Any]:
    """With judges that buy nothing, only the needs that are stored."""
    asked = [(config.referee_of(need.route) or "", question_of(need)) for need in needs]
    met: dict[Need, Any] = {}
    for need, (_, question), grade in zip(needs, asked, await judges.ask(asked), strict=True):
        if not isinstance(grade, NoGrade):
            met[need] = None if grade[question.key] is None else jsontext.as_text(grade[question.key])
        elif judges.buys:
            part = "The simulated user" if need.of == "user" else "A tool's stand-in"
            met[need] = CallFailed(f"{part} gave no answer: {grade}")
    return met
