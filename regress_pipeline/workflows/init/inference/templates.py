"""The fixed text that a route's prompts share, as a template whose variables are the parts that vary."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain, count, groupby

from regress_pipeline.model.templates import values_in

_TOKEN = re.compile(r"\w+(?:[-/:.'@]\w+)*|\s+|.")
_RUN = 4
"""So many tokens in a row must recur, as single words do by chance."""
_MOST = 0.8
_FEWEST_TEXTS = 4
_FEWEST_WORDS = 6
_MOST_VARIABLES = 8
_TRIED = 5
_RESERVED = (
    "input",
    "expected",
    "expected_output",
    "system",
    "history",
    "messages",
    "tools",
    "route",
    "model",
)
_FILLERS = {
    "is",
    "are",
    "the",
    "a",
    "an",
    "of",
    "s",
    "to",
    "for",
    "with",
    "this",
    "these",
    "following",
    "below",
}


def shared_template(texts: Sequence[str], taken: Collection[str] = ()) -> str | None:
    """A template that gives back most of the texts exactly.

    Its variables have none of the names that are `taken`.
    """
    distinct = sorted(set(filter(None, texts)), key=lambda text: (len(text), text))
    if len(distinct) < _FEWEST_TEXTS:
        return None
    seen = Counter(chain.from_iterable(Counter(_runs(_tokens(text))).items() for text in distinct))
    common = {pair for pair, number in seen.items() if number >= _MOST * len(distinct)}
    tried = (_template(text, common, taken) for text in distinct[:: max(1, len(distinct) // _TRIED)])
    fits = {t: sum(bool(values_in(t, text)) for text in texts) for t in dict.fromkeys(filter(None, tried))}
    best = max(
        fits, key=lambda template: (fits[template], -template.count("{{"), len(template)), default=None
    )
    return best if best and fits[best] >= _MOST * len(texts) else None


def _tokens(text: str) -> list[str]:
    """A text's tokens, with empty ones at either end, so that a short opening or ending can be a run too."""
    return [*[""] * (_RUN - 1), *_TOKEN.findall(text), *[""] * (_RUN - 1)]


def _runs(tokens: list[str]) -> list[int]:
    """As hashes, which count sooner. A template is tried on the texts, so a collision does no harm."""
    return list(map(hash, zip(*(tokens[shift:] for shift in range(_RUN)), strict=False)))


def _template(text: str, common: Collection[tuple[int, int]], taken: Collection[str]) -> str | None:
    """A template from one text. A run is fixed if most texts have it as often as this one has."""
    tokens = _tokens(text)
    runs, is_fixed = _runs(tokens), [False] * len(tokens)
    times = Counter(runs)
    for place, run in enumerate(runs):
        if (run, times[run]) in common:
            is_fixed[place : place + _RUN] = [True] * _RUN
    pairs = groupby(zip(is_fixed, tokens, strict=True), lambda pair: pair[0])
    parts = [(fixed, "".join(token for _, token in group)) for fixed, group in pairs]
    pieces = [""]
    for place, (fixed, part) in enumerate(parts):
        is_chance = 0 < place < len(parts) - 1 and len(part.split()) < _RUN and not re.search(r"[\n:<]", part)
        if fixed and not is_chance:
            pieces[-1] += part
        elif pieces[-1] or len(pieces) == 1:
            pieces.append("")
    if len(" ".join(pieces).split()) < _FEWEST_WORDS or not 1 < len(pieces) <= _MOST_VARIABLES + 1:
        return None
    names: list[str] = []
    for piece in pieces[:-1]:
        names.append(_free(_name_after(piece), [*_RESERVED, *taken, *names]))
    return "".join(f"{piece}{{{{{name}}}}}" for piece, name in zip(pieces, names, strict=False)) + pieces[-1]


def _name_after(piece: str) -> str:
    """The word that leads up to a gap: `Context:` gives `context`, and `Today is` gives `today`."""
    words = [word for word in re.findall(r"[a-z]{2,20}", piece[-40:].lower()) if word not in _FILLERS]
    return words[-1] if words else "text"


def _free(name: str, taken: Collection[str]) -> str:
    return name if name not in taken else next(f"{name}_{n}" for n in count(2) if f"{name}_{n}" not in taken)
