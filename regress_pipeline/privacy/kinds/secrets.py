"""API keys, tokens, private keys and passwords."""

import re
from collections.abc import Iterator, Mapping

from regress_pipeline.privacy.kinds.base import Kind, Mention, occurrences
from regress_pipeline.privacy.passage import Passage, find_all, pattern

_PREFIX = r"""(?-i: sk- (?: ant- | proj- | or- )? | [sr]k_ (?: live | test ) _ | gh[pousr]_ | github_pat_
    | glpat- | xox[a-z]- | xapp- | hf_ | gsk_ | xai- | npm_ | pypi- | whsec_
    | SG\. | ya29\. | AIza | A[KS]IA )"""
_KNOWN_PREFIX = pattern(_PREFIX)
_BY_FORM = pattern(
    rf"""
    -----BEGIN [ ] [A-Z0-9 ]{{0,30}} (?: PRIVATE [ ] KEY (?: [ ] BLOCK )? | CERTIFICATE ) ----- \s*+
    (?: (?P<secret> [^\s"\\\-] (?: [^\s"\\\-] | -(?!-) | \s++(?!--) )*+ ) (?= \s*+ -----END )
      | (?P<secret> [a-z0-9+/=]{{16,}}+ (?: \s++ [a-z0-9+/=]{{16,}}+ )*+ ) )
  | (?<![a-z0-9]) (?P<secret> (?-i:eyJ) [a-z0-9_\-]{{8,}}+ (*SKIP)
                              \. [a-z0-9_\-]{{2,}}+ (?: \. [a-z0-9_\-]++ )*+ )
  | (?<![a-z0-9]) (?P<secret> {_PREFIX} (?= [a-z_\-]{{0,80}} (?: [0-9] | (?-i:[a-z][A-Z]) | [a-z]{{16}} ) )
                              [a-z0-9_\-]{{16,}}+ (?: \. [a-z0-9_\-]{{16,}}+ )*+ )
  | \b bearer [ ]++ (?= [a-z._~+/\-]{{0,80}} (?: [0-9] | (?-i:[a-z][A-Z]) | [a-z]{{20}} ) )
    (?P<secret> {{TOKEN}} )
  | \b basic [ ] (?<= authorization \W{{1,8}} basic [ ] | ^ basic [ ] (?= [a-z0-9+/]{{16,}}+ =* $ ) )
    (?P<secret> {{TOKEN}} )
  | (?=-) (?<= \b curl \b [^|;]{{0,400}} \s ) (?: -u [ ]? | --user [ =] )
        (?: \\? ["'] )? [^\s:"'\\]{{0,100}}+ : (?! [$<{{*] )
    (?P<secret> [^\s"'`\\]{{1,200}}+ )
  | :// [^\s:/@"\\]{{0,100}}+ : (?! [0-9]++ [/?\#] | [$<{{*] )
    (?P<secret> [^\s"\\@]{{1,200}}+ (?: @ [^\s"\\@/,;]{{1,100}}+ (?=@) )*+ ) @
""".replace("{TOKEN}", r"[a-z0-9_~+/\-]{8,}+ (?: \. [a-z0-9_~+/\-]++ )*+ =*+")
)
_WORD_NOUN = r"""(?: pass (?: word | wd | phrase | code ) | pass [ ] phrase | pwd | security [ _\-]? answer
    | (?: secret | memorable | safe ) [ _\-]? (?: word | answer | phrase ) )"""
_NOUN = rf"""(?: (?: api | access | secret | private | license | account ) [ _\-]? key
    | (?: api | access | auth | refresh | session | bearer | bot | id ) [ _\-]? token
    | (?<! (?: page | next | continuation | stop | eos | sync ) [ _\-]? ) token
    | {_WORD_NOUN} | secret )"""
