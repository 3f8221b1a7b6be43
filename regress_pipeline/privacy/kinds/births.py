"""Dates of birth. A stand-in keeps the year, and its day is its month, so it reads alike in either order."""

from collections.abc import Iterable, Iterator

from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.passage import Passage, find_all, once, pattern

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_PART = r"(?P<part> [0-3]?[0-9] )"
_DAY = rf"{_PART} (?P<suffix> st | nd | rd | th )?"
_MONTH = rf"(?P<month> {'|'.join(_MONTHS)} | {'|'.join(month[:3] for month in _MONTHS)} | sept )"
_YEAR = r"(?P<year> (?:19|20)[0-9]{2} )"
_DATE = pattern(rf"""
    (?<![a-z0-9]) (?:
        {_YEAR} [.\-/] {_PART} [.\-/] {_PART}
      | {_YEAR} (?P<part> [01][0-9] ) (?P<part> [0-3][0-9] )
      | {_PART} [.\-/] {_PART} [.\-/] (?: {_YEAR} | (?P<year> [0-9]{{2}} ) )
      | {_DAY} (?: [ ]of )? [ \-] {_MONTH} \.? ,? [ \-] {_YEAR}
      | {_MONTH} \.? [ ] {_DAY} ,? [ ] {_YEAR}
    ) (?![0-9])
""")
_NAMED = pattern(r"""
    \b (?: d\.?o\.?b | birth [ \-]? (?: date | day )? | born | bday )
    (?: \W+ (?: is | was | on | the | value | in (?: \W+ \p{L}+ ){1,2} \W+ on | [mdy]{2,4} ) )* \W* $
""")
_CENTURY_TURNS = 30


class Births(Kind):
    name, needs_digits = "birth_date", True
    stand_in_form = pattern(r"[0-9]{4} - ([0-9]{2}) - \1")

    def candidates(self, passage: Passage) -> Iterable[Mention]:
        return _dates(passage)

    def detect(self, passage: Passage) -> Iterator[Mention]:
        dates = _dates(passage) if passage.mentions(("dob", "do.b", "d.o", "birth", "born", "bday")) else ()
        return (mention for mention in dates if _NAMED.search(passage.before(mention.start)))

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        """A date in the same year, and then in those before it, for a row with over twelve people of one."""
        year, month = 1900 + (int(value[:4]) - 1900 - attempt // 50) % 200, draw % 12 + 1
        return f"{year}-{month:02}-{month:02}"

    def spell(self, stand_in: str, original: str) -> str:
        match, number = _DATE.match(original), int(stand_in[8:])
        assert match is not None
        is_padded = not match["month"] and all(len(part) == 2 for part in match.captures("part"))
        new = dict.fromkeys(match.spans("part"), f"{number:02}" if is_padded else str(number))
        new[match.span("year")] = stand_in[4 - len(match["year"]) : 4]
        if match["suffix"]:
            new[match.span("suffix")] = {1: "st", 2: "nd", 3: "rd"}.get(number, "th")
        if month := match["month"]:
            new[match.span("month")] = _MONTHS[number - 1].title()[: None if month.lower() in _MONTHS else 3]
        for (start, end), text in sorted(new.items(), reverse=True):
            original = original[:start] + text + original[end:]
        return original


@once
def _dates(passage: Passage) -> Iterator[Mention]:
    """Each date. Its standard form has the smaller of day and month first, as 03/04 may mean either."""
    for match in find_all(_DATE, passage.text):
        parts, year = [int(part) for part in match.captures("part")], int(match["year"])
        if month := match["month"]:
            parts.append(next(n for n, name in enumerate(_MONTHS, 1) if name[:3] == month.casefold()[:3]))
        year += 0 if year > 99 else 2000 if year < _CENTURY_TURNS else 1900
        if 1 <= min(parts) <= 12 and max(parts) <= 31:
            yield Mention(*match.span(), f"{year}-{min(parts):02}-{max(parts):02}")
