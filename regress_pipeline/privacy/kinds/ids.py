"""Numbers that are personal or secret because their label says so, and national ids with a telling form."""

import re
from collections.abc import Iterator, Mapping

from regress_pipeline.privacy import presidio
from regress_pipeline.privacy.kinds import numbers
from regress_pipeline.privacy.kinds.base import Kind, Mention, laid_out_like
from regress_pipeline.privacy.passage import Passage, Pattern, find_all, find_up_to, may_start, once, pattern

_VALUE = r"""
    (?<![a-z0-9]) (?! [0-9]{4}-[0-9]{2}-[0-9]{2} \b | [0-9]{1,2} [./] [0-9]{1,2} [./] [0-9]{4} \b )
    (?: (?-i:[A-Z]{1,3}) [ \-] (?: (?-i:[A-Z]{1,3}) - )? )? [a-z]{0,8}+ [0-9] [a-z0-9]{0,24}+
    (?: [\-./] (?: [a-z]{0,4}+ [0-9] [a-z0-9]{0,12}+ | (?-i:[A-Z]{1,4}) \b )
      | [ ] [0-9]{2,12}+ (?! [:/a-z] | -[0-9]{2}- ) ){0,7}+
    (?: (?<= [ ][0-9]{2} ) [ ] (?-i:[A-D]) \b )? (?![a-z0-9@])"""
_ANY_VALUE = pattern(_VALUE)
_GROUP = pattern(r"(?<![a-z0-9]) [a-z]*+ [0-9] [a-z0-9]*+")
_AMOUNT = pattern(r"[0-9]+ \. [0-9]{1,2}")
SOME_DIGITS = re.compile(r"[0-9](?:(?:[ ./-]?[A-Za-z]{0,3}[0-9]){2,}|\w{0,2} ?[0-9][A-Za-z])")
"""Every value has digits as close as these, and they are far quicker to look for than a label."""
_REACH = 80
_NUMBER = r"~ (?: numbers? | num | no | nr | \# )"
_NUMBER_OR_ID = rf"(?: {_NUMBER} | ~ id )"


def after_label(labels: str, value: str = _VALUE) -> Pattern:
    """A value after one of these labels, in a sentence or as a key. In a label, `~` parts two words."""
    return pattern(
        rf"""
        (?: (?<![a-z]) | (?-i: (?<=[a-z]) (?=[A-Z]) ) ) (?: {labels} )
        (?: ~ (?: numbers? | num | no | nr | id | code | value ) ){{0,2}} (?![a-z])
        (?: (?: [ ] (?: for | of | on | from | you | that | which | i | we | they )
                (?: [ ] [\p{{L}}'\u2019]++ ){{0,5}}? )? (?: [ ] (?: is | was | reads ) \b | ['\u2019]s | : )
          | [ ] to \b | [ ] (?: should | will | must ) [ ] be )?
        (?: [ ] (?: now | still | actually ) )? [\s:=\#.,"'`*\\(\[\-]{{0,12}}
        (?P<value> {value} )
        (?: (?: ,[ ]? | [ ] (?: and | or | to | not ) [ ] | ["'\\]++ ,[ ]? ["'\\]++ )
            (?P<value> {value} ) ){{0,9}}
        """.replace("~", r"[ _\-]?")
    )


