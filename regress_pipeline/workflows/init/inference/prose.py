"""Contracts on what a model writes: what nearly every logged reply has, and what none has."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import median
from typing import Any

from regress_pipeline.checks.patterns import pattern
from regress_pipeline.checks.types.floors import FLOORS, mentions_refusal
from regress_pipeline.errors import plural
from regress_pipeline.formats.commented import Commented
from regress_pipeline.formats.json_extraction import as_written
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TIGHT_CONTRACT,
    NEARLY_ALL,
    Evidence,
    is_unspaced,
    words,
)
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline.workflows.init.inference.schemas import length_bounds

_DEBRIS = {
    "reasoning tags": r"</?(think|thinking|reasoning|scratchpad)>",
    "control tokens": r"<[|\uff5c][^<>\s]+>|\[/?(INST|TOOL_CALLS)\]|<<SYS>>|<(/s|[be]os|pad|unk|\w+_of_\w+)>",
    "unprintable characters": r"[\p{Co}\ufffd\x00-\x08\x0e-\x1f]|\\u([eE]\w{3}|fffd|FFFD|000[0-8])",
    "misread UTF-8": r"[\u00c2\u00c3][\u0080-\u00bf]|\u00e2\u20ac|\\u00c3\\u00[89ab]",
}
"""What a model or its server lets slip, and no reader wants."""
_MARKDOWN = r"(^|\n)#{1,6} |\*\*\S"
_EMOJI = r"\p{Emoji_Presentation}|\ufe0f"
_BRACKETS = (r"\[", r"\]"), ("【", "】"), (r"\(", r"\)"), ("<", ">")
_PLACEHOLDERS = (
    r"\{\{? ?[\w.]+ ?\}\}?",
    r"%(\d\$|\(\w+\))?[sd@]\b",
    r"</?\w+( [^<>]*)?/?>",
    r"\[[A-Z][A-Z_]+\d*\]",
    r"\$[A-Za-z_]\w+",
)
_SOME = 0.2
_PHRASE = re.compile(r"^\W*(\w[\w ]{1,30}:)|(\w[^.!?\n]*\w)", re.MULTILINE)
"""The label that opens a line, or a sentence without its punctuation."""
_PHRASE_WORDS = 4
_MOST_PHRASES = 3
_STOCK = 3
"""A reply that was given word for word so many times is a stock one."""

_LONG_REPLY = 60
"""Words, in a route's median reply."""
_LONGEST_REPEAT = 5000


def never_written(replies: Evidence, *, refereed: bool, in_json: bool = False) -> Iterator[Commented]:
    """Bans on what no logged reply has. Those on style only advise where a referee can read it."""
    yield from no_debris(replies)
    if replies.turns < FOR_A_TIGHT_CONTRACT:
        return
    style = {"emoji": _EMOJI}
    if not in_json:
        style["Markdown headings or bold"] = _MARKDOWN
        is_rendered = _is_long(replies) and any(map(pattern(_MARKDOWN).found_in, replies.values))
        wrappings = {"raw JSON": r'^\s*\[?\s*\{\s*"'} | ({} if is_rendered else {"code fence": "```"})
        yield from _bans(replies, wrappings, "formatting")
    yield from (_style(ban.value, ban.comment, refereed) for ban in _bans(replies, style, "style"))


def no_debris(replies: Evidence) -> Iterator[Commented]:
    if replies.turns >= FOR_A_LOOSE_CONTRACT:
        yield from _bans(replies, _DEBRIS, "formatting")


def _bans(replies: Evidence, signs: dict[str, str], row: str) -> Iterator[Commented]:
    seen = replies.fit(lambda _: True).describe("reply", "replies")
    for what, source in signs.items():
        if not any(map(pattern(source).found_in, replies.values)):
            yield Commented({"type": "not-regex", "name": row, "value": source}, f"No {what}, as in {seen}.")


def always_written(cases: Sequence[Case], literals: SafeLiterals) -> Iterator[Commented]:
    """Contracts on what the app may parse: placeholders, citations, tags and dictated words."""
    kept = [check for source in _PLACEHOLDERS for check in _placeholders(cases, source)]
    yield from kept
    given = Counter(case.expected_text for case in cases)
    # A reply that has nothing to say has nothing to cite.
    answers = Evidence.of(
        cases,
        lambda case: (
            [as_written(text)]
            if (text := case.expected_text) and given[text] < _STOCK and not mentions_refusal(text)
            else []
        ),
    )
    if answers.turns < FOR_A_TIGHT_CONTRACT:
        return
    placeholders = [pattern(check.value["value"]) for check in kept]
    for proposals in _marks(answers):
        for source in proposals:
            fit = answers.fit(pattern(source).found_in)
            if fit.holds() and literals.may_quote([source]):
                example = next(found for text in answers.values for found in pattern(source).matches(text, 1))
                if not any(each.found_in(example) for each in placeholders):
                    note = f"Has this where production has, as in {fit.describe('answer')}."
                    yield Commented({"type": "keeps", "name": "marks", "value": source}, note)
                break


