"""What phone and card numbers share: groups of digits, and the harmless numbers that resemble them."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache

from regress_pipeline.privacy.kinds.base import Kind, Mention, laid_out_like
from regress_pipeline.privacy.passage import Passage, find_all, pattern

MOST_DIGITS = 19
UNMISTAKABLE = 7
"""A value of so many characters is the same value wherever it stands."""

_DAY = r"(?: [0-2]?[0-9] | 3[01] )"
_YEAR = r"(?: (?:19|20)[0-9]{2} )"
_OCTET = r"(?: 25[0-5] | 2[0-4][0-9] | 1?[0-9]{1,2} )"
_HARMLESS = pattern(rf"""
    (?<![0-9a-f]) [0-9a-f]{{8}} (?: -[0-9a-f]{{4}} ){{3}} -[0-9a-f]{{12}}           # UUID
  | (?<= [$€£¥₹] [ ]? ) [0-9]++ (?: [.,][0-9]++ | [ ][0-9]{{3}} (?![0-9\-]) )*+     # amount
  | \+ [0-9]{{1,3}} \. [0-9]{{1,8}} (?! [.\-]?[0-9] )                               # signed decimal
  | \+ [0-9]{{1,3}} (?: [ ][0-9]{{3}} )*? (?: [ ]000 ){{2,}}+ (?! [ ]?[0-9] )            # signed round amount
  | (?<= [0-9]{{7}} ) \.0 (?! \.?[0-9] )                                            # a float's empty tail
  | (?<! [0-9+] | [0-9][.\-/] | \([0-9]{{3}}\)[ ]? ) (?:
        {_YEAR} (?P<joint>[.\-/]) {_DAY} (?P=joint) {_DAY} (?![0-9])                # date
      | (?: {_DAY} (?P<joint>[.\-/]) {_DAY} (?P=joint) (?: {_YEAR} | [0-9]{{2}} )
          | {_YEAR} - {_YEAR}
          | {_OCTET} (?: \.{_OCTET} ){{3}}                                          # address, version
          | [0-9]{{1,2}} (?: \.[0-9] ){{1,2}} (?: \.[0-9]++ )++
          | [0-9]++ \. (?! 0(?![0-9]) ) [0-9]++ | [0-9]{{1,6}} \.0                  # decimal
        ) (?! [.\-/]?[0-9] )
    )
  | (?<![0-9]) [0-2]?[0-9] (?: :[0-5][0-9] ){{1,2}} (?: [.,][0-9]{{1,9}} )? (?![0-9])
    (?: [ ]? [+\-] [01][0-9] :? [0-5][05] (?! [ .\-]?[0-9] ) )?                     # time
""")
_SEVEN_DIGITS = re.compile(r"[0-9](?:[ .()/+\n-]{0,3}[0-9]){6}")
_A_DATE = re.compile(r"(?<![0-9+)./-])20[0-9]{2}-[01][0-9]-[0-2][0-9](?![0-9./-])")
_GROUP = pattern(r"[0-9]++")
_JOINT = pattern(r"[ ]? [.\-/\n+]? [ ]? | \) [ .\-]? | [ .\-]? \(")
_OTHER_NUMBER = pattern(r"""
    \b (?: order | invoice | ticket | tracking | booking | confirmation | ref(?:erence)? | serial | sku
         | isbn | imei | ean | upc | transaction | shipment | parcel | po | id | version | build
         | amount | total | price | balance | timestamp )s?
    (?: [ \-] (?: numbers? | (?:num|no|nr) \.? | code | is | was ) )* [ :=\#/"'\\\[(*`\-]{0,8} $
""")
_UNIT = pattern(
    r"[ ]? (?: [$€£¥₹] (?![0-9]) | (?: usd|eur|gbp|jpy|chf|inr|dollars|euros|bytes|ms|km|kg ) \b )"
)
_PART_BEFORE = pattern(r"(?<= [$€£¥₹][ ]? | [0-9][.:/\-] | (?-i:[A-Z])- )")
_PART_AFTER = pattern(r"[.:/\-][0-9]")
_TIMESTAMP = pattern(r"""
    1[0-9]{9} (?:[0-9]{3}){0,3}
  | (?:19|20)[0-9]{2} (?:0[1-9]|1[0-2]) [0-3][0-9] (?: [0-2][0-9] (?:[0-5][0-9]){1,2} )?
""")


@lru_cache(maxsize=1)
def searchable(passage: Passage) -> str:
    """The text with dates, times, amounts, versions and UUIDs blanked out, or "" if it has no long number."""
    if not _SEVEN_DIGITS.search(_A_DATE.sub("~", passage.text)):
        return ""
    pieces = []
    done = 0
    for match in find_all(_HARMLESS, passage.text):
        pieces += [passage.text[done : match.start()], "~" * len(match[0])]
        done = match.end()
    return "".join(pieces) + passage.text[done:]


def digits_of(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def stretches(text: str, fewest_digits: int) -> Iterator[Mention]:
    """Every stretch of neighbouring digit groups, the longest first at each start.

    One number often runs into the next, as a card does into its expiry date.
    """
    groups = find_all(_GROUP, text)
    for first, opening in enumerate(groups):
        found = []
        digits, end = "", opening.start()
        for group in groups[first : first + MOST_DIGITS]:
            digits += group[0]
            if len(digits) > MOST_DIGITS or not _JOINT.fullmatch(text, end, group.start()):
                break
            end = group.end()
            if len(digits) >= fewest_digits:
                found.append(Mention(opening.start(), end, digits))
        yield from reversed(found)


class Digits(Kind):
    """A kind whose values are found again by their digits, however they are grouped."""

    needs_digits = True
    spell = staticmethod(laid_out_like)

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        for start, end, digits in stretches(searchable(passage), fewest_digits=UNMISTAKABLE):
            if digits in aliases:
                yield Mention(start, end, aliases[digits])


def is_called_something_else(passage: Passage, start: int, end: int) -> bool:
    """Whether the words around a number say that it is an order number, an amount or the like."""
    return bool(_OTHER_NUMBER.search(passage.before(start)) or has_unit(passage, end))


def has_unit(passage: Passage, end: int) -> bool:
    return bool(_UNIT.match(passage.after(end)))


def is_ordinary(passage: Passage, start: int, end: int) -> bool:
    """Whether it is called something else, or is part of an amount, a date or a longer number."""
    return is_called_something_else(passage, start, end) or bool(
        _PART_BEFORE.match(passage.text, start) or _PART_AFTER.match(passage.text, end)
    )


def is_timestamp(spelling: str) -> bool:
    return bool(_TIMESTAMP.fullmatch(spelling))
