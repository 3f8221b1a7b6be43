"""Regular expressions with JavaScript's meaning, as promptfoo and JSON Schema have them, and a time limit."""

import re
from functools import lru_cache
from itertools import islice

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import clip

SECONDS = 1.0
_MAX_SIZE = 100_000
"""Of a pattern with its repeats written out, which is what compiling does, with no time limit."""

_SETS = {
    "d": "0-9",
    "D": r"\x00-/:-\U0010ffff",
    "w": "0-9A-Z_a-z",
    "W": r"\x00-/:-@\[-^`{-\U0010ffff",
    "s": r"\t-\r\x20\p{Z}\ufeff",
    "S": r"\x00-\x08\x0e-\x1f!-\x9f\xa1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e"
    r"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff",
}
_ESCAPE = r"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|[upP]\{[^{}]*\}|k<\w+>|c[A-Za-z]|.)"
_TOKEN = re.compile(rf"\\[1-9]\d?|{_ESCAPE}|\[(?:\\.|[^\]\\])*+\]?|\{{\d+(?:,\d*)?\}}|.", re.DOTALL)
_MEMBER = re.compile(rf"{_ESCAPE}|\[|-(?=\\[dDwWsS])", re.DOTALL)
_ANY_START = re.compile(r"\A(?:\.|\[\\s\\S\]|\[\^\])\*\??(?![*+?{])")
"""It changes no result of a search, but makes it quadratic in the length of the reply."""


class Pattern:
    def __init__(self, source: str) -> None:
        import regex

        self.source = source
        self._gave_up = False
        tokens = _TOKEN.findall(_ANY_START.sub("", source))
        if _size(tokens) > _MAX_SIZE:
            raise ValueError(f"repeats more than {_MAX_SIZE:,} times. Use + or * for the largest count.")
        flags = "".join(re.findall(r"(?<!\\)\(\?([a-z]+)[-:)]", source))
        try:
            self._compiled = regex.compile("".join(_translated(token, flags) for token in tokens), regex.V0)
        except (regex.error, ValueError, KeyError, OverflowError, RecursionError) as error:
            raise ValueError(
                f"is not a regular expression that can be run: {getattr(error, 'msg', error)}. "
                "Put \\ before a sign that is meant as text."
            ) from None

    def found_in(self, text: str) -> bool:
        return bool(self.matches(text, 1))

    def matches(self, text: str, most: int | None = None) -> list[str]:
        """Once it has run out of time it is not tried again, or each reply could cost as much."""
        if not self._gave_up:
            try:
                return [found[0] for found in islice(self._compiled.finditer(text, timeout=SECONDS), most)]
            except (TimeoutError, MemoryError):
                self._gave_up = True
        raise RegressError(
            f"the pattern {clip(self.source, 80)} took over {SECONDS:g} s on a reply, and was given up. "
            "Rewrite it without a repeat inside a repeat."
        )


@lru_cache(maxsize=4096)
def pattern(source: str) -> Pattern:
    return Pattern(source)


def _size(tokens: list[str]) -> int:
    groups, last = [0], 0
    for token in tokens:
        if token == "(":
            groups.append(0)
            continue
        if token == ")" and len(groups) > 1:
            last = groups.pop()
        elif count := re.match(r"\{(\d+)|\+", token):
            last *= max(int(count[1] or 1), 1)
        else:
            last = 1
        groups[-1] += last
    return sum(groups)


def _translated(token: str, flags: str) -> str:
    match token:
        case "$" if "m" not in flags:
            return r"\Z"
        case "." if "s" not in flags:
            return r"[^\n\r\u2028\u2029]"
        case "{":  # Here it would start fuzzy matching.
            return r"\{"
        case "[]":
            return "(?!)"
        case "[^]":
            return "(?s:.)"
        case r"\b" | r"\B":
            return f"(?a:{token})"
    if group := re.fullmatch(r"\\([1-9]\d?)|\\k<(\w+)>", token):  # One that took no part matches nothing.
        return rf"(?({group[1] or group[2]})\g<{group[1] or group[2]}>)"
    if token[0] == "[":
        return "[" + _MEMBER.sub(lambda member: _escape(member[0]), token[1:])
    if token[0] == "\\":
        return f"[{_escape(token)}]" if token[1:] in _SETS else _escape(token)
    return token


def _escape(token: str) -> str:
    """As it is written inside a class."""
    if token in ("[", "-"):
        return "\\" + token
    if len(token) <= 2:
        return _SETS.get(token[1:], token)
    match token[1:3]:
        case "u{":
            return rf"\U{token[3:-1]:0>8}"
        case "ud" | "uD":
            return bytes.fromhex(token.replace("\\u", "")).decode("utf-16-be")
    return rf"\x{ord(token[2]) % 32:02x}" if token[1] == "c" else token
