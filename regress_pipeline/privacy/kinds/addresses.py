"""The street, number, flat and postcode of an address. Its city, region and country stay."""

import re
from collections.abc import Iterator, Mapping

import regex

from regress_pipeline.privacy.kinds import numbers
from regress_pipeline.privacy.kinds.base import Kind, Mention, cased_like
from regress_pipeline.privacy.kinds.ids import SOME_DIGITS, Shaped, after_label
from regress_pipeline.privacy.passage import Passage, find_all, find_up_to, may_start, once, pattern

_NUMBER = r"(?<![\w$€£\#.:/\-]) [0-9]{1,6} (?: [a-z] | [\-/][0-9]{1,4} )?"
_WORD = r"(?: \p{L} [\p{L}'\u2019\-]*+ \.? | [0-9]{1,3} (?:st|nd|rd|th) )"
_CAPITALISED = rf"(?= (?-i:[\p{{Lu}}0-9]) ) {_WORD}"
_SURE = (
    r"street | avenue | boulevard | road | lane | terrace | crescent | parkway | ave | blvd | rd | ln | pkwy"
)
_LIKELY = r"""st | str | drive | dr | way | court | ct | place | pl | square | sq | close | circle
        | highway | hwy
    | gardens | grove | mews | row | trail | loop | alley | plaza | parade | walk | quay"""
_NO_NAME = r"""(?! (?: a | an | the | to | of | on | in | at | and | or | for | from | per | down | up
        | with | by | is
    | way | lanes? | miles? | km | minutes? | mins? | hours? | days?
    | years? | blocks? | feet | [mgt]b | [ap]m ) \b )"""
_NAME = r"(?= (?-i:\p{Lu}) ) \p{L} [\p{L}'\u2019\-]*+"
_HOUSE = r"""(?: (?: no | nr | n[º°] ) \.? [ ]? )? [0-9]{1,4} (?: [a-z] | [\-/][0-9]{1,4} [a-z]? )?
    (?! [\w%] | [.,:][0-9] )"""
_PARTICLES = r"(?: [ ] (?: d[aeiou]s? | de[il] | dell[aeo] | degli | l[ae]s? | los | van | der? ) \b )*"
_NAMES = rf"(?: {_PARTICLES} [ ] (?: [dl] ['\u2019] )? {_NAME} ){{1,4}}"
# Germanic and Finnic languages join the kind of street to its name. Others put it before the name, or after.
_JOINED = r"""stra(?:ss|ß)e | str\.? | gasse | weg | allee | platz | damm | ufer | graben | chaussee | steig
    | straat | laan | plein | gracht | kade | singel | dreef | dijk | steeg | gade | vej | vænget | stræde
    | gatan | vägen | gränd | stigen | torget | gata | gaten | veien | vegen | stien | katu | ntie | kuja
    | polku | vegur | braut | str(?:æ|ae)ti"""
_AFTER = r"""stra(?:ss|ß)e | str\.? | gasse | weg | all[eé]e? | platz | ring | damm | straat | laan
    | baan | gade
    | vej | vei | väg | gata | terrasse | utca | u\. | út | útja | tér | körút | krt\. | rkp\. | ulica | cesta
    | tänav | tn | tee | mnt | iela | gatvė | caddesi | cad\. | sokak | sokağı"""
_BEFORE = r"""rue | avenue | av\.? | boulevard | bd | chemin | allée | impasse | quai | viale | piazza
    | vicolo
    | strada | calle | c/ | avenida | avda\.? | paseo | carrer | camino | rua | praça | travessa | estrada
    | ul\. | ulica | aleja | náměstí | nám\. | bulevardul | ул\. | улица | проспект | οδός | λεωφόρος
    | (?-i: Via | Corso | Largo | Plaza )"""
_ENGLISH = rf"""
        (?: {_NO_NAME} {_CAPITALISED} [ ] ){{1,4}} (?= (?-i:\p{{Lu}}) ) (?: {_SURE} | {_LIKELY} )
      | (?: {_NO_NAME} {_WORD} [ ] ){{1,3}} (?: {_SURE} | st )"""
