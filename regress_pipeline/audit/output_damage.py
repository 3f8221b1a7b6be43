"""Damage to a reply's text, and to the JSON in it."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from regress_pipeline.audit.habits import TEXT, Habits, Place, expected_values
from regress_pipeline.audit.mutation import Damage
from regress_pipeline.audit.paths import Path, dotted, keys_of, leaves, rewritten, walk, with_value
from regress_pipeline.audit.specimens import Specimen
from regress_pipeline.audit.tool_damage import with_call
from regress_pipeline.audit.values import another
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.differences import ABSENT, Difference


def label_moved(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    return _moved(specimen, habits, random, labels=True)


def value_changed(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    return _moved(specimen, habits, random, labels=False)


def field_lost(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    for path, _ in walk(specimen.document):
        if isinstance(path[-1], str):
            yield _with(specimen, path, ABSENT, f"lacks {dotted(path)}")


def fenced(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    text = specimen.reply.output
    if text.strip() and "```" not in text:
        language = "" if specimen.document is None else "json"
        yield Damage(replace(specimen.reply, output=f"```{language}\n{text}\n```"), "is in a code fence")


def truncated(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    reply = specimen.reply
    if len(text := reply.output.strip()) > 1:
        yield Damage(replace(reply, output=_cut(text, random)), "is cut short")
    elif reply.tool_calls:
        last = reply.tool_calls[-1]
        cut = last.model_copy(update={"args": _cut(jsontext.dumps(last.args), random)})
        change = f"is cut short in the arguments of {last.name}"
        yield Damage(with_call(reply, len(reply.tool_calls) - 1, cut), change, last.name)


def emptied(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    yield Damage(replace(specimen.reply, output="", tool_calls=[]), "is empty")


def doubled(specimen: Specimen, habits: Habits, random: Random) -> Iterator[Damage]:
    """Only past the route's longest: a reply that is as long as a good one is not damaged by its length."""
    for place, path, value in _values(specimen):
        slot = habits.slots[place]
        is_prose = isinstance(value, str) and (slot.is_free or not path)
        if is_prose and (words := 2 * len(value.split())) > slot.longest:
            change = f"{dotted(path)} is twice as long, at {words:,} words".lstrip()
            yield _with(specimen, path, f"{value} {value}", change)


def _moved(specimen: Specimen, habits: Habits, random: Random, *, labels: bool) -> Iterator[Damage]:
    expected = expected_values(specimen)
    for place, path, value in _values(specimen):
        slot = habits.slots[place]
        remark = not path and bool(specimen.reply.tool_calls)  # Such as "Done.": the calls are the answer.
        if not (slot.is_free or remark) and slot.recurs == labels:
            new = another(value, slot.distinct, expected.get(place, []), random)
            yield _with(specimen, path, new, str(Difference(dotted(path), value, new)))


def _values(specimen: Specimen) -> Iterator[tuple[Place, Path, Any]]:
    if specimen.document is not None:
        yield from ((Place(None, keys_of(path)), path, value) for path, value in leaves(specimen.document))
    elif text := (specimen.as_read(specimen.reply) or "").strip():
        yield TEXT, (), text


def _with(specimen: Specimen, path: Path, new: Any, change: str) -> Damage:
    reply = specimen.reply
    if path:
        output = rewritten(reply.output, specimen.document, with_value(specimen.document, path, new))
    else:
        before, old, after = reply.output.rpartition((specimen.as_read(reply) or "").strip())
        output = before + new + after if old else new
    return Damage(replace(reply, output=output), change, path=path)


def _cut(text: str, random: Random) -> str:
    return text[: max(1, int(len(text) * random.uniform(0.3, 0.8)))]
