"""Phone numbers. Their standard form is `+` and digits where the country is known, else digits alone."""

from collections.abc import Iterable, Iterator, Mapping

from regress_pipeline.privacy.kinds import numbers
from regress_pipeline.privacy.kinds.base import Mention, laid_out_like
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_NORTH_AMERICAN = r"""
    (?: (?: \+ | 00 )? 1 [ .\-]? | 001 - )?
    (?: \( \d{3} \) [ .\-]? | \d{3} [ .\-/] ) \d{3} [ .\-] \d{4} (?! [.\-]?\d )"""
_CANDIDATE = pattern(rf"""
    (?<! [a-z0-9] | [0-9][.\-] ) (?:
        (?P<american> {_NORTH_AMERICAN} )
      | (?: \+[ ]? )? (?: \( \+? \d{{1,5}} \) [ .\-]? )? \d++
        (?: (?! [ ] {_NORTH_AMERICAN} )
            (?: [ ]? \( \d{{1,5}} \) [ .\-]? | [ .\-/] | [ ][\-/][ ] ) \d++ ){{0,7}}+
    )""")
_E164 = pattern(r"\+ [1-9] [0-9]{7,14}")
_THOUSANDS = pattern(r"\+ [1-9][0-9]{0,2} (?: [ ][0-9]{3} )+ (?<=00)")
_CLEAR_START = pattern(r"[+0(] | \d{10}")
_GLUED = pattern(r"(?<= \b(?-i:[A-Z]{1,5})- | [a-z0-9]\d- )")
_GLUED_AFTER = pattern(r"(?! (?:x|ext) \.? [ ]? \d ) [a-z]")
_DISTINCT_LAYOUT = pattern(
    r"\( \d{2,4} \) [ ]? \d{3,5} [ .\-] \d{3,4} | 0[1-9] \d{0,3} (?: [ .\-] \d{2,8} ){2,4}"
)
_NOUN = r"""(?: (?:tele|cell)?phones? | tel | mobile | cell | fax | landline | whats[ ]?app | wa\.me | msisdn
    | caller [ ] id | tel[eé]fon[eo]? | t[eé]l[eé]phone | t[eé]l )"""
_NAMED_BEFORE = pattern(rf"""
    (?: \b (?: {_NOUN} | (?: my | his | her | contact | callback | home | work | from | to | sms ) \W+ number
           | (?: desk | e164 | sms | callback ) (?= \W{{0,2}} : ) )
      | 电话 | 電話 | 手机 | 전화 )
    (?: \W+ (?: numbers? | num | no | nr | is | was | are | at | on | to | home | work | value
           | e164 | \d ) )*
    (?: \W | 是 | は | 号码 | 番号 )* $
""")
_NAMED_AFTER = pattern(rf"[ \-]? \(? (?: {_NOUN} | office ) \b (?! [ ]* [:=] | [ ]\p{{L}} )")
_USED_BEFORE = pattern(r"""
    \b (?: call (?:ed|er|ing)? | dial (?:l?ed)? | ring | text (?:ed)? | sms | contact
         | (?: call | dial | ring | text | sms | contact | reach | messag | answer | phon )
           (?: e?s | e?d | e | ing | able )?
           (?: \W+ \p{L}+ ){0,3} \W+ (?: at | on | to | from | me | us | back )
    ) \W* $
""")
_LIST_JOINT = pattern(r"""[\s,;/"'\\]* (?: or | and )? [\s"'\\]*""")

# 555-0100 to 555-0199 are set aside for fiction in every North American area code.
_AREA_CODES = [code for code in map(str, range(201, 990)) if code[1] not in ("9", code[2])]