_FLAT_WORD = r"(?: apt | apartment | flat | suite | ste | appt | appartement | wohnung | piso )"
_FLAT_NUMBER = r"\.? [ ]? (?: no\.? [ ]? )? \#? (?P<flat> [a-z]? [0-9]{1,4} [a-z]? ) (?! [\w%] | [.,:][0-9] )"
_BOX = r"postfach | postbus | postboks | apartado"
_BY_FORM = pattern(rf"""
    (?: (?P<building> {_NUMBER} ) [ ] )? (?P<street>
        {_NUMBER} (?: [ ] (?: bis | ter ) )? ,? [ ]
        (?: (?: {_BEFORE} | place | cours ) {_NAMES} (?: [ ] {_HOUSE} )? | {_ENGLISH}
          | (?: rue | calle | rua ) {_PARTICLES} [ ] \p{{L}}++ )
        (?<!\.) (?![\w\-]) (?: [ ] (?-i: [NS][EW] ) \b )?
      | \b (?: (?: {_BEFORE} ) {_NAMES} ,?
             | \p{{L}} [\p{{L}}\-]{{4,40}}+ \.?+ (?<= \p{{L}}{{2}} -? (?: {_JOINED} ) ) (?<! industr\.? )
             | (?: {_NO_NAME} {_NAME} [ ] ){{1,2}} (?: {_AFTER} ) (?<! (?-i: ring | tee ) )
        ) [ ] {_HOUSE}
      | \b (?! {_FLAT_WORD} \b ) {_NO_NAME} {_NAME} (?: [ ] {_NAME} )? [ ] {_HOUSE}
        (?= \.? ,? \s{{1,8}} {_FLAT_WORD} {_FLAT_NUMBER} | , [ ] [0-9]{{4,5}} [ ] (?-i: \p{{Lu}}\p{{Ll}} ) )
        (?<! \b (?: january | february | march | april | may | june | july | august | september | october
                  | november | december | jan | feb | mar | apr | jun | jul | aug | sept? | oct | nov | dec
                  | order | invoice | room | page | item | step | line ) [ ] \S+ )
      | \b (?: (?: p\.? [ ]? o\.? | post [ ] office | (?: psc | unit ) [ ] [0-9]{{1,5}} ,? ) [ ] box
             | {_BOX} ) [ ] [0-9]{{1,6}} \b
    )
""")
_STREET_WORD = pattern(rf"""
    \b (?: {_SURE} | {_LIKELY} | {_BEFORE} | {_AFTER} | cours | box | {_BOX} ) (?! \p{{L}} )
  | (?: {_JOINED} ) \.? [ ] | ^ {_FLAT_WORD}
""")
_BEFORE_A_TOWN = re.compile(r", [0-9]{4,5} ")
"""Every match of `_BY_FORM` needs one of these two, and they are far quicker to look for."""
_FLAT = pattern(rf"""
    \b (?: apt | (?<! \b an [ ] ) apartment | appartement | (?<! test [ ] ) (?-i: Flat | Suite )
        (?! [ ][0-9]++ [ ] (?-i:\p{{Ll}}) ) )
    (?: [ _]? (?: number | no ) )? (?: ["'\\]* : [ "'\\]* )? {_FLAT_NUMBER}
  | \b (?: {_FLAT_WORD} | unit ) {_FLAT_NUMBER} (?= ,? [ ] [0-9]++ [a-z]? [ ] \p{{L}}++ [ ] \p{{L}} )
""")
_NEXT_FLAT = pattern(rf"\.? ,? [\s>]{{1,8}} (?: {_FLAT_WORD} | unit | floor | room | (?=\#) ) {_FLAT_NUMBER}")
_ENDS_IN_FLAT = pattern(rf"(?<= \b (?: {_FLAT_WORD} | unit | floor | room ) \.? [ ] )")
_FLAT_KEY = pattern(rf"{_FLAT_WORD} | unit")
_STREET_KEY = r"street (?: [ ]? (?: address | name | line )? [ ]? [0-9]? )"
_ADDRESS_KEY = r"""(?<! (?: mail | ip | mac | web | wallet | server | memory | contract | bind
        | remote ) [ \-]? )
    (?: address | addr | adresse | anschrift | dirección | indirizzo ) (?: [ ]? line )? [ ]? [0-9]?"""
