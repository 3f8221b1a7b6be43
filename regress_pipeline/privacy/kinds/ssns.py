"""United States social security numbers, and the taxpayer numbers that share their layout."""

import re
from collections.abc import Iterator

from regress_pipeline.privacy.kinds import numbers
from regress_pipeline.privacy.kinds.base import Mention
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_CANDIDATE = pattern(r"""
    (?<! [a-z0-9+] | [0-9][.\-] ) [0-9]{3} (?P<joint>[ .\-]?) [0-9]{2} (?P=joint) [0-9]{4}
    (?! [a-z0-9] | -[0-9] | \.[0-9]{2} | \.[1-9] )
""")
_DIGITS = re.compile(r"[0-9]{3}.?[0-9]{2}.?[0-9]{4}")
_NAMED = pattern(r"""
    \b (?: ssns? | ss\# | itin | social (?: \W security )? | tax (?:payer)? \W id )
    (?: \W+ (?: numbers? | num | no | is | was | s | on \W file ) )* \W* $
""")
_PREFIXED = pattern(r"(?<= \b(?-i:[A-Z]{1,5})- )")


class Ssns(numbers.Digits):
    name = "ssn"
    stand_in_form = pattern("9[0-9]{2} 0[0-9] [0-9]{4}")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        for match in find_all(_CANDIDATE, passage.text) if _DIGITS.search(passage.text) else []:
            start, end = match.span()
            other = _PREFIXED.match(passage.text, start) or numbers.is_called_something_else(
                passage, start, end
            )
            if _NAMED.search(passage.before(start)) or (match["joint"] == "-" and not other):
                yield Mention(start, end, numbers.digits_of(match[0]))

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        # No SSN starts with 9, and taxpayer numbers, which do, have a middle group of 50 or more.
        return f"9{draw % 100:02}{draw // 100 % 9 + 1:02}{draw // 900 % 9999 + 1:04}"
