"""Floors: signs that prose has broken down, set against production's text. They need no model.

None of them reads what a reply says. docs/benchmarks.md measures how often models trip each.
"""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar

import regex

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.formats.differences import show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply

_MOST_READ = 20_000
"""Characters. A longer text is judged by its start, or for repetition by its end."""

_OPENING = 200
"""A refusal comes within so many characters."""

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_RUN = regex.compile(rf"([{_UNSPACED}\p{{Hangul}}]+)|([^\W_{_UNSPACED}\p{{Hangul}}]+)")
_DENSE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}]")
_CODE = regex.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|https?://\S+", regex.DOTALL)
_RULED = regex.compile(r"[\s|:=-]+")
"""Space, and the lines of a table."""
_SCRIPTS = {
    name: regex.compile(rf"\p{{{name}}}")
    for name in "Latin Cyrillic Greek Arabic Hebrew Devanagari Bengali Tamil Thai Hangul Han".split()  # noqa: SIM905
}
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_COMMON_WORDS = {
    language: frozenset(words.split())
    for language, words in {
        "English": "the and of to is that with for you your are this it be can have will from or not which "
        "they their there these those what when would could should about also more some such other into like",
        "Spanish": "el los las y que en un una es por con para del su se lo como más pero está puede",
        "Portuguese": "os que em um uma é não com para da dos das seu sua se como mais você está pode",
        "French": "le les et que en un une est pas pour des du dans vous votre sur avec qui ce sont être",
        "Italian": "il gli e che un una è non per con della di del si sono più questo può anche nel",
        "German": "der die das und ist nicht ein eine mit für sie zu den von auf ich sich auch werden oder",
        "Dutch": "het een en van niet met voor je dat op zijn te ik ook worden naar deze uw kan",
    }.items()
}
_ALL_COMMON = frozenset().union(*_COMMON_WORDS.values())

_REFUSES = regex.compile(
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
_MAY_REFUSE = regex.compile(
    r"\b(?:sorry|apologi[sz]e|unfortunately|unable|not able|can ?not|can['’]t|as an AI|I can only"
    r"|do(?:es)?(?: not|n['’]t) (?:have|support|provide)"
    r"|lo siento|desculpe|désolée?|dispiace|leider|helaas|извините|к сожалению)\b|抱歉|申し訳|죄송|عذر",
    regex.IGNORECASE,
)
"""Wider, so that a refusal in other words than production's is not taken for a new one."""


class Floor(PythonCheck):
    """It applies where production gave text that is not JSON. A reply that ends in a call is unscored."""

    reads_final_text = False

    def applies(self, case: Case) -> bool:
        text = (case.expected_text or "").strip()
        return (
            bool(text)
            and case.expect.json_ is None
            and not reference_of(case).is_disliked
            and self.suits(text)
        )

    def suits(self, production: str) -> bool:
        return not production.startswith(("{", '["', "[{", "```json"))


class NoNewRefusal(Floor):
    """The reply does not open with a refusal and leave it at that, where production gave an answer."""

    type_name = "no-new-refusal"
    usual_rate = 0.035

    _BRIEF: ClassVar = 400

    def suits(self, production: str) -> bool:
        return super().suits(production) and not mentions_refusal(production)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        text = reply.output.strip()
        goes_on = len(text) > max(self._BRIEF, len(case.expected_text or "") / 2)
        if not goes_on and _REFUSES.search(text[:_OPENING]):
            yield in_text("refusal", f"refuses, where production did not: {show(text)}", reply)


class OnSubject(Floor):
    """The reply shares some of its terms with the question or with production's text."""

    type_name = "on-subject"
    usual_rate = 0.03

    _FEWEST_TERMS: ClassVar = 8
    _LEAST_SHARED: ClassVar = 0.08

    def suits(self, production: str) -> bool:
        return super().suits(production) and len(_terms(production)) >= self._FEWEST_TERMS

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        own = _terms(reply.output)
        if len(own) < self._FEWEST_TERMS:
            return
        shared = max(_overlap(own, _terms(text)) for text in (case.expected_text or "", case.question))
        if shared < self._LEAST_SHARED:
            sentence = f"shares few words with the question or production's reply: {show(reply.output)}"
            yield in_text("off-subject", sentence, reply)


class NoCollapse(Floor):
    """The reply is at least a quarter as long as production's, where that is a paragraph or more."""

    type_name = "no-collapse"
    usual_rate = 0.12

    _PARAGRAPH: ClassVar = 300

    def suits(self, production: str) -> bool:
        return super().suits(production) and _size(production) > self._PARAGRAPH

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        share = _size(reply.output) / _size(case.expected_text or "")
        if share < 1 / 4:
            yield in_text("collapsed", f"{int(100 * share)}% of the length of production's reply", reply)


class SameLanguage(Floor):
    """The reply is not plainly in another language than production's."""

    type_name = "same-language"
    usual_rate = 0.01

    def suits(self, production: str) -> bool:
        return super().suits(production) and bool(_language(production))

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        before, after = _language(case.expected_text or ""), _language(reply.output)
        for old, new in zip(before, after, strict=False):
            if old != new:
                yield Finding("other-language", f"in {after[-1]}, not {before[-1]}", before[-1], after[-1])
                break


class NoRepetition(Floor):
    """The reply does not say the same thing over and over, unless production's did."""

    type_name = "no-repetition"
    usual_rate = 0.01

    _LEAST_FRESH: ClassVar = 0.6

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        fresh = _fresh_share(reply.output)
        if fresh < self._LEAST_FRESH and fresh < self._LEAST_FRESH * _fresh_share(case.expected_text or ""):
            yield in_text("repetition", f"{1 - fresh:.0%} of the reply repeats itself", reply)


FLOORS = (NoNewRefusal, OnSubject, NoCollapse, SameLanguage, NoRepetition)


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
        width = 2 if _DENSE.match(run) else 4
        terms.update(run[start : start + width] for start in range(len(run) - width + 1))
        if len(word) > 3 and word not in _ALL_COMMON:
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
    letters = {name: _size("".join(script.findall(text))) for name, script in _SCRIPTS.items()}
    letters["Han"] += 3 * (kana := len(_KANA.findall(text)))
    script = max(letters, key=letters.__getitem__)
    if letters[script] < max(20, 0.7 * sum(letters.values())):
        return ()
    if script == "Han":
        return "Han script", "Japanese" if 15 * kana > letters["Han"] else "Chinese"
    words = [word for _, word in _RUN.findall(text.casefold())] if script == "Latin" else []
    hits = Counter({name: sum(word in common for word in words) for name, common in _COMMON_WORDS.items()})
    (language, most), (_, next_most) = hits.most_common(2)
    is_plain = most >= max(3, len(words) / 10, 1.5 * next_most)
    return (f"{script} script", language) if is_plain else (f"{script} script",)


def _fresh_share(text: str, stretch: int = 40, shortest: int = 200) -> float:
    """The share of its stretches of characters that have not come before."""
    text = _RULED.sub(" ", text[-_MOST_READ:])
    if len(text) < shortest:
        return 1
    starts = range(len(text) - stretch + 1)
    return len({text[start : start + stretch] for start in starts}) / len(starts)