_LABELLED = pattern(rf"""
    (?: \b (?: {_STREET_KEY} | {_ADDRESS_KEY} ) (?: [ ] (?: is | to ) :? | ["'\\]* [ ]? [:=] )
      | \b (?: live[sd]? | living | resides? | located ) [ ] (?: at | on )
    ) [\s"'\\]* $
""")
_LINE = pattern(rf"""
    (?<= ^ | [:="'\n] [ ]{{0,8}} | \b (?: is | at | on | to ) [ ] ) (?:
        (?: [0-9]{{1,6}} [ ] )? {_NUMBER} ,? (?: [ ] {_NO_NAME} (?! apt | suite )
        (?<! \.[ ] ) {_WORD} ){{1,4}}
        (?: [ ] [0-9]{{1,4}} \b )?
      | (?: {_NO_NAME} {_WORD} [ ] ){{1,3}} [0-9]{{1,4}} [a-z]? (?= \.?$ | [,\n"'\\] )
      | (?P<unnumbered> {_WORD} (?: [ ] {_WORD} ){{0,3}} (?= $ | ["\\] ) )
    ) (?<!\.)
""")
_NAMES_A_STREET = pattern(rf"""\b {_STREET_KEY} ["'\\]* [ ]? : [\s"'\\]* $""")
_A_NUMBER = re.compile(r"[0-9](?<![0-9$-][0-9])")
_REACH = 50
"""The longest name of a street that stands before its number."""
_LABEL_WORD = re.compile("addr|liv(?!er)|resid|located|adress|anschr|direcc|indiri")


class Addresses(Kind):
    name = "address"
    stand_in_form = pattern(r"[0-9]{1,4} [ ] sample [ ] street | flat [ ] 99[0-9]{2,3}")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        yield from _flats(passage)
        yield from _streets(passage)

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        folded = "" if passage.is_structure else passage.text.casefold()
        for value in (value for value in aliases if value in folded and not value.startswith("flat ")):
            for match in find_all(regex.compile(rf"(?fi)\b{regex.escape(value)}\b"), passage.text):
                yield Mention(*match.span(), value)
        if f"flat {folded}" in aliases and _FLAT_KEY.search(passage.key):
            yield Mention(0, len(passage.text), f"flat {folded}")

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        if value.startswith("flat "):
            return f"flat 99{draw % 100:02}{attempt % 10 if attempt > 200 else ''}"
        return f"{draw % 9999 + 1} sample street"

    def spell(self, stand_in: str, original: str) -> str:
        return stand_in[5:] if stand_in.startswith("flat ") else cased_like(stand_in, original)


@once
def _streets(passage: Passage) -> list[Mention]:
    text, spans = passage.text, []
    if passage.is_structure:
        return []
    has_form = _A_NUMBER.search(text) and (may_start(_STREET_WORD, text) or _BEFORE_A_TOWN.search(text))
    for match in find_up_to(_BY_FORM, text, _A_NUMBER, _REACH) if has_form else []:
        start, end = match.span("street")
        is_building = match["building"] and not (
            numbers.is_ordinary(passage, *match.span("building")) or _ENDS_IN_FLAT.match(text, match.start())
        )
        spans.append((match.start() if is_building else start, end))
    has_label = "street" in passage.folded or (passage.has_digit and _LABEL_WORD.search(passage.folded))
    for match in find_all(_LINE, text) if has_label else []:
        if (_NAMES_A_STREET if match["unnumbered"] else _LABELLED).search(passage.before(match.start())):
            spans.append(match.span())
    return [Mention(start, end, text[start:end].casefold()) for start, end in spans]