def _placeholders(cases: Sequence[Case], source: str) -> Iterator[Commented]:
    def kept(case: Case) -> list[bool]:
        given = pattern(source).matches(case.question)
        return [all(each in as_written(case.expected_text or "") for each in given)] if given else []

    turns = Evidence.of(cases, kept)
    if turns.turns >= max(FOR_A_LOOSE_CONTRACT, _SOME * len(cases)) and (fit := turns.fit(bool)).holds():
        entry = {"type": "keeps", "name": "placeholders", "value": source, "each": True}
        yield Commented(entry, f"Keeps these from the input, as in {fit.describe('turn')}.")


def _marks(answers: Evidence) -> Iterator[list[str]]:
    """For each thing that the answers might all have, its patterns from the tightest on."""
    for opening, closing in _BRACKETS:
        inner = rf"[^{closing}\n]"
        opens = pattern(rf"(?<={opening})\p{{L}}{{2,}}")
        firsts = Counter(word for text in answers.not_held_out for word in dict.fromkeys(opens.matches(text)))
        first = [word for word, _ in firsts.most_common(1)]
        # A file's name, or a label such as `Source:`.
        starts = [rf"{inner}*\w\.[a-z]{{2,4}}\b", *(rf"{word}[s ]*[:#\d]" for word in first)]
        if opening != r"\(":  # Any other aside in round brackets is punctuation.
            starts += [*first, r"\^?\d", inner]
        yield [f"{opening}{start}{inner}*{closing}" for start in starts]
    yield [r"https?://\S"]
    dictated = Counter(
        phrase
        for each in answers.observations
        if not each.held_out
        for phrase in dict.fromkeys(label or sentence for label, sentence in _PHRASE.findall(each.value))
        if (phrase.endswith(":") or words(phrase) >= _PHRASE_WORDS) and phrase.casefold() in each.context
    )
    for phrase, count in dictated.most_common(_MOST_PHRASES):
        if count >= NEARLY_ALL * len(answers.not_held_out):
            yield ["(?i)" + r"\P{L}+".join(re.findall(r"[^\W\d_]+", phrase)) + r"\W*:" * phrase.endswith(":")]


def floors(cases: Sequence[Case]) -> Iterator[Commented]:
    for kind in FLOORS:
        if count := sum(map(kind(type=kind.type_name).applies, cases)):
            note = f"A floor, set against production's prose in {plural(count, 'turn')}."
            yield Commented({"type": kind.type_name}, note)


def _style(entry: dict[str, Any], note: str, refereed: bool) -> Commented:
    """Better models write more, and with more Markdown and emoji. A referee can tell if that is a fault."""
    return Commented(entry | {"advisory": True} if refereed else entry, note)


def _is_long(texts: Evidence) -> bool:
    return median([words(text) for text in texts.values if text] or [0]) > _LONG_REPLY


def length_check(texts: Evidence, field: str | None = None, *, refereed: bool) -> Iterator[Commented]:
    """A check on length: in words, or in characters for a script without spaces."""
    aim = {"name": f"{field}-length", "field": field} if field else {"name": "length"}
    loose = not field and _is_long(texts)  # Among long replies, a good one may be a single line.
    unspaced = any(map(is_unspaced, texts.values))
    measure: Callable[[str], int] = len if unspaced else lambda text: len(text.split())
    bounds = length_bounds(texts, measure, loose=loose)
    fewest, most = bounds.get("min", 0), bounds.get("max", math.inf)
    if not bounds or (unspaced and most > _LONGEST_REPEAT):
        return
    kind, value = ("regex", rf"^[\s\S]{{{fewest},{most}}}$") if unspaced else ("word-count", bounds)
    sizes, unit = list(map(measure, texts.values)), "characters" if unspaced else "words"
    summary = texts.fit(lambda text: fewest <= measure(text) <= most).describe("reply", "replies")
    note = f"Production wrote {min(sizes)} to {max(sizes)} {unit}. Fits {summary}."
    yield _style({"type": kind, **aim, "value": value}, note, refereed)
