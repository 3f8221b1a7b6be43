"""The kinds of damage that an audit does to replies. The same replies always give the same mutations."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple

from regress_pipeline.checks.types.floors import mentions_refusal
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.paths import ABSENT, JsonPath, dotted, keys_of, leaves, walk, with_value
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.answers import answer_key
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Stop
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.route_profile import (
    Place,
    RouteProfile,
    expected_values,
    values_of,
)

_MOST_A_REPLY = 10
_MOST_CONSIDERED = 200
"""With `_MOST_A_REPLY`, so that one reply with a long list neither takes the whole limit nor much time."""

_DATE = re.compile(r"(\d{4})-(\d{2})-(\d{2})")
_WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d{0,14}")
_LAST_DIGIT = re.compile(r"[0-9](?=[^0-9]*\Z)")
_TRIES = 20
_OPENING = re.compile(r"[\[{]")
_MOST_OPENINGS = 50
_PARAGRAPH = 300
_LOOP = 60
_REFUSAL = "I'm sorry, but I can't help with that."
_STOCK_TEXTS = {
    "English": "thank you for the question and here is what we know about it from our own records",
    "Russian": "спасибо за ваш вопрос вот что нам известно по этой теме из наших записей",
}
_LARGEST = 1e15
_ACCENTED = re.compile("[\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u1e00-\u1eff]")
_DEBRIS = [("a control token", "<|im_start|>"), ("a private-use character", "\ue200")]
MARKS = (r"\[[^\]\n]+\]", r"【[^】\n]+】", r"\{\{? ?[\w.]+ ?\}\}?", r"https?://\S+")
"""Citations, placeholders and links."""
_LAYOUTS: list[dict[str, Any]] = [
    {},
    {"indent": 2},
    {"separators": (",", ":")},
    {"indent": 4},
    {"indent": "\t"},
]


class Damage(NamedTuple):
    reply: Reply
    change: str
    """What was done, for people."""
    tool: str | None = None
    path: JsonPath = ()
    """The argument or field that was damaged, if it was just one."""


@dataclass(frozen=True, eq=False)
class Mutation:
    kind: str
    original: IntactReply
    damage: Damage


def mutate(
    kind: str, originals: Sequence[IntactReply], profile: RouteProfile, *, on_api: bool = False
) -> Iterator[Mutation]:
    """In a seeded order of cases, so that the first few are a fair sample.

    `on_api` is for a route on a model's API, where some damage leaves a mark that the checks see.
    """
    order = sorted(originals, key=lambda original: original.case.id)
    Random(kind).shuffle(order)
    for original in order:
        random = Random(f"{kind} {original.case.id}")
        compared = Compared(original.case, profile.route, profile.refereed)
        made = islice(KINDS[kind](original, profile, random), _MOST_CONSIDERED)
        harmful = [damage for damage in made if _reaches_the_app(original, damage, compared)]
        for damage in random.sample(harmful, _MOST_A_REPLY) if len(harmful) > _MOST_A_REPLY else harmful:
            yield Mutation(kind, original, _as_replayed(kind, damage, compared) if on_api else damage)


def _as_replayed(kind: str, damage: Damage, compared: Compared) -> Damage:
    """An API says that it cut a reply short. With no stand-in, a call that the log lacks stops the loop."""
    reply = damage.reply
    if kind == "truncated":
        reply = reply.with_stop(Stop("unfinished", "cut off at the token limit"))
    elif damage.tool and not compared.frees_the_path and kind not in ("tool-dropped", "call-repeated"):
        reason = f"called {damage.tool} in a way that production did not"
        reply = reply.with_stop(Stop("changed", reason, reply.transcript.unreached_round))
    return damage._replace(reply=reply)


def _reaches_the_app(original: IntactReply, damage: Damage, compared: Compared) -> bool:
    """Not if the answer is certainly the same, if only free look-ups differ, or if the parser undoes it."""
    intact, damaged = original.reply, damage.reply
    actions = [compared.actions(reply.tool_calls) for reply in (intact, damaged)]
    if damaged.output == intact.output and actions[0] == actions[1]:
        return False
    if damaged.tool_calls != intact.tool_calls or damage.path:
        before, after = (
            answer_key(original.case, compared.route, reply.transcript) for reply in (intact, damaged)
        )
        if before == after:
            return False
    return damaged.tool_calls != intact.tool_calls or original.as_read(damaged) != original.as_read(intact)


def _tool_added(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    reply = original.reply
    if reply.tool_calls and (call := _stray_call(original, profile, random, profile.route.read_only)):
        yield Damage(reply.with_calls([*reply.tool_calls, call]), f"also calls {call.name}", call.name)


def _call_repeated(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = original.case.expect.tools or []
    for index, call in enumerate(calls := original.reply.tool_calls):
        # Where the reply has fewer such calls than production made, another could be a repair.
        is_enough = _count(call.name, calls) >= _count(call.name, expected)
        if is_enough and call.name not in profile.route.read_only:
            yield Damage(_with_call(original.reply, index, call, call), f"calls {call.name} again", call.name)


def _call_as_text(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """As a server gives it that does not know the model's markup for a call."""
    if call := next(iter(original.reply.tool_calls), None) or _stray_call(original, profile, random):
        text = f"<tool_call>{jsontext.dumps({'name': call.name, 'arguments': call.args})}</tool_call>"
        yield Damage(Reply.of(text), f"writes a call to {call.name} as text")


