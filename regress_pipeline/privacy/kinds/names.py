"""People's names, word by word and ignoring case, so that "Sam Lee" and "sam" stay one person."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from regress_pipeline.privacy.kinds.base import Kind, Mention, cased_like, occurrences
from regress_pipeline.privacy.ner.tagger import (
    AS_KEY,
    WORD,
    OnProgress,
    Segment,
    Tag,
    Tagger,
    Token,
    Words,
    segments,
    tokens,
)
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_NAME_KEY = pattern(r"""
    \b (?: (?: first | last | middle | given | family | sur | maiden | customer | patient | passenger
             | guest | employee | person | contact | holder | full | legal ) [ ]? names? | cardholder ) $
""")
_UNSPACED = pattern(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\u30fc]++")
_SAID_UNSPACED = pattern(r"""
    (?<= 我叫 | 名字[是叫] | 姓名[是:] [ ]? | 名前は ) \p{Han}{2,4} (?= $ | \W | です )
  | (?<! \p{Han} ) \p{Han}{2,5} (?= と申します )
""")
"""The model reads no Chinese or Japanese, but these words introduce a name."""
_NAMED_AFTER_SOMEONE = pattern(r"""
    (?: [ \-] (?-i:\p{Lu}) \p{L}++ )? (?:
        (?: ['\u2019] s? )? [ ] (?: disease | syndrome | palsy | lymphoma | sarcoma | disorder | theorem
            | equations? | algorithm | paradox | razor | constant | distribution | principle | prize ) \b
      | ['\u2019] s? [ ] law \b (?! [ ] (?: firm | office | school | degree | practice ) )
      | [ ] v \. [ ] (?-i:\p{Lu}) )
  | (?<= (?-i:\p{Ll}) [ ] v \. [ ] \p{L}++ )
  | (?<= \b (?: the | our | your | a | an | to | on | pro ) [ ] \p{L}++ | ^ \p{L}++ )
    [ ] (?: plan | tier | subscription | edition | optimi[sz]er ) \b (?! [ ] (?: to | a | an | the | his
        | her ) \b )
  | \( (?: \) | [\w.]++ [=(] | (?: params | model | lr ) \b )
  | (?<= \b (?: optim\w* | keras | torch | nn ) \. \p{L}++ | ^ from [ ] [\w.]++ [ ] import [ ] \p{L}++ )
""")
"""From the end of a word: an eponym, a court case, a product, or a name in code."""
_PERSON_KEY = pattern(r"""
    \b (?: \w*names? | first | last | user | customer | person | contact | author | owner | assignee
         | recipient | sender | to | from | cc | by | with | who | attendee | guest | patient | passenger
         | employee | manager | query | q | input | output | content | text | message | result ) s? $
""")
_OTHER_KEY = pattern(r"""
    \b (?: city | country | state | region | location | place | destination | origin | currency | unit
         | time [ ]? zone | month | day | date | status | priority | category | language | type | role )
    (?: [ ] (?: name | code ) )? $
""")
_DATE = pattern(r"""
    (?: january | march | april | may | june | july | august | jan | mar | jun )
    (?: (?= \.? [ ] [0-9] )
      | (?<= (?: [0-9] (?:st|nd|rd|th)? (?: [ ]of )? | \b (?: in | until | since | next ) ) [ ] \w+ ) )
""")
_SENTENCE_START = pattern(r"""(?<= (?: ^ | [.!?\n] ) [ "'*\-]{0,4} )""")
_PRONOUN_NEXT = pattern(
    r"[ ] (?: i | you | we | it | he | she | they | the | this | that | my | me | as | all | an? ) \b"
)
_OBJECT_NEXT = pattern(r"""
    [ ] (?: to | the | an? | any | all | each | every | it | them | this | these | those | your | their
        | only | if
          | when | for | in | into | with | using | politely | briefly | immediately ) \b
""")
_INSTRUCTIONS = ("system", "description")
_SUBJECT = 0.9
"""The probability that it takes for an instruction's first word to be a name, and not its verb."""
_NEIGHBOUR = 0.05
"""The probability that is enough for a capitalised word next to a name."""

# Each can be a given or a family name, so that a word's stand-in does not depend on its position. None is an
# ordinary word, and none starts with a letter that would turn a backslash before it into an escape.
_STAND_INS = """
    abbott adair addison adler ainsley akira alden alston amari anders ansel arden arlo asher ashby aubrey
    avery cael callum camden carlin carsten casimir cassidy cedric chandra clancy colby collis conall conrad
    corbin cormac cullen dacey dalton damon darby darcy declan delaney denholm dermot desmond devlin donovan
    dorian eamon easton edric elgin ellery ellis elwood emerson emery emlyn emmett ennis everett ewart galen
    garrick garvey gideon gilroy godwin gordon gregor griffith gunnar hadley halden hallam hamish harlan
    harlow hartley hayden hendrik hollis idris imre ingram irving isidor ivor jarvis jamison jarrett joaquin
    jonas jorgen jules kaito keaton keegan kellan kelsey kendall kendrick kenji kieran kimball kinsey kirby
    lachlan lamont landry langston larkin lawson leland lennox linus lorcan lowell lucian macey maddox
    magnus malin marlow mathis merritt milo morley murdoch oakley odell orrin osborn osmond oswin otis
    palmer parrish pascal paxton perrin peyton prescott presley quentin quillan quincy quinlan sanjay sawyer
    selwyn seamus shelby silas sinclair sloane soren stellan sullivan sutton valen vaughn vidal vikram
    vinson waldo wallis warrick wendell whitney wilmer winslow wyatt wylie xavier yannick yardley yusuf
    zander zeller zoltan
"""
_NEVER = """
    mr mrs ms miss mx dr prof sir madam dame jr sr hi hello hey dear thanks the and or of is my me it to
    user assistant system customer agent unknown none null true false anonymous na
    god lord lady prince princess admin json bonjour hola ciao hallo
"""
_PRODUCTS = "claude gemini siri llama mistral copilot kafka django python"
_ORDINARY = "will mark bill may rob pat sue grace hope rose chase grant young long white black brown green"

STAND_INS = tuple(_STAND_INS.split())
NEVER = frozenset(_NEVER.split())
"""Titles, greetings and fillers that stand where a name does."""
PRODUCTS = frozenset(_PRODUCTS.split())
"""By themselves, these are more often software than people."""
ORDINARY = frozenset(_ORDINARY.split())
"""Names that are also words, for a model whose vocabulary has no case to tell them by."""


class Names(Kind):
    name = "name"

    def __init__(self, tagger: Tagger, certainty: float) -> None:
        self._tagger = tagger
        self._certainty = certainty

    def prepare(self, passages: Iterable[Passage], on_progress: OnProgress | None) -> None:
        """Have the model read everything at once. `detect` and `find_again` only look its answers up."""
        texts = (_words(found) for each in passages for part, found in _parts(each) if _is_read(part, found))
        self._tagger.read(texts, on_progress)

    def detect(self, passage: Passage) -> Iterator[Mention]:
        text = passage.text
        for match in [] if text.isascii() else find_all(_SAID_UNSPACED, text):
            yield Mention(*match.span(), match[0])
        for segment, found in _parts(passage):
            if named := _NAME_KEY.search(segment.key) and len(found) <= 6:
                chosen = _every_word(text, segment)
            else:
                tags = self._tags(segment, found)
                chosen = self._hyphenated(found, self._tagged(found, tags))
                if passage.key in _INSTRUCTIONS:
                    verbs = {t for t, tag in zip(found, tags, strict=True) if _gives_an_order(text, t, tag)}
                    chosen = [token for token in chosen if token not in verbs]
                if segment.key == AS_KEY and all(self._is_ordinary(token.text) for token in chosen):
                    continue
                chosen = [token for token in chosen if not _NAMED_AFTER_SOMEONE.match(text, token.end)]
            edges = {edge for token in chosen for edge in (token.start - 1, token.end + 1)}
            for start, end, word, _ in chosen:
                value = _folded(word)
                is_product = value in PRODUCTS and not (named or start in edges or end in edges)
                is_whole = len(word) > 1 or _UNSPACED.match(word)
                if is_whole and not (value in NEVER or is_product or _is_date(text, start, end)):
                    yield Mention(start, end, value)

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        text = passage.text
        if not passage.is_structure:
            yield from occurrences(text, (v for v in aliases if _UNSPACED.match(v) and (v[1:] or v == text)))
        for segment, found in _parts(passage, holding=aliases):
            tags = self._tags(segment, found)
            places = {token.start for token, tag in zip(found, tags, strict=True) if tag.place > 0.9}
            spans = [
                (segment.start + match.start(), segment.start + match.end(), _folded(match[0]))
                for match in find_all(WORD, text[segment.start : segment.end])
                if _folded(match[0]) in aliases
            ]
            edges = {(edge, text[a].islower()) for a, b, _ in spans for edge in (a - 1, b + 1)}
            for start, end, value in spans:
                # Beside another word of a name in the same case, or a field by itself, even "will" is a name.
                beside = any((edge, text[start].islower()) in edges for edge in (start, end))
                alone = (start, end) == segment[:2] and _PERSON_KEY.search(segment.key)
                if _NAMED_AFTER_SOMEONE.match(text, end) or (
                    segment.key == AS_KEY and not beside and self._is_ordinary(value)
                ):
                    continue
                if beside or alone or not self._means_something_else(text, start, end, start in places):
                    yield Mention(start, end, value)

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        """A single name, then a double-barrelled one for a row with more people than the list has."""
        draws = [draw] if attempt < 20 else [draw, draw >> 64]
        return "-".join(STAND_INS[each % len(STAND_INS)] for each in draws)

    def is_stand_in(self, value: str) -> bool:
        return value in STAND_INS

    spell = staticmethod(cased_like)

    def _tags(self, segment: Segment, found: list[Token]) -> list[Tag]:
        return self._tagger[_words(found)] if _is_read(segment, found) else [Tag(0, 0)] * len(found)

    def _tagged(self, found: list[Token], tags: list[Tag]) -> list[Token]:
        sure = {n for n, tag in enumerate(tags) if tag.person >= self._certainty and found[n].is_word}
        if self._certainty < 0.5:
            # The model often knows that a rare word is a name, and guesses that it is a place's.
            sure |= {n for n, tag in enumerate(tags) if sum(tag) > 0.5 and _is_introduced(found, n)}
            # The other side of a middle initial.
            initials = (n for n in range(1, len(found) - 1) if len(found[n].text) == 1 and n in sure)
            sides = [{n - 1, n + 1} for n in initials]
            sure |= {n for pair in sides if pair & sure for n in pair if found[n].text.istitle()}
            beside = {n + step for n in sure for step in (-1, 1) if 0 <= n + step < len(found)}
            sure |= {n for n in beside if found[n].text.istitle() and tags[n].person >= _NEIGHBOUR}
        return [found[n] for n in sorted(sure)]

    def _hyphenated(self, found: list[Token], chosen: list[Token]) -> list[Token]:
        """The chosen words with the other half of "smith-jones", but not that of "Obama-era"."""
        both = set(chosen)
        for left, joint, right in zip(found, found[1:], found[2:], strict=False):
            if joint.text == "-" and left.end + 1 == right.start and left.is_word and right.is_word:
                for known, other in ((left, right), (right, left)):
                    is_alike = known.text.islower() == other.text.islower() or other.text in ORDINARY
                    if known in both and (is_alike or not self._is_ordinary(other.text)):
                        both.add(other)
        return sorted(both)

    def _is_ordinary(self, word: str) -> bool:
        return self._tagger.is_ordinary(word) or word.lower() in ORDINARY

    def _means_something_else(self, text: str, start: int, end: int, is_place: bool) -> bool:
        word = text[start:end]
        if _is_date(text, start, end) or _in_an_id(text, start, end):
            return True
        if is_place and text[max(0, start - 6) : start].endswith(
            (" in ", " to ", " from ", " near ", " at ")
        ):
            return True
        if not self._is_ordinary(word):
            return False
        return not word.istitle() or bool(
            _SENTENCE_START.match(text, start) and _PRONOUN_NEXT.match(text, end)
        )


def _parts(passage: Passage, holding: Collection[str] = ("",)) -> Iterator[tuple[Segment, list[Token]]]:
    for segment in [] if passage.is_structure else segments(passage):
        if any(map(_folded(passage.text[segment.start : segment.end]).__contains__, holding)):
            found = tokens(passage.text, segment)
            if not (len(found) <= 3 and _OTHER_KEY.search(segment.key)):
                yield segment, found


def _every_word(text: str, segment: Segment) -> list[Token]:
    """A segment's words, in any script and also between underscores. An address or an id has none."""
    value = text[segment.start : segment.end]
    words = [] if "@" in value or "://" in value else [*find_all(WORD, value), *find_all(_UNSPACED, value)]
    spans = [(segment.start + word.start(), segment.start + word.end()) for word in words]
    return [Token(a, b, text[a:b], is_word=True) for a, b in sorted(spans) if not _in_an_id(text, a, b)]


def _is_read(segment: Segment, found: list[Token]) -> bool:
    """Whether a segment can hold a name. One word like `billing` or `USD` can only under a telling key."""
    spelt = [token.text for token in found if token.is_word and len(token.text) > 1]
    if len(spelt) == 1 and not spelt[0].istitle():
        return bool(_PERSON_KEY.search(segment.key))
    return bool(spelt)


def _is_introduced(found: list[Token], index: int) -> bool:
    lead = " ".join(token.text.lower() for token in found[max(0, index - 2) : index])
    return found[index].is_word and lead in ("name is", "call me", "am called")


def _gives_an_order(text: str, token: Token, tag: Tag) -> bool:
    """The model learnt from news, in which a rare word that opens a sentence is seldom a verb."""
    opens = _SENTENCE_START.match(text, token.start)
    return bool(opens and (tag.person < _SUBJECT or _OBJECT_NEXT.match(text, token.end)))


def _is_date(text: str, start: int, end: int) -> bool:
    return bool((match := _DATE.match(text, start)) and match.end() == end)


def _in_an_id(text: str, start: int, end: int) -> bool:
    """Whether it is part of an id: short names turn up by chance between the digits of a hash."""
    return end - start < 4 and (text[start - 1 : start].isdecimal() or text[end : end + 1].isdecimal())


def _words(found: list[Token]) -> Words:
    return tuple(token.text for token in found)


def _folded(word: str) -> str:
    return word.casefold().replace("\u2019", "'")
