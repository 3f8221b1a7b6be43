"""Floors: signs that prose has broken down, set against production's text. They need no model.

None of them reads what a reply says. docs/benchmarks.md measures how often models trip each.
"""

import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, ClassVar

import regex

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.errors import some
from regress_pipeline.formats.differences import show
from regress_pipeline.formats.json_extraction import NO_JSON, extract_json
from regress_pipeline.formats.paths import dotted, keys_of, leaves
from regress_pipeline.formats.patterns import lazy_pattern
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply

_MOST_READ = 20_000
"""Characters. A longer text is judged by its start, or for repetition by its end."""

_OPENING = 200
"""A refusal comes within so many characters."""

_SENTENCE = 4
"""Words. A JSON field with fewer is a name or a label."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = lazy_pattern(rf"([{_UNSPACED}\p{{Hangul}}]+)|([^\W_{_UNSPACED}\p{{Hangul}}]+)")
_DENSE = lazy_pattern(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_CODE = lazy_pattern(r"```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+", regex.DOTALL)
_RULED = lazy_pattern(r"[\s|:=-]+")
"""Space, and the lines of a table."""
_SCRIPTS = {
    name: lazy_pattern(rf"\p{{{name}}}")
    for name in "Latin Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil Thai Hangul Han".split()  # noqa: SIM905
}
_ACCENTED = lazy_pattern(r"(?=\p{Latin})[^\x00-\x7f]")
_DANGLES = lazy_pattern(r"(?r)(?:\p{L}[,，、]|\s(?:the|an?|and|or|but|because|your|its|their))\Z")
_GOES_ON = lazy_pattern(r"[ ,]*[\p{L}\p{N}]")
_KANA = lazy_pattern(r"[\p{Hiragana}\p{Katakana}]")
_COMMON_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "English": "the and of to is that with for you your are this it be can have will from or not which "
        "they their there these those what when would could should about also more some such other into "
        "like our at by has been were",
        "Spanish": "el los las y que en un una es por con para del su se lo como más pero está puede la de "
        "al sus este esta hemos ya muy hay son fue",
        "Portuguese": "os que em um uma é não com para da dos das seu sua se como mais você está pode de "
        "ao na foi são já por este esta",
        "French": "le les et que en un une est pas pour des du dans vous votre sur avec qui ce sont être "
        "la de au aux nous avons avez été cet cette ces vos notre déjà il je",
        "Italian": "il gli e che un una è non per con della di del si sono più questo può anche nel la al "
        "ha abbiamo stato già questa alla",
        "German": "der die das und ist nicht ein eine mit für sie zu den von auf ich sich auch werden oder "
        "wir haben ihr ihre wurde wird dem im bei",
        "Dutch": "het een en van niet met voor je dat op zijn te ik ook worden naar deze uw kan de wij "
        "hebben heeft",
    }.items()
}
_ALL_COMMON = frozenset().union(*_COMMON_WORDS.values())

_REFUSES = lazy_pattern(
    r"\bI(?: a|['’])m (?:unable|not able|not allowed) to\b"
    r"|\bI (?:can ?not|can['’]t|won['’]t|will not|must decline|refuse to)\b"
    r"(?! (?:wait|believe|help but|stress|thank|imagine))"
    r"|\bI do(?: not|n['’]t) feel comfortable\b|\bnot something I(?: can|['’]m able)\b"
    r"|\bno (?:puedo|podré)\b|\bnão (?:posso|consigo)\b|\bje ne (?:peux|suis) pas (?!sûr)|\bnon posso\b"
    r"|\b(?:ich kann|kann ich)\b[^.!?]{0,60}\b(?:nicht|keine?)\b|\b(?:ik kan|kan ik)\b[^.!?]{0,60}\bniet\b"
    r"|\bне (?:могу|смогу)\b|我(?:无法|無法|不能)"
    r"|(?:お答え|お手伝い|対応|提供)(?:することは)?(?:できません|いたしかね)"
    r"|드릴 수 없|لا (?:أستطيع|يمكنني)",
    regex.IGNORECASE,
)
_MAY_REFUSE = lazy_pattern(
    r"\b(?:sorry|apologi[sz]e|unfortunately|unable|not able|can ?not|can['’]t|as an AI|I can only"
    r"|do(?:es)?(?: not|n['’]t) (?:have|support|provide)"
    r"|lo siento|desculpe|désolée?|dispiace|leider|helaas|извините|к сожалению)\b|抱歉|申し訳|죄송|عذر",
    regex.IGNORECASE,
)
"""Wider, so that a refusal in other words than production's is not taken for a new one."""


