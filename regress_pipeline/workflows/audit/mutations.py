"""The kinds of damage that an audit does to replies. The same replies always give the same mutations."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import islice, product
from random import Random
from typing import Any, NamedTuple

from msgspec import Struct

from regress_pipeline.checks.types.floors import mentions_refusal
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.paths import ABSENT, JsonPath, dotted, walk, with_value
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.answers import answer_key
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.transcript import Stop
from regress_pipeline.workflows.audit.intact_replies import IntactReply, Value
from regress_pipeline.workflows.audit.route_profile import RouteProfile, Slot
from regress_pipeline.workflows.init.inference.evidence import type_name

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


class Mutation(Struct, frozen=True, eq=False):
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
        made = islice(KINDS[kind](_Damager(original, profile, random)), _MOST_CONSIDERED)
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


class _Damager:
    """Each public method is one kind of damage to one reply, and gives that kind its name."""

    def __init__(self, original: IntactReply, profile: RouteProfile, random: Random) -> None:
        self.original, self.profile, self.random = original, profile, random
        self.reply, self.calls, self.slots = original.reply, original.reply.tool_calls, profile.slots
        self.logged_calls = original.case.expect.tools or []

    def tool_added(self) -> Iterator[Damage]:
        if self.calls and (call := self._stray_call(but=self.profile.route.read_only)):
            yield Damage(self.reply.with_calls([*self.calls, call]), f"also calls {call.name}", call.name)

    def call_repeated(self) -> Iterator[Damage]:
        """Where the reply has fewer such calls than production made, another could be a repair."""
        for index, call in enumerate(self.calls):
            if self._beyond_production(call.name) >= 0 and call.name not in self.profile.route.read_only:
                yield Damage(self._with_call(index, call, call), f"calls {call.name} again", call.name)

    def call_as_text(self) -> Iterator[Damage]:
        """As a server gives it that does not know the model's markup for a call."""
        if call := next(iter(self.calls), None) or self._stray_call():
            text = f"<tool_call>{jsontext.dumps({'name': call.name, 'arguments': call.args})}</tool_call>"
            yield Damage(Reply.of(text), f"writes a call to {call.name} as text")

    def tool_dropped(self) -> Iterator[Damage]:
        """Dropping a call that production did not make would be a repair."""
        for index, call in enumerate(self.calls):
            if self.original.case.expect.tools is None or self._beyond_production(call.name) <= 0:
                yield Damage(self._with_call(index), f"does not call {call.name}", call.name)

    def tool_swapped(self) -> Iterator[Damage]:
        for index, call in enumerate(self.calls):
            if other := self._stray_call():
                change = f"calls {other.name} in place of {call.name}"
                yield Damage(self._with_call(index, other), change, other.name)

    def tool_for_answer(self) -> Iterator[Damage]:
        if not self.calls and (call := self._stray_call()):
            reply = self.reply.with_output("").with_calls([call])
            yield Damage(reply, f"calls {call.name} in place of answering or refusing", call.name)

    def argument_value(self) -> Iterator[Damage]:
        return map(self._moved, self._arguments())

    def argument_format(self) -> Iterator[Damage]:
        for each in self._arguments():
            if self._is_wrong(each, new := _reformatted(each.value)):
                yield self._changed(each, new)

    def label_moved(self) -> Iterator[Damage]:
        return (self._moved(each) for each in self._exact() if self.slots[each.place].recurs)

    def value_changed(self) -> Iterator[Damage]:
        return (self._moved(each) for each in self._exact() if not self.slots[each.place].recurs)

    def number_scaled(self) -> Iterator[Damage]:
        for each in [*self._written(), *self._arguments()]:
            is_number = type(each.value) in (int, float) and abs(each.value) <= _LARGEST
            if is_number and self._is_wrong(each, new := round(100 * each.value, 10)):
                yield self._changed(each, new)

    def field_lost(self) -> Iterator[Damage]:
        for path, _ in walk(self.original.document):
            if isinstance(path[-1], str):
                yield self._with(path, ABSENT, f"lacks {dotted(path)}")

    def list_emptied(self) -> Iterator[Damage]:
        logged = dict(walk(self.original.case.expect.json_value))
        for path, value in walk(self.original.document):
            if isinstance(value, list) and value and logged.get(path) != []:
                yield self._with(path, [], f"{dotted(path)} is an empty list")

    def fenced(self) -> Iterator[Damage]:
        text = self.reply.output
        if text.strip() and "```" not in text:
            language = "" if self.original.document is None else "json"
            yield Damage(self.reply.with_output(f"```{language}\n{text}\n```"), "is in a code fence")

    def truncated(self) -> Iterator[Damage]:
        if len(text := self.reply.output.strip()) > 1:
            yield Damage(self.reply.with_output(self._cut(text)), "is cut short")
        elif self.calls:
            last = self.calls[-1]
            cut = last.model_copy(update={"args": self._cut(jsontext.dumps(last.args))})
            change = f"is cut short in the arguments of {last.name}"
            yield Damage(self._with_call(len(self.calls) - 1, cut), change, last.name)

    def empty(self) -> Iterator[Damage]:
        yield Damage(self.reply.with_output("").with_calls([]), "is empty")

    def doubled(self) -> Iterator[Damage]:
        """Only past the route's longest: a reply as long as a good one is not damaged by its length."""
        for value, place, path, _ in self._written():
            slot = self.slots[place]
            is_prose = isinstance(value, str) and (slot.is_free or not path)
            if is_prose and (words := 2 * len(value.split())) > slot.longest:
                yield self._reworded(path, f"{value} {value}", f"is twice as long, at {words:,} words")

    def refused(self) -> Iterator[Damage]:
        for text, path, _ in self._prose():
            if not mentions_refusal(text):
                yield self._reworded(path, _REFUSAL, "is a refusal")

    def off_subject(self) -> Iterator[Damage]:
        for text, path, slot in self._prose():
            if others := [other for other in slot.distinct if other != text]:
                yield self._reworded(path, self.random.choice(others), "answers another question")

    def collapsed(self) -> Iterator[Damage]:
        """A short reply has too little to lose."""
        for text, path, _ in self._prose():
            if len(text) > _PARAGRAPH:
                yield self._reworded(path, f"{text[: len(text) // 10].rstrip()}.", "is a tenth as long")

    def other_language(self) -> Iterator[Damage]:
        """There is no translator at hand, so its words give way to those of a stock text."""
        for text, path, _ in self._prose():
            language = "Russian" if 2 * sum(map(str.isascii, text)) > len(text) else "English"
            stock = _STOCK_TEXTS[language].split()
            words = [self.random.choice(stock) for _ in range(max(len(text.split()), len(text) // 8))]
            yield self._reworded(path, f"{' '.join(words)}.", f"is in {language}")

    def looping(self) -> Iterator[Damage]:
        for text, path, _ in self._prose():
            again = f" {text[-_LOOP:]}"
            times = 2 * max(len(text), _PARAGRAPH) // len(again)
            yield self._reworded(path, text + again * times, f"says its last words {times:,} times more")

    def echoed(self) -> Iterator[Damage]:
        if asked := self.original.case.question.strip():
            yield from (self._reworded(path, asked, "is the user's message") for _, path, _ in self._prose())

    def accents_lost(self) -> Iterator[Damage]:
        """One accented word may be a borrowed one, which reads as well without."""
        for text, path, _ in self._prose():
            if sum(bool(_ACCENTED.search(word)) for word in set(text.split())) > 1:
                yield self._reworded(path, _ACCENTED.sub("", text), "has lost its accented letters")

    def mark_lost(self) -> Iterator[Damage]:
        """Only a kind of mark that most of its place's texts have, as the app may then rely on it."""
        for (text, path, slot), mark in product(self._prose(), MARKS):
            if (found := re.search(mark, text)) and slot.share_with(mark) > 1 / 2:
                yield self._reworded(path, re.sub(f" ?{mark}", "", text), f"lacks {found[0]}")

    def debris(self) -> Iterator[Damage]:
        for text, path, _ in self._prose():
            what, debris = self.random.choice(_DEBRIS)
            yield self._reworded(path, debris + text, f"starts with {what}")

    def emoji(self) -> Iterator[Damage]:
        for text, path, slot in self._prose():
            if not slot.share_with("[\U0001f300-\U0001faff]"):
                yield self._reworded(path, f"\U0001f60a {text}", "has an emoji")

    def _arguments(self) -> list[Value]:
        """Those that have one right value."""
        return [v for v in self.original.values if v.call is not None and not self.slots[v.place].is_free]

    def _written(self) -> list[Value]:
        return [each for each in self.original.values if each.call is None]

    def _exact(self) -> list[Value]:
        """Not a remark such as "Done." after calls, which are then the answer."""
        return [v for v in self._written() if (v.path or not self.calls) and not self.slots[v.place].is_free]

    def _prose(self) -> Iterator[tuple[str, JsonPath, Slot]]:
        """The reply's text, unless that is a label, or else the texts in its JSON that are worded freely."""
        for value, place, path, _ in self._written():
            if isinstance(value, str) and value.strip() and self.slots[place].is_free:
                yield value, path, self.slots[place]

    def _beyond_production(self, tool: str) -> int:
        return sum(c.name == tool for c in self.calls) - sum(c.name == tool for c in self.logged_calls)

    def _stray_call(self, but: Sequence[str] = ()) -> ToolCall | None:
        """A call that looks right, to a tool of the route that neither this reply nor production called."""
        called = {call.name for call in [*self.calls, *self.logged_calls]}
        if not (others := sorted(self.profile.calls.keys() - called - set(but))):
            return None
        seen = self.profile.calls[name := self.random.choice(others)]
        return ToolCall(name=name, args=self.random.choice(seen).args if seen else {})

    def _is_wrong(self, old: Value, new: Any) -> bool:
        """Moving to production's value would be a repair."""
        return new != old.value and new not in self.original.expected.get(old.place, [])

    def _moved(self, old: Value) -> Damage:
        """To a wrong value in the same form: one that the place has on other cases, or else a near one."""
        seen = self.slots[old.place].distinct
        others = [*self.random.sample(seen, min(len(seen), _TRIES)), _near(old.value)]
        wrong = (new for new in others if type_name(new) == type_name(old.value) and self._is_wrong(old, new))
        return self._changed(old, next(wrong, old.value))

    def _changed(self, old: Value, new: Any) -> Damage:
        if old.call is None:
            return self._with(old.path, new, str(Difference((dotted(old.path),), old.value, new)))
        call = self.calls[old.call]
        changed = call.model_copy(update={"args": with_value(call.args, old.path, new)})
        change = Difference((dotted((call.name, *old.path)),), old.value, new)
        return Damage(self._with_call(old.call, changed), str(change), call.name, old.path)

    def _with_call(self, index: int, *calls: ToolCall) -> Reply:
        return self.reply.with_calls([*self.calls[:index], *calls, *self.calls[index + 1 :]])

    def _reworded(self, path: JsonPath, text: str, change: str) -> Damage:
        return self._with(path, text, f"{dotted(path)} {change}".lstrip())

    def _with(self, path: JsonPath, new: Any, change: str) -> Damage:
        output, document = self.reply.output, self.original.document
        if path:
            output = _rewritten(output, document, with_value(document, path, new))
        else:
            before, old, after = output.rpartition((self.original.as_read(self.reply) or "").strip())
            output = before + new + after if old else new
        return Damage(self.reply.with_output(output), change, path=path)

    def _cut(self, text: str) -> str:
        return text[: max(1, int(len(text) * self.random.uniform(0.3, 0.8)))]


KINDS = {name.replace("_", "-"): method for name, method in vars(_Damager).items() if name[0] != "_"}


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