class Shaped(Kind):
    """A kind whose stand-in has the value's shape. Nines and Zs at its start mark it."""

    needs_digits = True
    labelled: Pattern
    words: tuple[str, ...] = ("",)
    """Every label holds one."""
    shortest: int
    spell = staticmethod(laid_out_like)

    def detect(self, passage: Passage) -> Iterator[Mention]:
        if passage.is_structure or not passage.mentions(self.words) or not SOME_DIGITS.search(passage.text):
            return
        lead = passage.before(0)
        if not may_start(self.labelled, lead + passage.text):
            return
        for match in find_up_to(self.labelled, lead + passage.text, SOME_DIGITS, _REACH):
            found = [self.at(passage, a - len(lead), b - len(lead)) for a, b in match.spans("value")]
            for mention in found:
                # What follows in a list is of the same kind only if it is as long.
                if mention.start >= 0 and self.shortest <= len(mention.value) == len(found[0].value):
                    is_amount = _AMOUNT.fullmatch(passage.text, *mention[:2])
                    yield from [] if is_amount or numbers.has_unit(passage, mention.end) else [mention]

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        for mention in _values(passage):
            if mention.value in aliases and not (
                len(mention.value) < numbers.UNMISTAKABLE and numbers.is_ordinary(passage, *mention[:2])
            ):
                yield mention

    @staticmethod
    def at(passage: Passage, start: int, end: int) -> Mention:
        return Mention(start, end, "".join(filter(str.isalnum, passage.text[start:end])).upper())

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        """Of the same length, and then longer, for a row with more short values than there are such."""
        value += "0" * min(attempt // 50, 4)
        return filled(_mark(value), value, draw, "ABDEFGHJLN")

    def is_stand_in(self, value: str) -> bool:
        return value.startswith(_mark(value))


@once
def _values(passage: Passage) -> Iterator[Mention]:
    is_searched = not passage.is_structure and SOME_DIGITS.search(passage.text)
    for finder in (_ANY_VALUE, _GROUP) if is_searched else ():
        yield from (Shaped.at(passage, *match.span()) for match in find_all(finder, passage.text))


def _mark(value: str) -> str:
    return nines(value[: max(2, len(value) // 3)])


def nines(part: str) -> str:
    return "".join("9" if character.isdecimal() else "Z" for character in part)


def filled(start: str, value: str, draw: int, letters: str) -> str:
    """`start`, and then a digit or one of the ten `letters` for each that the value has beyond it."""
    for character in value[len(start) :]:
        draw, digit = divmod(draw, 10)
        start += str(digit) if character.isdecimal() else letters[digit]
    return start


_NATIONAL = pattern(r"""(?-i: (?<![\w\-]) (?:
    (?P<EsNif> [0-9]{8} -? [A-Z] )
  | (?P<EsNie> [XYZ] [0-9]{7} -? [A-Z] )
  | (?P<ItFiscalCode> [A-Z]{6} [0-9]{2} [A-Z] [0-9]{2} [A-Z] [0-9]{3} [A-Z] )
  | (?P<FiPersonalIdentityCode> [0-3][0-9][01][0-9]{3} [\-+A] [0-9]{3} [0-9A-Y] )
  | (?P<SePersonnummer> (?:19|20)? [0-9]{2} [01][0-9][0-3][0-9] [\-+] [0-9]{4} )
  | (?P<KrRrn> [0-9]{2} [01][0-9][0-3][0-9] - [1-4][0-9]{6} )
  | (?P<DeSocialSecurity> [0-9]{8} [A-Z] [0-9]{3} )
  | (?P<UkNino> [A-Z]{2} (?: [ ]? [0-9]{2} ){3} [ ]? [A-D] )
  | (?P<UkDrivingLicence> [A-Z][A-Z9]{4} [0-9]{6} [A-Z9]{2} [A-Z0-9] [A-Z]{2} )
  | (?P<SgFin> [STFGM] [0-9]{7} [A-Z] )
  | (?P<InPan> [A-Z]{5} [0-9]{4} [A-Z] )
) (?![\w\-]) )""")
"""Each group has the name of the recognizer of Presidio's that judges it."""


class Ids(Shaped):
    """Of a person's papers, bank account, medical record or insurance."""

    name, shortest = "id", 5
    labelled = after_label(rf"""
        passport (?: ['\u2019]? s )? | account (?= [ ] [0-9]{{8,17}} \b )
      | driv (?: ing | er (?: ['\u2019]? s )? ) ~ (?: licen[cs]e | permit )
      | licen[cs]e (?: {_NUMBER_OR_ID} | ~ plate )? | (?: dl | visa | permit | document ) {_NUMBER}
      | (?: national | personal | government | state | citizen | resident | voter | photo | tax (?:payer)? )
        ~ (?: id (?: entity | entification )? (?: ~ card )? | insurance | (?= number ) )
      | id (?: entity )? ~ card | identity {_NUMBER} | my [ ] id {_NUMBER} | green ~ card
      | social ~ (?: insurance | security ) | (?: ni | sin | tin | pan | pps ) {_NUMBER} | tax ~ file
      | (?-i: SIN | TIN | NIE | NIF | PAN | DL ) | nino | nric | tfn | dni | cpf | curp | bsn | pesel
        | aadhaa?r
      | person+ummer | codice ~ fiscale | steuer ~ (?: id | nummer ) | (?: ausweis | pass | konto ) ~ nummer
      | (?: bank (?:ing)? | checking | savings | current ) ~ (?: account | acct ) | (?: acc | a/c ) {_NUMBER}
      | account {_NUMBER} | acct | (?: routing | transit | aba ) {_NUMBER}? | sort ~ code | bsb | clabe
      | mrn | (?: medical | health | patient ) ~ record | (?: patient | chart | hospital ) {_NUMBER_OR_ID}
      | nhs | medicare | medicaid | health ~ (?: card | insurance )
      | (?: insurance | member | subscriber | beneficiary ) {_NUMBER_OR_ID} | policy {_NUMBER}
    """)

    def detect(self, passage: Passage) -> Iterator[Mention]:
        yield from super().detect(passage)
        for match in [] if passage.is_structure else find_up_to(_NATIONAL, passage.text, SOME_DIGITS, 8):
            mention = self.at(passage, *match.span())
            is_other = self.is_stand_in(mention.value) or numbers.is_ordinary(passage, *match.span())
            if not is_other and presidio.recognises(f"{match.lastgroup}Recognizer", match[0]):
                yield mention


_CODE_LABELS = r"""
    m?pins? | pass ~ code | t?otp | [2m]fa | puk | pass ~ word
  | (?: one ~ time | single ~ use ) ~ (?: code | password | passcode | pin )
  | (?: verification | security | auth (?: entication | enticator )? | log ~ in | sign ~ in | sms | access
      | two ~ (?: factor | step ) | recovery | backup | reset | unlock | door | gate | alarm
        | digit ) ~ codes?
  | (?: my | your ) [ ] code (?= (?: [ ]is | : ) [ ] [0-9]{3} [ \-]? [0-9]{3} \b )
  | code (?= [ ] (?: that [ ] )? (?: you | they | i ) [ ] (?: just [ ] )? (?: sent | texted | got
      | received ) )
"""
_BEFORE_ITS_LABEL = pattern(rf"""
    (?<![\w.,$€£\-]) [0-9]{{3,4}} [ \-]? [0-9]{{1,4}}
    (?= [ ] (?: is | as ) [ ] (?: your | my | the ) (?: [ ]\p{{L}}++ ){{0,2}} [ ]
        (?: {_CODE_LABELS.replace("~", "[ -]?")} ) \b )
""")


class Codes(Shaped):
    """PINs and one-time codes."""

    name, shortest = "code", 4
    labelled = after_label(_CODE_LABELS)
    words = ("pin", "code", "otp", "2fa", "mfa", "puk", "pass")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        yield from super().detect(passage)
        for match in find_all(_BEFORE_ITS_LABEL, passage.text) if passage.mentions(self.words) else []:
            yield self.at(passage, *match.span())
