"""Which parameter a server's refusal blames, and the least change that it would take."""

import re
from typing import Any

from regress_pipeline.model.dialects import EFFORTS, nearest_effort
from regress_pipeline.replay.api import Adaptation, Body

CONVERSATION = ("messages", "input", "system", "instructions")
_REFUSAL = (
    r"support|unknown|unrecognized|unexpected|deprecated|not (permitted|allowed|available)|cannot both"
    r"|must be|only be"
)
_PLAIN_WORDS = {"text", "user", "stop", "n", "include"}
_GROUPS = ("output_config", "reasoning", "text")
"""Each holds several settings, of which one may be refused alone."""
_OTHER_NAME = re.compile(r"""\buse [`'"]?(\w+_\w+)[`'"]? instead""", re.IGNORECASE)
_OTHER_TYPE = r"""\b(?:send|use) \W?{}\W+type\W+(\w+)"""
_OTHER_VALUES = re.compile(r"(?:supported \w+|(?:should|must) be|one of|expected)\b(.*)", re.IGNORECASE)

Place = tuple[str, ...]
"""A parameter's name, and for one of a group, its name in that."""


def blames_the_case(param: str, message: str) -> bool:
    in_words = re.search(rf"\b({'|'.join(CONVERSATION)})(\.\d|\[\d|:)", message)
    return re.split(r"[.\[]", param)[0] in CONVERSATION or in_words is not None


def blamed(param: str, message: str, body: Body) -> Place | None:
    """What the server names first of that which was sent, unless it blames this case's conversation."""
    names = [name for name in body if name not in (*CONVERSATION, "model")]
    groups = (name for name in names if name in _GROUPS and isinstance(body[name], dict))
    places: list[Place] = [(group, name) for group in groups for name in body[group] if name != "format"]
    places += [(name,) for name in names]
    for place in places:
        if tuple(re.split(r"[.\[]", param)[: len(place)]) == place:
            return place
    if blames_the_case(param, message):
        return None
    starts = {}
    for place in places:
        name = "".join(rf"({group}\.)?" for group in place[:-1]) + re.escape(place[-1])
        pattern = rf"""[`'"]{name}[`'".]|^{name}[:.]|: {name}$"""
        if place[-1] not in _PLAIN_WORDS and ("_" in place[-1] or re.search(_REFUSAL, message, re.I)):
            pattern += rf"|\b{name}\b"
        if found := re.search(pattern, message, re.IGNORECASE):
            starts[place] = found.start()
    return min(starts, key=starts.__getitem__, default=None)


def remedy(place: Place, message: str, body: Body) -> tuple[Adaptation, str | None]:
    """The change, and how to make it by hand if that is more than to remove the parameter."""
    name, value = ".".join(place), body[place[0]][place[1]] if place[1:] else body[place[0]]
    if (other := _OTHER_NAME.search(message)) and other[1] != name and not isinstance(body[place[0]], dict):
        what = f"is sent `{other[1]}` in place of `{name}`"
        change = Adaptation(what=what, params={name: None, other[1]: value})
        return change, f"Under `params`, rename it to `{other[1]}`."
    new: Any = None
    if isinstance(value, dict) and (kind := re.search(_OTHER_TYPE.format(re.escape(name)), message, re.I)):
        new, shown = {"type": kind[1]}, f"`{name}.type: {kind[1]}`"
    elif value in EFFORTS and (listed := _OTHER_VALUES.search(message)):
        new = nearest_effort(value, set(re.findall(r"\w+", listed[1])) - {value})
        shown = f"`{name}: {new}`"
    params = {place[0]: {place[1]: new} if place[1:] else new}
    if new is None:
        return Adaptation(what=f"is not sent `{name}`", params=params), None
    return Adaptation(what=f"is sent {shown}", params=params), f"Under `params`, set {shown}."
