"""The street and the number of an address. Its city, region and country stay."""

from collections.abc import Iterator, Mapping

import regex

from regress_pipeline.privacy.kinds.base import Kind, Mention, cased_like
from regress_pipeline.privacy.passage import Passage, find_all, pattern, spaced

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
_BY_FORM = pattern(rf"""
    {_NUMBER} ,? [ ] (?:
        (?: {_NO_NAME} {_CAPITALISED} [ ] ){{1,4}} (?= (?-i:\p{{Lu}}) ) (?: {_SURE} | {_LIKELY} )
      | (?: {_NO_NAME} {_WORD} [ ] ){{1,3}} (?: {_SURE} | st )
      | (?: rue | avenue | calle | via | rua ) (?: [ ] (?: de | du | des | la ) )*+
        (?: [ ] {_CAPITALISED} ){{1,3}}
    ) (?<!\.) (?![\w\-]) (?: [ ] (?-i: [NS][EW] ) \b )?
  | \b (?: p\.? [ ]? o\.? | post [ ] office ) [ ] box [ ] [0-9]{{1,6}} \b
""")
_STREET_KEY = r"street (?: [ ]? (?: address | name | line )? [ ]? [0-9]? )"
_ADDRESS_KEY = r"""(?<! (?: mail | ip | mac | web | wallet | server | memory | contract | bind
        | remote ) [ \-]? )
    (?: address | addr ) (?: [ ]? line )? [ ]? [0-9]?"""
_LABELLED = pattern(rf"""
    (?: \b (?: {_STREET_KEY} | {_ADDRESS_KEY} ) (?: [ ] is :? | ["'\\]* [ ]? [:=] )
      | \b (?: live[sd]? | living | resides? | located ) [ ] (?: at | on )
      | \b (?: ship | deliver | mov ) (?: e | e?d | ped )? (?: [ ]it )? [ ] to :? (?= [ ][0-9]++ [ ]
        (?-i:\p{{Lu}}) )
    ) [\s"'\\]* $
""")
_LINE = pattern(rf"""
    (?<= ^ | [:="'\n] [ ]{{0,8}} | \b (?: is | at | on | to ) [ ] ) (?:
        (?: [0-9]{{1,6}} [ ] )? {_NUMBER} ,? (?: [ ] {_NO_NAME} (?! apt | suite )
        (?<! \.[ ] ) {_WORD} ){{1,4}}
        (?: [ ] [0-9]{{1,4}} \b )?
      | (?: {_NO_NAME} {_WORD} [ ] ){{1,3}} [0-9]{{1,4}} [a-z]? (?= $ | [,\n"'\\] )
      | (?P<unnumbered> {_WORD} (?: [ ] {_WORD} ){{0,3}} (?= $ | ["\\] ) )
    ) (?<!\.)
""")
_NAMES_A_STREET = pattern(rf"""\b {_STREET_KEY} ["'\\]* [ ]? : [\s"'\\]* $""")
_STAND_IN = pattern(r"[0-9]{1,4} [ ] sample [ ] street")


class Addresses(Kind):
    name = "address"

    def detect(self, passage: Passage) -> Iterator[Mention]:
        text = passage.text
        if passage.is_structure:
            return
        for match in find_all(_BY_FORM, text) if any(digit in text for digit in "123456789") else []:
            yield Mention(*match.span(), match[0].casefold())
        folded = f"{spaced(passage.key)} {text}".lower()
        has_label = any(word in folded for word in ("addr", "street", "liv", "resid", "located", " to"))
        for match in find_all(_LINE, text) if has_label else []:
            label = _NAMES_A_STREET if match["unnumbered"] else _LABELLED
            if label.search(passage.before(match.start())):
                yield Mention(*match.span(), match[0].casefold())

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        for value in aliases if not passage.is_structure else ():
            for match in find_all(regex.compile(rf"(?i)\b{regex.escape(value)}\b"), passage.text):
                yield Mention(*match.span(), value)

    def stand_in(self, value: str, draw: int) -> str:
        return f"{draw % 9999 + 1} sample street"

    def is_stand_in(self, value: str) -> bool:
        return bool(_STAND_IN.fullmatch(value))

    spell = staticmethod(cased_like)