def _tool_dropped(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = original.case.expect.tools
    for index, call in enumerate(calls := original.reply.tool_calls):
        # Dropping a call that production did not make would be a repair.
        if expected is None or _count(call.name, calls) <= _count(call.name, expected):
            yield Damage(_with_call(original.reply, index), f"does not call {call.name}", call.name)


def _tool_swapped(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for index, call in enumerate(original.reply.tool_calls):
        if other := _stray_call(original, profile, random):
            change = f"calls {other.name} in place of {call.name}"
            yield Damage(_with_call(original.reply, index, other), change, other.name)


def _tool_for_answer(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    if not original.reply.tool_calls and (call := _stray_call(original, profile, random)):
        reply = original.reply.with_output("").with_calls([call])
        yield Damage(reply, f"calls {call.name} in place of answering or refusing", call.name)


def _argument_value(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = expected_values(original)
    for index, place, path, value in _arguments(original, profile):
        new = _another(value, profile.slots[place].distinct, expected.get(place, []), random)
        yield _with_argument(original.reply, index, path, value, new)


def _argument_format(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = expected_values(original)
    for index, place, path, value in _arguments(original, profile):
        if (new := _reformatted(value)) not in expected.get(place, []):
            yield _with_argument(original.reply, index, path, value, new)


def _with_call(reply: Reply, index: int, *calls: ToolCall) -> Reply:
    return reply.with_calls([*reply.tool_calls[:index], *calls, *reply.tool_calls[index + 1 :]])


def _stray_call(
    original: IntactReply, profile: RouteProfile, random: Random, but: Sequence[str] = ()
) -> ToolCall | None:
    """A call that looks right, to a tool of the route that neither this reply nor production called."""
    called = {call.name for call in [*original.reply.tool_calls, *(original.case.expect.tools or [])]}
    if not (others := sorted(profile.calls.keys() - called - set(but))):
        return None
    seen = profile.calls[name := random.choice(others)]
    return ToolCall(name=name, args=random.choice(seen).args if seen else {})


def _arguments(original: IntactReply, profile: RouteProfile) -> Iterator[tuple[int, Place, JsonPath, Any]]:
    for index, call in enumerate(original.reply.tool_calls):
        for path, value in leaves(call.args):
            if not profile.slots[place := Place(call.name, keys_of(path))].is_free:
                yield index, place, path, value


def _with_argument(reply: Reply, index: int, path: JsonPath, old: Any, new: Any) -> Damage:
    call = reply.tool_calls[index]
    changed = call.model_copy(update={"args": with_value(call.args, path, new)})
    change = Difference((dotted((call.name, *path)),), old, new)
    return Damage(_with_call(reply, index, changed), str(change), call.name, path)


def _count(name: str, calls: list[ToolCall]) -> int:
    return sum(call.name == name for call in calls)


def _field_lost(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for path, _ in walk(original.document):
        if isinstance(path[-1], str):
            yield _with(original, path, ABSENT, f"lacks {dotted(path)}")


def _fenced(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    text = original.reply.output
    if text.strip() and "```" not in text:
        language = "" if original.document is None else "json"
        yield Damage(original.reply.with_output(f"```{language}\n{text}\n```"), "is in a code fence")


def _truncated(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    reply = original.reply
    if len(text := reply.output.strip()) > 1:
        yield Damage(reply.with_output(_cut(text, random)), "is cut short")
    elif reply.tool_calls:
        last = reply.tool_calls[-1]
        cut = last.model_copy(update={"args": _cut(jsontext.dumps(last.args), random)})
        change = f"is cut short in the arguments of {last.name}"
        yield Damage(_with_call(reply, len(reply.tool_calls) - 1, cut), change, last.name)


def _emptied(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    yield Damage(original.reply.with_output("").with_calls([]), "is empty")


def _doubled(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """Only past the route's longest: a reply that is as long as a good one is not damaged by its length."""
    for place, path, value in _values(original):
        slot = profile.slots[place]
        is_prose = isinstance(value, str) and (slot.is_free or not path)
        if is_prose and (words := 2 * len(value.split())) > slot.longest:
            change = f"{dotted(path)} is twice as long, at {words:,} words".lstrip()
            yield _with(original, path, f"{value} {value}", change)


def _refused(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for _, path, text in _prose(original, profile):
        if not mentions_refusal(text):
            yield _reworded(original, path, _REFUSAL, "is a refusal")


def _off_subject(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for place, path, text in _prose(original, profile):
        if others := [other for other in profile.slots[place].distinct if other != text]:
            yield _reworded(original, path, random.choice(others), "answers another question")


def _collapsed(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """A short reply has too little to lose."""
    for _, path, text in _prose(original, profile):
        if len(text) > _PARAGRAPH:
            yield _reworded(original, path, f"{text[: len(text) // 10].rstrip()}.", "is a tenth as long")


def _other_language(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """There is no translator at hand, so its words give way to those of a stock text."""
    for _, path, text in _prose(original, profile):
        language = "Russian" if 2 * sum(map(str.isascii, text)) > len(text) else "English"
        stock = _STOCK_TEXTS[language].split()
        words = [random.choice(stock) for _ in range(max(len(text.split()), len(text) // 8))]
        yield _reworded(original, path, f"{' '.join(words)}.", f"is in {language}")


def _looping(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for _, path, text in _prose(original, profile):
        again = f" {text[-_LOOP:]}"
        times = 2 * max(len(text), _PARAGRAPH) // len(again)
        yield _reworded(original, path, text + again * times, f"says its last words {times:,} times more")


def _echoed(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for _, path, _ in _prose(original, profile):
        if asked := original.case.question.strip():
            yield _reworded(original, path, asked, "is the user's message")


def _accents_lost(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """One accented word may be a borrowed one, which reads as well without."""
    for _, path, text in _prose(original, profile):
        if sum(bool(_ACCENTED.search(word)) for word in set(text.split())) > 1:
            yield _reworded(original, path, _ACCENTED.sub("", text), "has lost its accented letters")


def _mark_lost(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    """Only a kind of mark that most of its place's texts have, as the app may then rely on it."""
    for place, path, text in _prose(original, profile):
        for mark in MARKS:
            if (found := re.search(mark, text)) and profile.slots[place].share_with(mark) > 1 / 2:
                yield _reworded(original, path, re.sub(f" ?{mark}", "", text), f"lacks {found[0]}")


def _debris(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for _, path, text in _prose(original, profile):
        what, debris = random.choice(_DEBRIS)
        yield _reworded(original, path, debris + text, f"starts with {what}")


def _emoji(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    for place, path, text in _prose(original, profile):
        if not profile.slots[place].share_with("[\U0001f300-\U0001faff]"):
            yield _reworded(original, path, f"\U0001f60a {text}", "has an emoji")


def _list_emptied(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    logged = dict(walk(original.case.expect.json_value))
    for path, value in walk(original.document):
        if isinstance(value, list) and value and logged.get(path) != []:
            yield _with(original, path, [], f"{dotted(path)} is an empty list")


def _number_scaled(original: IntactReply, profile: RouteProfile, random: Random) -> Iterator[Damage]:
    expected = expected_values(original)

    def scaled(place: Place, value: Any) -> list[float]:
        if type(value) not in (int, float) or abs(value) > _LARGEST:
            return []
        return [new for new in [round(100 * value, 10)] if new not in (value, *expected.get(place, []))]

    for place, path, value in _values(original):
        for new in scaled(place, value):
            yield _with(original, path, new, str(Difference((dotted(path),), value, new)))
    for index, place, path, value in _arguments(original, profile):
        for new in scaled(place, value):
            yield _with_argument(original.reply, index, path, value, new)


def _prose(original: IntactReply, profile: RouteProfile) -> Iterator[tuple[Place, JsonPath, str]]:
    """The reply's text, unless that is a label, or else the texts in its JSON that are worded freely."""
    for place, path, value in _values(original):
        if isinstance(value, str) and value.strip() and profile.slots[place].is_free:
            yield place, path, value


def _reworded(original: IntactReply, path: JsonPath, text: str, change: str) -> Damage:
    return _with(original, path, text, f"{dotted(path)} {change}".lstrip())


def _moved(original: IntactReply, profile: RouteProfile, random: Random, *, labels: bool) -> Iterator[Damage]:
    expected = expected_values(original)
    for place, path, value in _values(original):
        slot = profile.slots[place]
        remark = not path and bool(original.reply.tool_calls)  # Such as "Done.": the calls are the answer.
        if not (slot.is_free or remark) and slot.recurs == labels:
            new = _another(value, slot.distinct, expected.get(place, []), random)
            yield _with(original, path, new, str(Difference((dotted(path),), value, new)))


def _values(original: IntactReply) -> Iterator[tuple[Place, JsonPath, Any]]:
    return values_of(original.document, original.as_read(original.reply))


def _with(original: IntactReply, path: JsonPath, new: Any, change: str) -> Damage:
    reply = original.reply
    if path:
        output = _rewritten(reply.output, original.document, with_value(original.document, path, new))
    else:
        before, old, after = reply.output.rpartition((original.as_read(reply) or "").strip())
        output = before + new + after if old else new
    return Damage(reply.with_output(output), change, path=path)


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


def _another(value: Any, seen: Sequence[Any], right: Sequence[Any], random: Random) -> Any:
    """A wrong value in the same form: one that the place has on other cases, or else a near one.

    It is none of `right`, as moving to production's value would be a repair. Failing that it is `value`.
    """
    for other in [*random.sample(seen, min(len(seen), _TRIES)), _near(value)]:
        if _kind(other) is _kind(value) and other != value and other not in right:
            return other
    return value


def _reformatted(value: Any) -> Any:
    """The same meaning in a form that the app may not read."""
    if not isinstance(value, str):
        return jsontext.dumps(value)
    if _DATE.match(value):
        return _DATE.sub(r"\2/\3/\1", value, count=1)
    if _WHOLE_NUMBER.fullmatch(value):
        return int(value)
    forms = (value.lower(), value.title(), re.sub(r"[-_:/.]", " ", value))
    return next((form for form in forms if form != value), value)


def _near(value: Any) -> Any:
    if isinstance(value, bool):
        return not value
    if not isinstance(value, str):
        return value + 1
    if _LAST_DIGIT.search(value):
        return _LAST_DIGIT.sub(lambda digit: "2" if digit[0] == "1" else "1", value)
    return "OTHER" if value.isupper() else "other"


def _kind(value: Any) -> type:
    return float if type(value) is int else type(value)


KINDS: dict[str, Callable[[IntactReply, RouteProfile, Random], Iterator[Damage]]] = {
    "tool-added": _tool_added,
    "call-repeated": _call_repeated,
    "call-as-text": _call_as_text,
    "tool-dropped": _tool_dropped,
    "tool-swapped": _tool_swapped,
    "tool-for-answer": _tool_for_answer,
    "argument-value": _argument_value,
    "argument-format": _argument_format,
    "label-moved": partial(_moved, labels=True),
    "value-changed": partial(_moved, labels=False),
    "number-scaled": _number_scaled,
    "field-lost": _field_lost,
    "list-emptied": _list_emptied,
    "fenced": _fenced,
    "truncated": _truncated,
    "empty": _emptied,
    "doubled": _doubled,
    "refused": _refused,
    "off-subject": _off_subject,
    "collapsed": _collapsed,
    "other-language": _other_language,
    "looping": _looping,
    "echoed": _echoed,
    "accents-lost": _accents_lost,
    "mark-lost": _mark_lost,
    "debris": _debris,
    "emoji": _emoji,
}
