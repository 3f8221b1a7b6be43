"""E-mail addresses, on public and internal domains."""

from collections.abc import Iterator

from regress_pipeline.privacy import presidio
from regress_pipeline.privacy.kinds.base import Kind, Mention
from regress_pipeline.privacy.passage import Passage, find_all, pattern

# These scripts run straight into an address with no space, so an address is in them or outside them.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\u30fc]"
_LETTER = rf"[[\p{{L}}\p{{M}}0-9]--{_UNSPACED}]"
_LOCAL = rf"[{_LETTER}_.+'\u2019\-]"
_LABEL = rf"{_LETTER}++ (?: [_\-]++ {_LETTER}++ )*+"
# Starting only where a run starts, and never backtracking, keeps the search linear.
_ADDRESS = pattern(rf"""(?-i:
    (?: (?: \G | (?<!{_LOCAL}) ) (?P<local>{_LOCAL}++) | (?<!{_UNSPACED}) (?P<local>{_UNSPACED}++) )
    @ (?: (?: {_LABEL} \. (?={_LETTER}) )++ (?: xn--{_LABEL} | {_LETTER}++ )
        | {_LABEL} | {_UNSPACED}++ (?: \. \w++ )++ )
)""")
_FILE_TYPE = pattern(r"png|jpe?g|gif|svg|webp|ico|css|m?js|tsx?|json|ya?ml|html?|txt|service")
_CUE = pattern(r"\b e?-?mail (?:to)? (?: \W+ (?:address|is|me|at|to) )* \W* $")

# No name starts with a letter that would turn a backslash before it into an escape.
_GIVEN = "adrian alicia carmen daniel elena hannah ingrid javier keiko lucas marta omar priya sofia".split()  # noqa: SIM905
_FAMILY = "alvarez becker costa dubois haddad ito jensen kowalski larsen moreau novak okafor silva".split()  # noqa: SIM905
_RESERVED_DOMAINS = ("example.com", "example.net", "example.org")


class Emails(Kind):
    name = "email"
    stand_in_form = pattern(
        rf"(?:{'|'.join(_GIVEN)}) \. (?:{'|'.join(_FAMILY)}) [0-9]{{1,4}} @ example \. (?:com|net|org)"
    )

    def candidates(self, passage: Passage) -> Iterator[Mention]:
        text = passage.text
        if "@" not in text:
            return
        # The pattern is slow, and no address holds a space.
        first, last = text.rfind(" ", 0, text.find("@")) + 1, text.find(" ", text.rfind("@"))
        for match in find_all(_ADDRESS, text[first : last if last > 0 else None]):
            # Quotes, emphasis and an ellipsis belong to the sentence.
            if local := match["local"].rpartition("...")[2].lstrip("_.+'\u2019-"):
                start = first + match.end("local") - len(local)
                address = _without_next_sentence(text[start : first + match.end()])
                yield Mention(start, start + len(address), address.casefold())

    def is_personal(self, mention: Mention, passage: Passage) -> bool:
        host, _, ending = mention.value.partition("@")[2].rpartition(".")
        if not host:  # More often `react@latest` than a mailbox.
            return ending == "localhost" or bool(_CUE.search(passage.before(mention.start)))
        if mention.value.startswith("git@"):
            return False
        # Any domain will do, internal ones too, unless this may be `lodash@4.17.x` or `logo@2x.png`.
        is_version = host.lstrip("v").partition(".")[0].isdigit()
        is_plain = len(ending) > 1 and ending[0].isalpha() and not _FILE_TYPE.fullmatch(ending)
        return (is_plain and not is_version) or presidio.is_public_email(mention.value)

    def stand_in(self, value: str, draw: int, attempt: int) -> str:
        draw, given = divmod(draw, len(_GIVEN))
        draw, family = divmod(draw, len(_FAMILY))
        draw, domain = divmod(draw, len(_RESERVED_DOMAINS))
        return f"{_GIVEN[given]}.{_FAMILY[family]}{draw % 10_000}@{_RESERVED_DOMAINS[domain]}"


def _without_next_sentence(address: str) -> str:
    """The address without a sentence that runs on from it, as in `bob@corp.io.Thanks`."""
    head, _, last = address.rpartition(".")
    runs_on = last.istitle() and "@" in head and presidio.is_public_email(head)
    return head if runs_on and not presidio.is_public_email(address) else address
