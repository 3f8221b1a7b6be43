"""What a reply answers, apart from how it is spelt: its text and its calls."""

from collections.abc import Iterator
from typing import Any

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import Difference
from regress_pipeline.formats.equality import Declared
from regress_pipeline.formats.paths import ABSENT, JsonPath
from regress_pipeline.model.calls import CallMatcher
from regress_pipeline.model.case import Case
from regress_pipeline.model.transcript import Round, Transcript, rounds_of

_LABEL_WORDS = 4
_LABEL_LENGTH = 40


def production_answer(case: Case) -> Transcript:
    """What the case expects, as a transcript."""
    if turns := case.logged_turns:
        rounds: list[Round] = []
        for turn, said_next in zip(turns, [*(turn.input for turn in turns[1:]), None], strict=True):
            rounds += [*rounds_of(turn.tools), Round(turn.output, [], said_next)]
        return Transcript(rounds)
    text = jsontext.as_text(case.expect.json_) if case.expected_text is None else case.expected_text
    return Transcript.of(text, case.expect.tools or [])


def answer_key(case: Case, route: RouteConfig, reply: Transcript) -> str:
    """The same for answers that are certainly equal. Rulings hold it, so the way it is made cannot change."""
    matcher, output = CallMatcher(case.offered(route)), reply.output
    if isinstance(value := jsontext.loads_or(output, None), dict | list):
        output = Declared.by(route.response_schema).canonical(value)
    rounds = [
        sorted(jsontext.dumps([c.name, matcher.declared(c.name).canonical(c.args)]) for c in each.tool_calls)
        for each in rounds_of(reply.tool_calls)
    ]
    return jsontext.digest([output, rounds])[:16]


def label_moved(case: Case, route: RouteConfig, before: Transcript, after: Transcript) -> Difference | None:
    """The first label, enum or boolean that has one value in one answer and another in the other."""
    return next(_moved_labels(case, route, before, after), None)


def _moved_labels(
    case: Case, route: RouteConfig, before: Transcript, after: Transcript
) -> Iterator[Difference]:
    matcher = CallMatcher(case.offered(route))
    for old, new in matcher.pairs(before.tool_calls, after.tool_calls)[0]:
        if new is not None and old.has_args:
            yield from _moved(old.args, new.args, matcher.declared(old.name), (old.name,), words=0)
    if isinstance(before.json, dict | list) and isinstance(after.json, dict | list):
        yield from _moved(before.json, after.json, Declared.by(route.response_schema), (), words=1)
    elif not (before.tool_calls or after.tool_calls):
        yield from _moved(before.output, after.output, Declared(), (), words=_LABEL_WORDS)


def _moved(before: Any, after: Any, declared: Declared, path: JsonPath, words: int) -> Iterator[Difference]:
    """A text of at most so many `words` is taken for a label, though no schema says so."""
    old, new = (declared.default if value is ABSENT else value for value in (before, after))
    if old is ABSENT or new is ABSENT or jsontext.same(old, new):
        return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from _moved(
                old.get(key, ABSENT), new.get(key, ABSENT), declared.at(key), (*path, key), words
            )
    elif isinstance(old, list) and isinstance(new, list):
        gone, come = _not_in(new, old), _not_in(old, new)
        if declared.at(0).is_label and (gone or come):
            yield Difference(path, before, after)
        for (index, one), (_, other) in zip(gone, come, strict=False):
            yield from _moved(one, other, declared.at(index), (*path, index), words)
    else:
        labels = {_as_label(value, words) for value in (old, new)}
        if declared.is_label or (None not in labels and len(labels) > 1):
            yield Difference(path, before, after)


def _not_in(others: list[Any], items: list[Any]) -> list[tuple[int, Any]]:
    known = set(map(jsontext.dumps, others))
    return [(index, item) for index, item in enumerate(items) if jsontext.dumps(item) not in known]


def _as_label(value: Any, words: int) -> str | None:
    """`Urgent.` is the label `urgent` in other spelling."""
    if isinstance(value, bool):
        return jsontext.dumps(value)
    if isinstance(value, str) and 0 < len(value.split()) <= words and len(value.strip()) <= _LABEL_LENGTH:
        return " ".join(value.casefold().split()).removesuffix(".")
    return None
