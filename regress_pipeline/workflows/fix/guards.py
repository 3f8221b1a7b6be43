"""What a proposal may not do: lose a variable, grow past a limit, or quote a case."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import walk
from regress_pipeline.model.case import Case
from regress_pipeline.model.templates import names_in
from regress_pipeline.privacy.kinds.names import STAND_INS
from regress_pipeline.privacy.screen import Screen
from regress_pipeline.workflows.fix.repair import Repair

_MOST_ADDED, _MOST_GROWTH = 2000, 0.5
"""Characters, or that share of the original, whichever is more."""
_QUOTE = 6
"""Words in a row. A shorter message is quoted if it stands whole."""
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[\w@]+(?:[-.@:/+][\w@]+)*")
_LIKE_AN_ID = re.compile(r"(?=.*\d).{4,}|.+@.+|[a-z]+\d+")

_Words = tuple[str, ...]


class Guards:
    def __init__(self, original: Repair, cases: Sequence[Case], screen: Screen) -> None:
        """`cases` are all of the route's. What most of them share is the app's own, and may be said."""
        self._original, self._screen = original, screen
        seen = Counter(mark for case in cases for mark in _marks(case))
        own = _runs(original.whole.values())
        self._quotes = {mark for mark, count in seen.items() if count <= max(1, len(cases) // 2)} - own

    def fault(self, repair: Repair) -> str | None:
        """Why it is refused, in words that quote no case."""
        if names_in(repair.system) != names_in(self._original.system):
            return "it changed the template's variables"
        if _blocks(repair.system) != _blocks(self._original.system):
            return "it changed the template's tags"
        before, after = (sum(map(len, each.whole.values())) for each in (self._original, repair))
        if after - before > (limit := max(_MOST_ADDED, round(_MOST_GROWTH * before))):
            return f"it added more than {limit:,} characters"
        if not self._quotes.isdisjoint(_runs(repair.texts.values())):
            return "it quoted a case, an id or a stand-in"
        if self._screen.swapped(repair.whole)[1] - self._screen.swapped(self._original.whole)[1]:
            return "it added personal data"
        return None


def _blocks(template: str) -> tuple[list[str], int]:
    unnamed = re.sub(r"\{\{[^{}]*\}\}", "", template)
    return re.findall(r"\{%.*?%\}|\{%", template), unnamed.count("{{")


def _words(text: str) -> _Words:
    return tuple(_WORD.findall(text.casefold()))


def _runs(texts: Iterable[str]) -> set[_Words]:
    """Of every length up to that of a quote."""
    each = list(map(_words, texts))
    return {w[at : at + size] for w in each for at in range(len(w)) for size in range(1, _QUOTE + 1)}


def _marks(case: Case) -> set[_Words]:
    """Whatever would give this case away."""
    held = case.model_dump(mode="json", exclude={"tools", "checks", "tags", "route"})
    texts = [_words(jsontext.as_text(v)) for _, v in walk(held) if isinstance(v, str | int) and v is not True]
    marks = {words[at : at + _QUOTE] for words in texts for at in range(len(words) - _QUOTE + 1)}
    marks |= {
        (word,) for words in texts for word in words if _LIKE_AN_ID.fullmatch(word) or word in STAND_INS
    }
    short = [_words(case.question), *([] if case.id.isdecimal() or case.id.isalpha() else [_words(case.id)])]
    return marks | {words for words in short if len(words) > 1 or case.id.casefold() in words}
