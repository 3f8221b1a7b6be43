"""Checks on the text of a reply, or of one of its JSON fields."""

import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Annotated, ClassVar, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat

from regress_pipeline.checks.check import OnText, PythonCheck, SqlCheck
from regress_pipeline.checks.findings import changed, in_text
from regress_pipeline.checks.patterns import pattern
from regress_pipeline.checks.values import Bounds, Term, Terms
from regress_pipeline.formats.differences import Difference, clip, show
from regress_pipeline.formats.json_extraction import as_written
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_FORM = re.compile(r"\\[pP]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\{[\d,]*\}|\(\?[a-z]+")
"""The escapes, classes, counts and flags of a pattern."""
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_Pattern = Annotated[Term, AfterValidator(lambda source: pattern(source).source)]


def _listed(terms: list[str]) -> str:
    return clip(", ".join(map(show, terms)), 200)


class _Search(PythonCheck, OnText):
    """Looks for terms. Not in SQL, as DuckDB lowers some letters, such as a final sigma, in its own way."""

    reads_content = True
    ignores_case: ClassVar[bool] = False
    needs_all: ClassVar[bool] = True

    value: Terms | Term

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        fold, terms = str.lower if self.ignores_case else str, listed(self.value)
        text = fold(reply.output)
        missing = [term for term in terms if fold(term) not in text]
        if missing and (self.needs_all or missing == terms):
            kind, none = ("text-missing", "no") if self.needs_all else ("alternatives-missing", "none of")
            yield in_text(kind, f"{none} {_listed(missing)} in {show(reply.output)}", reply, missing)


class Contains(_Search):
    type_name = "contains"

    value: Term


class ContainsAll(_Search):
    type_name = "contains-all"

    value: Terms


class ContainsAny(ContainsAll):
    type_name = "contains-any"
    needs_all = False


class IContains(Contains):
    type_name = "icontains"
    ignores_case = True


class IContainsAll(ContainsAll):
    type_name = "icontains-all"
    ignores_case = True


class IContainsAny(ContainsAny):
    type_name = "icontains-any"
    ignores_case = True


class StartsWith(SqlCheck, OnText):
    """The output starts with `value`. Leading space counts."""

    type_name = "starts-with"
    reads_content = True

    value: Term

    sql = """
        select
            subject,
            text,
            options ->> 'value' as wanted,
            starts_with(text, wanted) as passed,
            format('starts with {}, not {}', to_json(left(text, length(wanted) + 20)), to_json(wanted))
                as reason
        from subjects
    """
    finding = "{kind: 'wrong-start', expected: [wanted], actual: left(text, 200)}"


class Regex(PythonCheck, OnText):
    """The pattern in `value` is found in the output. DuckDB's engine has no lookaround."""

    type_name = "regex"

    value: _Pattern

    def reads(self, case: Case) -> bool:
        """A pattern with no letter or digit of its own asks only for a form."""
        return not self.negated and any(map(str.isalnum, _FORM.sub("", self.value)))

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if not pattern(self.value).found_in(reply.output):
            sentence = f"{show(reply.output)} does not match {clip(self.value, 80)}"
            yield in_text("pattern", sentence, reply, self.value)


class Keeps(PythonCheck):
    """Where production's text has a match of the pattern in `value`, such as a citation, so has the reply."""

    type_name = "keeps"

    value: _Pattern
    each: bool = False
    """If so, the reply has every match that production took from the input, such as placeholders."""

    def applies(self, case: Case) -> bool:
        return bool(self._logged(case)) and not reference_of(case).is_disliked

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        logged, found = self._logged(case), pattern(self.value).matches(as_written(reply.output))
        if self.each and (lost := [each for each in logged if each not in found]):
            yield in_text("not-kept", f"no {_listed(lost)} in {show(reply.output)}", reply, self.value)
        elif logged and not found:
            sentence = f"nothing like {show(logged[0])} in {show(reply.output)}"
            yield in_text("not-kept", sentence, reply, self.value)

    def _logged(self, case: Case) -> list[str]:
        found = dict.fromkeys(pattern(self.value).matches(as_written(case.expected_text or "")))
        return [each for each in found if not self.each or each in case.question]


class Levenshtein(PythonCheck, OnText):
    """The output is at most `threshold` edits from `value`. DuckDB would count bytes, not characters."""

    type_name = "levenshtein"
    reads_content = True

    value: Term
    threshold: NonNegativeFloat = 5

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        from rapidfuzz.distance.Levenshtein import distance

        # The cutoff keeps the work linear in the length of the texts.
        most = int(min(self.threshold, len(self.value) + len(reply.output)))
        if distance(self.value, reply.output, score_cutoff=most) > most:
            found = changed(Difference((), self.value, reply.output))
            yield found._replace(sentence=f"edit distance above {most}: {found.sentence}")


class Number(PythonCheck, OnText):
    """The output is a number that compares with `value`. In decimals, so 1.1 is within 0.1 of 1."""

    type_name = "number"
    reads_content = True

    value: Decimal
    op: Literal["==", "<", "<=", ">", ">="] = "=="
    tolerance: Decimal = Field(default=Decimal(0), ge=0)
    relative_tolerance: Decimal = Field(default=Decimal(0), ge=0)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        text = reply.output.strip()
        if not _NUMBER.fullmatch(text):
            yield in_text("not-a-number", f"not a number: {show(reply.output)}", reply)
            return
        gap = Decimal(text) - self.value
        slack = max(self.tolerance, self.relative_tolerance * abs(self.value))
        if self.op == "==":
            passed = abs(gap) <= slack
        else:
            passed = _ORDERS[self.op](gap, slack if self.op.startswith("<") else -slack)
        wanted = f"{self.op} {self.value}".removeprefix("== ") + (
            f" ± {slack.normalize():f}" if slack else ""
        )
        if not passed:
            yield in_text("out-of-range", f"{text[:80]} is not {wanted}", reply, wanted)


class WordCount(SqlCheck, OnText):
    """The output, or its JSON `field`, has a number of words within `value`."""

    type_name = "word-count"

    value: Bounds

    sql = r"""
        with counted as (
            select
                subject,
                len(regexp_extract_all(text, '[^\s\v\pZ\x{feff}]+')) as words,
                (options ->> '$.value.min')::hugeint as fewest,
                (options ->> '$.value.max')::hugeint as most
            from subjects
        )
        select
            *,
            case
                when words > most then format('{} words, at most {} allowed', words, most)
                when words < fewest then format('{} words, at least {} needed', words, fewest)
            end as reason,
            reason is null as passed
        from counted
    """
    finding = """{
        kind: if(words > most, 'too-many-words', 'too-few-words'),
        expected: if(words > most, most, fewest),
        actual: words
    }"""