class Phones(numbers.Digits):
    name = "phone"
    stand_in_form = pattern(r"\+? 1? [2-9][0-9]{2} 55501 [0-9]{2}")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        text = numbers.searchable(passage)
        previous = None
        for match in find_all(_CANDIDATE, text):
            if len(match[0]) < 7:
                continue
            start = match.start()
            spelling = _without_trailing_numbers(match[0])
            end = start + len(spelling)
            listed = previous is not None and bool(_LIST_JOINT.fullmatch(text, previous, start))
            previous = None
            if _is_phone(passage, start, end, american=bool(match["american"]), listed=listed):
                previous = end
                yield Mention(start, end, _standard(spelling))

    def aliases(self, values: Iterable[str]) -> dict[str, str]:
        known: dict[str, str] = {}
        # Numbers with a country sort first, and claim their national forms.
        for value in sorted(values):
            if value.startswith("+"):
                national = _national(value)
                known |= dict.fromkeys((value, value[1:], "00" + value[1:]), value)
                for form in (national, "0" + national, value[1:].removesuffix(national) + "0" + national):
                    known.setdefault(form, value)
            else:
                owner = known.setdefault(value, value)
                known.setdefault(value.lstrip("0"), owner)
                if len(value) == 10 and value[0] != "0":
                    known.setdefault("1" + value, owner)
                elif len(value) == 11 and value[0] == "1":
                    known.setdefault(value[1:], owner)
        return known

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        for start, end, value in super().find_again(passage, aliases):
            spelling = passage.text[start:end]
            opens_bracket = ")" in spelling.partition("(")[0]
            lead = passage.text[max(0, start - 1) : start]
            if (opens_bracket and lead == "(") or (lead == "+" and numbers.digits_of(spelling) == value[1:]):
                start -= 1
            yield Mention(start, end, value)

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        draw, line = divmod(draw, 100)
        return f"+1{_AREA_CODES[draw % len(_AREA_CODES)]}55501{line:02}"

    @staticmethod
    def spell(stand_in: str, original: str) -> str:
        digits = numbers.digits_of(original)
        national = stand_in[2:]
        international = "+" in original or digits.startswith("00")
        if len(digits) == 11 and digits.startswith("1"):
            return laid_out_like("1" + national, original)
        if len(digits) == 10 and not international and not digits.startswith("0"):
            return laid_out_like(national, original)
        joint = next((character for character in original if character in " .-"), "")
        country = ["+1"] if international else []
        return joint.join([*country, national[:3], national[3:6], national[6:]])


def _without_trailing_numbers(spelling: str) -> str:
    """Cut `+44 20 7946 0958 24` back to the longest valid number that it starts with, if any."""
    if not _CLEAR_START.match(spelling):
        return spelling
    ends = [at for at, character in enumerate(spelling) if character in " /"]
    heads = [spelling[:end] for end in reversed(ends) if 10 <= len(numbers.digits_of(spelling[:end])) <= 15]
    return next(filter(_is_valid, [spelling, *heads]), spelling) if heads else spelling


def _is_phone(passage: Passage, start: int, end: int, *, american: bool, listed: bool) -> bool:
    spelling = passage.text[start:end]
    digits = numbers.digits_of(spelling)
    if not 7 <= len(digits) <= 17 or _GLUED_AFTER.match(passage.text, end):
        return False
    before = passage.before(start)
    if _NAMED_BEFORE.search(before):
        return not (len(digits) > 11 and numbers.is_timestamp(spelling))
    if (american and "(" in spelling) or ("+" in spelling and _is_valid(spelling)):
        return True
    if _E164.fullmatch(spelling) and (spelling == passage.text or passage.text[end : end + 1] in ('"', "\\")):
        return True
    if _THOUSANDS.fullmatch(spelling) and not _USED_BEFORE.search(before):
        return False
    if _GLUED.match(passage.text, start) or numbers.is_called_something_else(passage, start, end):
        return False
    if american or (len(digits) >= (10 if spelling[1:] == digits else 8) and "+" in spelling):
        return True
    if numbers.is_timestamp(spelling) or len(digits) > 15:
        return False
    if listed or _USED_BEFORE.search(before) or _NAMED_AFTER.match(passage.after(end)):
        return spelling != digits or 10 <= len(digits) <= 12
    # With nothing to say so, bare digits are more often an order number or an id.
    if spelling == digits or len(digits) < 9:
        return False
    if _DISTINCT_LAYOUT.fullmatch(spelling):
        return True
    # Some country's plan fits nearly any ten digits, so a prefix has to say that they are dialled.
    return len(digits) >= 10 and spelling.startswith(("0", "(")) and _is_valid(spelling)


def _is_valid(spelling: str) -> bool:
    """Whether the whole of it is a number in the plan of its own country, or of a large one."""
    from phonenumbers import PhoneNumberMatcher

    regions = ("US", "GB", "DE", "FR", "IL", "IN", "CA", "BR")
    return any(
        found.raw_string == spelling for each in regions for found in PhoneNumberMatcher(spelling, each)
    )


def _standard(spelling: str) -> str:
    digits = numbers.digits_of(spelling.replace("(0)", ""))
    if "+" in spelling:
        return "+" + digits
    return "+" + digits[2:] if digits.startswith("00") and len(digits) > 10 else digits


def _national(value: str) -> str:
    from phonenumbers import COUNTRY_CODE_TO_REGION_CODE

    width = next((n for n in (1, 2) if int(value[1 : 1 + n]) in COUNTRY_CODE_TO_REGION_CODE), 3)
    return value[1 + width :].removeprefix("0")