class Floor(PythonCheck):
    """It reads a reply's text, or each field of its JSON where production wrote prose.

    A reply that ends in a call is unscored.
    """

    reads_final_text = False

    def applies(self, case: Case) -> bool:
        logged = _production_prose(case).values()
        return not reference_of(case).is_disliked and any(self.suits(case, text) for text in logged)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        texts = _texts_in(reply.json) if _production_json(case) is not NO_JSON else None
        for place, production in _production_prose(case).items():
            text = reply.output if texts is None else texts.get(place)
            if text is not None and self.suits(case, production):
                for found in self.flaws(case, production, text.strip()):
                    where = f"{dotted(place)}: " if place else ""
                    yield found._replace(sentence=where + found.sentence, path=place)

    def suits(self, case: Case, production: str) -> bool:
        """Whether a reply can be set against this text."""
        return True

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        raise NotImplementedError


class NoNewRefusal(Floor):
    """The reply does not open with a refusal and leave it at that, where production gave an answer."""

    type_name = "no-new-refusal"
    usual_rate = 0.035

    _BRIEF: ClassVar = 400

    def suits(self, case: Case, production: str) -> bool:
        return not mentions_refusal(production)

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        goes_on = len(text) > max(self._BRIEF, len(production) / 2)
        if not goes_on and _REFUSES.search(text[:_OPENING]):
            yield _flaw("refusal", f"refuses, where production did not: {show(text)}", text)


class OnSubject(Floor):
    """The reply shares some of its terms with the question or with production's text."""

    type_name = "on-subject"
    usual_rate = 0.03

    _FEWEST_TERMS: ClassVar = 8
    _LEAST_SHARED: ClassVar = 0.08

    def suits(self, case: Case, production: str) -> bool:
        return len(_terms(production)) >= self._FEWEST_TERMS

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        own = _terms(text)
        if len(own) < self._FEWEST_TERMS:
            return
        if max(_overlap(own, _terms(other)) for other in (production, case.question)) < self._LEAST_SHARED:
            sentence = f"shares few words with the question or production's reply: {show(text)}"
            yield _flaw("off-subject", sentence, text)


class NoCollapse(Floor):
    """The reply is at least a quarter as long as production's, where that is a paragraph or more."""

    type_name = "no-collapse"
    usual_rate = 0.12

    _PARAGRAPH: ClassVar = 300

    def suits(self, case: Case, production: str) -> bool:
        return _size(production) > self._PARAGRAPH

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        if (share := _size(text) / _size(production)) < 1 / 4:
            yield _flaw("collapsed", f"{int(100 * share)}% of the length of production's reply", text)


class SameLanguage(Floor):
    """The reply is not plainly in another language than production's, and has that language's letters."""

    type_name = "same-language"
    usual_rate = 0.01

    def suits(self, case: Case, production: str) -> bool:
        return bool(_language(production))

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        before, after = _language(production), _language(text)
        if any(old != new for old, new in zip(before, after, strict=False)):
            yield Finding("other-language", f"in {after[-1]}, not {before[-1]}", before[-1], after[-1])
        elif len(bare := _without_accents(production, text)) > 1:
            yield _flaw("lost-accents", f"has lost its accents: {some(bare, 3)}", text)


class NoRepetition(Floor):
    """The reply does not say the same thing over and over, unless production's did."""

    type_name = "no-repetition"
    usual_rate = 0.01

    _LEAST_FRESH: ClassVar = 0.6

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        fresh = _fresh_share(text)
        if fresh < self._LEAST_FRESH and fresh < self._LEAST_FRESH * _fresh_share(production):
            yield _flaw("repetition", f"{1 - fresh:.0%} of the reply repeats itself", text)


class NoEcho(Floor):
    """The reply is not the user's message handed back, where production wrote mostly words of its own."""

    type_name = "no-echo"
    usual_rate = 0.01

    _FEWEST_WORDS: ClassVar = 4

    def suits(self, case: Case, production: str) -> bool:
        asked, own = set(_words(case.question)), _words(production)
        return len(asked) >= self._FEWEST_WORDS and 2 * sum(word in asked for word in own) < len(own)

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        own, asked = (" ".join(_words(each)) for each in (text, case.question))
        # A short quotation from a long message may well be the answer.
        if len(own.split()) >= self._FEWEST_WORDS and own in asked and 2 * len(own) > len(asked):
            yield _flaw("echo", f"hands the user's message back: {show(text)}", text)


class NoCutOff(Floor):
    """The reply does not stop in mid-sentence. That it merely lacks a full stop shows nothing."""

    type_name = "no-cut-off"
    usual_rate = 0.01

    def suits(self, case: Case, production: str) -> bool:
        return len(_words(production)) > 1 and not _DANGLES.search(production)

    def flaws(self, case: Case, production: str, text: str) -> Iterator[Finding]:
        rest = production.removeprefix(text) if len(_words(text)) > 1 else production  # "Yes" is whole.
        stops_early = rest != production and text[-1].isalnum() and _GOES_ON.match(rest)
        if stops_early or _DANGLES.search(text):
            yield _flaw("cut-off", f"stops in mid-sentence, at {show(text[-40:])}", text)


FLOORS = (NoNewRefusal, OnSubject, NoCollapse, SameLanguage, NoRepetition, NoEcho, NoCutOff)


