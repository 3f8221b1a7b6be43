"""What a tool's name or description says that it does. Whatever does not plainly read is taken to write."""

import re
from itertools import pairwise
from typing import Literal, NamedTuple


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_NAMESPACE = re.compile(r".*__")
_READS = _set(
    "get list search find lookup look fetch read retrieve describe view query check count browse grep "
    "inspect show think reason reflect calculate calculator calc compute estimate"
)
_READS_LAST = _set("get search lookup fetch read retrieve describe calculate calculator")
"""These are verbs at a name's end too, where `list`, `view` and `check` may be what another verb acts on."""
_WRITES = _set(
    "add append apply approve assign cancel change charge clear close confirm create delete deploy disable "
    "edit enable execute insert lock mark modify move notify pay publish put redeem register reject remove "
    "rename replace reserve reset revoke run save send set start stop store submit sync toggle unlock update "
    "upload upsert write"
)
_WRITES_OR_NOUNS = _set(
    "book email exchange issue log message order post record refund return schedule transfer"
)
_JOINS = _set("and or then")
_HANDS_OFF = re.compile(
    r"\b(hand ?(off|over)|escalate|humans?|live agent|(transfer|forward|route|connect) (\w+ )?to"
    r"(?! (account|savings|wallet|bank)))\b"
)
_GIVES = re.compile(r"returns (the |an? )?(current|latest|list of|details|information)\b")
"""A bare `returns` shows nothing, as a write has a result too."""
_LEADS_IN = _set("use this tool function to it a an the helps allows lets you call will can is used that")


class Guess(NamedTuple):
    kind: Literal["look-up", "write", "hand-off"]
    word: str
    """The one that shows it."""


def by_name(name: str) -> Guess | None:
    """In any style: `get_order`, `getOrder`, `orders.list`, `order-lookup` or `mcp__shop__get_order`."""
    words = [word.lower() for word in _WORD.findall(_NAMESPACE.sub("", name))]
    if found := _HANDS_OFF.search(" ".join(words)):
        return Guess("hand-off", found[0])
    for place, word in enumerate(words):
        before, after = words[:place], words[place + 1 :]
        if word in _WRITES:
            return Guess("write", word)
        is_a_noun = before and not after and word not in _READS_LAST and not before[-1].endswith("s")
        if word in _READS and not is_a_noun:
            # Such as `check_in`, `find_or_create` and `query_sql`, which may run any statement.
            if after[:1] in (["in"], ["out"]) or _JOINS.intersection(after) or "sql" in words:
                return Guess("write", " ".join([word, *after]))
            return Guess("look-up", word)
    return None


def by_description(description: str) -> Guess | None:
    """By its opening verb, and by any verb of writing that `and`, `or` or `then` joins to it."""
    sentence = re.split(r"[.!?]\s|\n", description.strip())[0].lower()
    words = re.findall(r"[a-z]+", sentence)
    joined = [word for before, word in pairwise(words) if before in _JOINS]
    opening = next((word for word in words if word not in _LEADS_IN), "")
    if word := next((word for word in (opening, *joined) if _is_form_of(word, _WRITES)), None):
        return Guess("write", word)
    if _GIVES.match(sentence) or (
        _is_form_of(opening, _READS) and not re.search(r"check\w* (in|out)\b", sentence)
    ):
        return Guess("look-up", opening)
    return Guess("write", opening) if _is_form_of(opening, _WRITES_OR_NOUNS - {"return"}) else None


def _is_form_of(word: str, verbs: frozenset[str]) -> bool:
    return not verbs.isdisjoint(
        {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}
    )
