"""Payment cards: their numbers of 12 to 19 digits, and their security codes."""

from collections.abc import Iterator

from regress_pipeline.privacy.kinds import numbers
from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_LAYOUT = pattern(
    r"\d++ | \d{4} (?: [ ]?[ .\-\n][ ]? \d{3,6} ){1,3} (?: [ .\-] \d{1,3} )? | \d{8} [ \-] \d{8}"
)
_FOUR_BY_FOUR = pattern(r"\d{4} (?: [ \-] \d{4} ){3}")
# One number in ten has a card's checksum by chance, so it takes an issuer's range or a cue as well.
_ISSUED = pattern(r"""
    4 \d{12} (?:\d{3}){0,2}
  | (?: 5\d | 2[2-7] | 6\d | 35 ) \d{14} (?:\d{3})?
  | 3[47] \d{13} | 3[0689] \d{12} | (?: 1800 | 2131 ) \d{11}
  | (?: 50(?:18|20|38) | 5893 | 6304 | 6759 | 676[1-3] ) \d{8,15}
""")
_CUE = pattern(
    r"\b (?: (?:credit|debit|master)?cards? | credit | debit | cc | pan | visa | amex | maestro ) \b"
)
_NAMED = pattern(r"\b (?: card | cc ) (?: \W+ (?: number | no | is ) )* \W* $")
_GLUED_BEFORE = pattern(r"(?<= [a-z+] | \b[a-z]{2,5}- )")
_GLUED_AFTER = pattern(r"[a-z]")

# The ranges that payment gateways publish for testing, by the first digits of the brand.
_TEST_RANGES = {"34": "378282", "37": "378282", "35": "353011", "3": "305693", "2": "222300"}
_TEST_RANGES |= {"5": "555555", "6": "601111", "": "411111"}
# Whoever tries the scan for leaks reaches for one of these, and should see it work.
_WELL_KNOWN = {"4111111111111111", "5555555555554444", "378282246310005", "6011111111111117"}

_CODE = pattern(r"(?<![0-9.]) [0-9]{3,4} (?! [0-9] | [./][0-9] )")
_CODE_NAMED = pattern(r"""
    \b (?: cv[vcn] 2? | csc | (?: security | card [ ] verification ) [ ] (?: code | value | number ) )
    (?: \W+ (?: code | number | is | was ) )* \W* $
""")


class Cards(numbers.Digits):
    name = "card"

    def detect(self, passage: Passage) -> Iterator[Mention]:
        text = numbers.searchable(passage)
        done = 0
        for mention in numbers.stretches(text, fewest_digits=12):
            if mention.start >= done and _is_card(mention, passage):
                done = mention.end
                yield mention

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        issuer = next(test for brand, test in _TEST_RANGES.items() if value.startswith(brand))
        width = len(value) - len(issuer) - 1
        body = f"{issuer}{draw % 10**width:0{width}}"
        return next(body + check for check in "0123456789" if has_card_checksum(body + check))

    def is_stand_in(self, value: str) -> bool:
        return value.startswith(tuple(_TEST_RANGES.values())) and value not in _WELL_KNOWN


def has_card_checksum(digits: str) -> bool:
    """Luhn's."""
    return sum(sum(divmod(int(digit) * (1 + n % 2), 10)) for n, digit in enumerate(digits[::-1])) % 10 == 0


def _is_card(mention: Mention, passage: Passage) -> bool:
    start, end, digits = mention
    spelling = passage.text[start:end]
    if not _LAYOUT.fullmatch(spelling) or numbers.is_timestamp(spelling):
        return False
    before = passage.before(start)
    four_by_four = _FOUR_BY_FOUR.fullmatch(spelling)
    if not has_card_checksum(digits):
        # A mistyped card is all but one digit of a real one.
        return bool(
            (four_by_four or spelling == digits) and _ISSUED.fullmatch(digits) and _NAMED.search(before)
        )
    if four_by_four and _ISSUED.fullmatch(digits):
        return True
    if _NAMED.search(before):
        return True
    glued = _GLUED_BEFORE.match(passage.text, start) or _GLUED_AFTER.match(passage.text, end)
    if glued or numbers.is_called_something_else(passage, start, end):
        return False
    return bool(_ISSUED.fullmatch(digits) or _CUE.search(before) or _CUE.search(passage.after(end)))


class Cvvs(Kind):
    """Security codes. Three digits can be anything, so one counts only beside its label."""

    name, needs_digits = "cvv", True
    stand_in_form = pattern("9+ [0-9]{2}")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        has_label = passage.mentions(("cv", "csc", "security", "verification"))
        for match in find_all(_CODE, passage.text) if has_label else []:
            if _CODE_NAMED.search(passage.before(match.start())):
                yield Mention(*match.span(), match[0])

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        return f"{'9' * (len(value) - 2)}{draw % 100:02}"