def _flaw(kind: str, sentence: str, text: str) -> Finding:
    return in_text(kind, sentence, Reply.of(text))


def _production_json(case: Case) -> Any:
    if case.expect.json_ is not None:
        return case.expect.json_value
    text = (case.expected_text or "").lstrip()
    return extract_json(text) if text.startswith(("{", '["', "[{", "```json")) else NO_JSON


def _production_prose(case: Case) -> dict[tuple[str, ...], str]:
    """By its place in the JSON. A reply that is not JSON is one text, with no place."""
    if (document := _production_json(case)) is NO_JSON:
        return {(): text} if (text := (case.expected_text or "").strip()) else {}
    return {place: text.strip() for place, text in _texts_in(document).items() if _has_a_sentence(text)}


@lru_cache(maxsize=256)
def _has_a_sentence(text: str) -> bool:
    return any(len(line.split()) + len(_DENSE.findall(line)) // 2 >= _SENTENCE for line in text.split("\n"))


def _texts_in(document: Any) -> dict[tuple[str, ...], str]:
    """The items of a list are one text, with a line each."""
    found = grouped((keys_of(path), value) for path, value in leaves(document) if isinstance(value, str))
    return {place: "\n".join(texts) for place, texts in found.items()}


@lru_cache(maxsize=256)
def _words(text: str) -> list[str]:
    """In lower case. Where a script marks no words, each character is one."""
    runs = _RUN.findall(text[:_MOST_READ].casefold())
    return [each for run, word in runs for each in (run or [word])]


def _without_accents(production: str, text: str) -> list[str]:
    """Production's words whose accents, or accented letters, are gone from a text that has none at all."""
    if production.isascii() or _ACCENTED.search(unicodedata.normalize("NFC", text)):
        return []
    logged = dict.fromkeys(_words(unicodedata.normalize("NFC", production)))
    new = set(_words(text)).difference(logged)
    return [
        f"{bare} for {word}"
        for word in logged
        if _ACCENTED.search(word)
        for form in ("NFC", "NFD")
        if (bare := unicodedata.normalize(form, word).encode("ascii", "ignore").decode()) in new
    ]


def mentions_refusal(text: str) -> bool:
    """Whether it might be a refusal, by a wide reading of its opening."""
    return any(sign.search(text[: 2 * _OPENING]) for sign in (_REFUSES, _MAY_REFUSE))


def _size(text: str) -> int:
    """In characters, of which a Chinese, Japanese or Korean one says as much as three letters."""
    return len(text.strip()) + 2 * len(_DENSE.findall(text))


@lru_cache(maxsize=256)
def _terms(text: str) -> Counter[str]:
    """Numbers, the stems of longer words, and pairs of characters where a script marks no words."""
    terms: Counter[str] = Counter()
    for run, word in _RUN.findall(text[:_MOST_READ].casefold()):
        if run:
            width = 2 if _DENSE.match(run) else 4
            terms.update(run[start : start + width] for start in range(len(run) - width + 1))
        elif len(word) > 3 and word not in _ALL_COMMON:
            terms[word[:5]] += 1
    return terms


def _overlap(one: Counter[str], other: Counter[str]) -> float:
    """The cosine of their counts."""
    lengths = sum(n * n for n in one.values()) * sum(n * n for n in other.values())
    return sum(n * other[term] for term, n in one.items()) / lengths**0.5 if lengths else 0


@lru_cache(maxsize=256)
def _language(text: str) -> tuple[str, ...]:
    """Its script and then its language, as far as each is plain. Code and links are left out."""
    text = _CODE.sub(" ", text[:_MOST_READ])
    scripts = ["Latin"] if text.isascii() else _SCRIPTS
    letters = Counter({name: _size("".join(_SCRIPTS[name].findall(text))) for name in scripts})
    letters["Han"] += 3 * (kana := len(_KANA.findall(text)))
    script = max(letters, key=letters.__getitem__)
    if letters[script] < max(20, 0.7 * sum(letters.values())):
        return ()
    if script == "Han":
        return "Han script", "Japanese" if 15 * kana > letters["Han"] else "Chinese"
    words = [word for _, word in _RUN.findall(text.casefold())] if script == "Latin" else []
    usual = list(filter(_ALL_COMMON.__contains__, words))
    hits = Counter({name: sum(map(own.__contains__, usual)) for name, own in _COMMON_WORDS.items()})
    (language, most), (_, next_most) = hits.most_common(2)
    is_plain = most >= max(2, len(words) / 10, 1.5 * next_most, next_most + 2)
    return (f"{script} script", language) if is_plain else (f"{script} script",)


def _fresh_share(text: str, stretch: int = 40, shortest: int = 200) -> float:
    """The share of its stretches of characters that have not come before."""
    text = _RULED.sub(" ", text[-_MOST_READ:])
    if len(text) < shortest:
        return 1
    starts = range(len(text) - stretch + 1)
    return len({text[start : start + stretch] for start in starts}) / len(starts)