_BY_NAME = pattern(
    rf"""
    (?: {_NOUN} (?: (?: \\? ["'] )? [ ]? [:=] | (?P<said> {{WHOSE}}? [ ] (?: is | was ) :? (?=[ ]) ) )
      | (?<= \b (?: chang | set | reset | updat ) \w{{0,4}} [ ] (?: \w++ [ ] ){{0,2}} ) {_WORD_NOUN}
        (?P<said> [ ] to (?= [ ] (?: ["'\\] | \S++ (?: $ | [ ] (?: and | but | please ) \b |
          (?<=[.,!?]) ) ) ) )
    ) [ ]*+ (?: (?: now | still | just | actually ) [ ] )?
    (?: (?(said) \\? ["'\u201c] (?P<quoted> [^\s"'\\] [^\n"'\\\u201d]{{3,80}}+ ) (?= \\? ["'\u201d] ) | (?!) )
      | \\? " (?P<quoted> [^\s"\\]{{4,}}+ ) | ' (?P<quoted> [^\s"'\\]{{4,}}+ )
      | `? (?P<bare> [^\s"'`\\&,;{{}}\[\]()<>]{{4,}}+ ) )
""".replace("{WHOSE}", r"(?: [ ] (?: for | on | to ) (?: [ ] \p{L}++ ){1,3}? )")
)
# Looking for what each of those two patterns needs first takes a tenth of the time, and most texts lack it.
_FORM_START = re.compile(rf"{_PREFIX} | eyJ | ----- | ://", re.VERBOSE)
_FORM_WORDS = ("bearer", "curl", "basi")  # The pattern takes an İ for the i of "basic".
_NAME_WORDS = ("key", "token", "secret", "pass", "pwd", "answer", "word", "phrase")
_NAMING_KEY = pattern(rf"(?: ^ | \b | _ | (?-i: (?<=[a-z]) (?=[A-Z]) ) ) {_NOUN} $")
_PASSWORD = pattern(_WORD_NOUN)
_DESCRIBES = pattern(r"""
    [a-z]{3,} (?: ed | [ai]ble | less | ous | ive | ally | tely | ntly | ably ) | [a-z]{4,} ing | \w+ n't
  | (?: in | un )? (?: correct | valid | secure | safe | known | set | changed | clear | available | usual )
  | wrong | right | weak | strong (?:er)? | long (?:er)? | short (?:er)? | same | different | similar | blank
  | empty | reset | lost | gone | forgotten | stolen | broken | hidden | shown | sent | kept | written | given
  | fine | good | okay | easy | hard | simple | complex | ready | private | secret | public | unique
      | temporary
  | mandatory | necessary | important | confidential | case | case-sensitive | being | using | used | been
  | never | always | also | only | very | quite | really | already | about | above | below | here | there
  | this | that | what | which | where | when | your | their | mine | from | with | within | under | over
      | like
  | something | anything | nothing | more | less | none | either | both | often | sometimes | again | then
  | must | should | will | cannot | please | enter | click | choose | select | type | open | visit | contact
  | follow | login | access | continue | proceed | unlock | eight | minimum | password | part | pass | fail
""")
"""What a sentence says of a password, where it does not give it."""
_DEFAULTS = ("postgres", "password", "secret", "changeme", "default", "docker", "oracle", "ubuntu")
_UNLIKE_A_WORD = pattern(r"[0-9] | [a-z] [!@\#$%^*+=] | (?-i: [a-z][A-Z] .* [a-z][A-Z] )")
_NO_SECRET = pattern(r"""
    [$<{\[*/~] .* | \W+ | x+ | your [_\-] .* | [0-9]{4}-[0-9]{2}-[0-9]{2} .*
  | -? [0-9]+ \. [0-9]+ (?: e[+\-]?[0-9]+ )? | -[0-9]+
  | string | none | null | true | false | redacted | hidden | required | optional | invalid | missing
""")


class Credentials(Kind):
    name = "secret"
    # Too short for a real key of any vendor, so that secret scanners let a dataset be pushed.
    stand_in_form = pattern(rf"{_PREFIX}? (?-i: FAKE [0-9a-f]{{12}} (?:\.FAKE\.FAKE)? ) | 909090 [0-9]{{8}}")

    def detect(self, passage: Passage) -> Iterator[Mention]:
        text = passage.text
        has_form = _FORM_START.search(text) or passage.mentions(_FORM_WORDS)
        for match in find_all(_BY_FORM, text) if has_form else []:
            yield Mention(*match.span("secret"), match["secret"])
        is_named = passage.mentions(_NAME_WORDS)
        is_whole = not (passage.is_structure or "\\" in text or '"' in text)
        has_naming_key = is_named and is_whole and _NAMING_KEY.search(passage.key)
        if has_naming_key and _is_secret(text, passage.key, delimited=True):
            yield Mention(0, len(text), text)
        for match in find_all(_BY_NAME, text) if is_named else []:
            start = match.start("quoted" if match["quoted"] else "bare")
            value = match["quoted"] or match["bare"].rstrip(".?:")
            if match["bare"] and ((word := value.rstrip("!")).isalpha() or self.is_stand_in(word)):
                value = word
            lead = text[match.start() : start] + "phrase" * bool(match["said"])
            if _is_secret(value, lead, delimited=bool(match["quoted"])):
                yield Mention(start, start + len(value), value)

    def find_again(self, passage: Passage, aliases: Mapping[str, str]) -> Iterator[Mention]:
        # The password "postgres" is no reason to replace that word elsewhere.
        distinct = (v for v in aliases if v not in _DEFAULTS and not (passage.is_structure and v.isalpha()))
        return occurrences(passage.text, (v for v in distinct if len(v) > 5 or v == passage.text))

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        if value.isdecimal():  # It may be a number in JSON, and has to stay one.
            return f"909090{draw % 10**8:08}"
        prefix = match[0] if (match := _KNOWN_PREFIX.match(value)) else ""
        return f"{prefix}FAKE{draw % 16**12:012x}" + (".FAKE.FAKE" if value.startswith("eyJ") else "")


def _is_secret(value: str, lead: str, *, delimited: bool) -> bool:
    """Whether it is a secret. A password may be a plain word, unless that word describes it."""
    if len(value) < 4 or _NO_SECRET.fullmatch(value):
        return False
    if _PASSWORD.search(lead):
        if value.isdecimal() and len(value) < 6:  # `Codes` keeps its length.
            return False
        is_one = " " not in value or "phrase" in lead.lower()
        plain_will_do = is_one if delimited else value.isalpha() and not _DESCRIBES.fullmatch(value)
        return plain_will_do or bool(_UNLIKE_A_WORD.search(value))
    return " " not in value and len(value) >= 8 and (len(value) >= 24 or bool(_UNLIKE_A_WORD.search(value)))