@once
def _flats(passage: Passage) -> Iterator[Mention]:
    """Only their numbers. A word that could mean something else counts only beside a street."""
    if passage.is_structure or not passage.has_digit:
        return
    lead = passage.before(0)
    has_word = passage.mentions(("apt", "appt", "part", "flat", "suite", "unit", "ste", "wohn", "piso"))
    found = find_up_to(_FLAT, lead + passage.text, _A_NUMBER, _REACH) if has_word else []
    spans = [(match.start("flat") - len(lead), match.end("flat") - len(lead)) for match in found]
    following = (_NEXT_FLAT.match(passage.text, street.end) for street in _streets(passage))
    for start, end in [*spans, *(match.span("flat") for match in following if match)]:
        if start >= 0:
            yield Mention(start, end, f"flat {passage.text[start:end].casefold()}")


_BRITISH = r"(?: [A-PR-UWYZ] [A-HK-Z]? [0-9] [0-9A-Z]? [ ]? [0-9] [ABD-HJLNP-UW-Z]{2} )"
_CANADIAN = r"(?: [ABCEGHJ-NPRSTVXYZ] [0-9] [A-Z] [ ]? [0-9] [A-Z] [0-9] )"
_POSTCODE = rf"""(?<![\w\-]) (?:
        {_BRITISH} | {_CANADIAN} | [0-9]{{4}} [ ]? (?-i:[A-Z]{{2}}) | [0-9]{{5}} - [0-9]{{3,4}}
      | [0-9]{{3,4}} - [0-9]{{3,4}} | [0-9]{{2}} - [0-9]{{3}} | [0-9]{{3}} [ ] [0-9]{{2,3}} | [0-9]{{4,6}}
    ) (?! \w | [ .,:/\-]? [0-9] )"""
_STATES = """A[AEKLPRZ] | C[AOT] | D[CE] | FL | GA | HI | I[ADLN] | K[SY] | LA | M[ADEINOST]
    | N[CDEHJMVY] | O[HKR]
    | P[AR] | RI | S[CD] | T[NX] | UT | V[AT] | W[AIVY]"""
_POSTCODE_BY_FORM = pattern(rf"""(?-i: (?<![\w\-\#]) (?:
        (?= \w{{2,4}} [ ] ) (?: {_BRITISH} | {_CANADIAN} )
      | (?= [0-9] ) (?<= (?: \p{{Lu}}\p{{L}}+ , | \b [ADF]PO ) [ ] (?! ID ) (?: {_STATES} ) [ ] )
        [0-9]{{5}} (?: -[0-9]{{4}} )?
    ) (?![\w\-]) )""")
_NEXT_POSTCODE = pattern(rf"""
    (?: [^\w$€£\#:"]{{1,12}}+ (?: (?<= [,\n] \W* ) (?-i:\p{{Ll}}) | (?-i:\p{{Lu}}) | (?= (?: am | de
        | upon ) \b ) )
        (?<! \.[ ]\p{{L}} ) \p{{L}}*+ ){{0,6}}?
    [^\w$€£\#:"]{{1,12}}+ (?<! \.[ ] | (?-i: [ ]\p{{Ll}}++ ){{2}} [ ] | \b (?: since | in | from
        | until ) [ ] )
    (?P<value> {_POSTCODE} )
""")
"""From the end of a street or a flat, past the names of places."""


class Postcodes(Shaped):
    name, shortest = "postcode", 4
    labelled = after_label("zip | post (?:al)? ~ code | plz | postleitzahl | code ~ postal | cep", _POSTCODE)
    words = ("zip", "post", "plz", "cep")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        if passage.is_structure or not SOME_DIGITS.search(passage.text):
            return
        yield from super().detect(passage)
        spans = [match.span() for match in find_up_to(_POSTCODE_BY_FORM, passage.text, SOME_DIGITS, 3)]
        for before in (*_streets(passage), *_flats(passage)):
            match = _NEXT_POSTCODE.match(passage.text, before.end)
            if match and not _ENDS_IN_FLAT.match(passage.text, match.start("value")):
                spans.append(match.span("value"))
        yield from (self.at(passage, *span) for span in spans if not numbers.is_ordinary(passage, *span))
