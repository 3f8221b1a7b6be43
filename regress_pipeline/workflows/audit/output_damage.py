"""Damage to a reply's text, and to the JSON in it."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from random import Random
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.paths import ABSENT, JsonPath, dotted, keys_of, leaves, walk, with_value
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutation import Damage
from regress_pipeline.workflows.audit.route_profile import TEXT, Place, RouteProfile, expected_values
from regress_pipeline.workflows.audit.tool_damage import with_call
from regress_pipeline.workflows.audit.values import another

_OPENING = re.compile(r"[\[{]")
_MOST_OPENINGS = 50
_LAYOUTS: list[dict[str, Any]] = [
    {},
    {"indent": 2},
    {"separators": (",", ":")},
    {"indent": 4},
    {"indent": "\t"},
]


def label_moved(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    return _moved(original, profile, random, labels=True)


def value_changed(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    return _moved(original, profile, random, labels=False)


def field_lost(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for path, _ in walk(original.document):
        if isinstance(path[-1], str):
            yield _with(original, path, ABSENT, f"lacks {dotted(path)}")


def fenced(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    text = original.reply.output
    if text.strip() and "```" not in text:
        language = "" if original.document is None else "json"
        yield Damage(replace(original.reply, output=f"```{language}\n{text}\n```"), "is in a code fence")


def truncated(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    reply = original.reply
    if len(text := reply.output.strip()) > 1:
        yield Damage(replace(reply, output=_cut(text, random)), "is cut short")
    elif reply.tool_calls:
        last = reply.tool_calls[-1]
        cut = last.model_copy(update={"args": _cut(jsontext.dumps(last.args), random)})
        change = f"is cut short in the arguments of {last.name}"
        yield Damage(with_call(reply, len(reply.tool_calls) - 1, cut), change, last.name)


def emptied(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    yield Damage(replace(original.reply, output="", tool_calls=[]), "is empty")


def doubled(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """Only past the route's longest: a reply that is as long as a good one is not damaged by its length."""
    for place, path, value in _values(original):
        slot = profile.slots[place]
        is_prose = isinstance(value, str) and (slot.is_free or not path)
        if is_prose and (words := 2 * len(value.split())) > slot.longest:
            change = f"{dotted(path)} is twice as long, at {words:,} words".lstrip()
            yield _with(original, path, f"{value} {value}", change)


def _moved(original: IntactReply, profile: RouteProfile, random: Random, *, labels: bool) -> Iterator[Damage]:
    expected = expected_values(original)
    for place, path, value in _values(original):
        slot = profile.slots[place]
        remark = not path and bool(original.reply.tool_calls)  # Such as "Done.": the calls are the answer.
        if not (slot.is_free or remark) and slot.recurs == labels:
            new = another(value, slot.distinct, expected.get(place, []), random)
            yield _with(original, path, new, str(Difference((dotted(path),), value, new)))


def _values(original: IntactReply) -> Iterator[tuple[Place, JsonPath, Any]]:
    if original.document is not None:
        yield from ((Place(None, keys_of(path)), path, value) for path, value in leaves(original.document))
    elif text := (original.as_read(original.reply) or "").strip():
        yield TEXT, (), text


def _with(original: IntactReply, path: JsonPath, new: Any, change: str) -> Damage:
    reply = original.reply
    if path:
        output = _rewritten(reply.output, original.document, with_value(original.document, path, new))
    else:
        before, old, after = reply.output.rpartition((original.as_read(reply) or "").strip())
        output = before + new + after if old else new
    return Damage(replace(reply, output=output), change, path=path)


def _cut(text: str, random: Random) -> str:
    return text[: max(1, int(len(text) * random.uniform(0.3, 0.8)))]


def _rewritten(text: str, old: Any, new: Any) -> str:
    """The text with one JSON value in place of another, in the same wrapping and layout.

    A new layout would be a second change, which a check on the raw text might take for the first.
    """
    for opening in islice(_OPENING.finditer(text), _MOST_OPENINGS):
        try:
            found, end = jsontext.value_at(text, start := opening.start())
        except jsontext.JsonError:
            continue
        if jsontext.same(found, old):
            styles = (layout | {"ensure_ascii": only} for only, layout in product((False, True), _LAYOUTS))
            style = next(
                (s for s in styles if json.dumps(old, **s) == text[start:end]), {"ensure_ascii": False}
            )
            return text[:start] + json.dumps(new, **style) + text[end:]
    return text
