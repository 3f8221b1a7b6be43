"""Users' text kept as text. In Markdown's code spans it cannot become a link, an image or a mention."""

import re
from collections.abc import Sequence

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufffe\uffff]")


def visible(text: str) -> str:
    """Text with its control characters spelt out, so that a reply cannot drive a terminal."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def code(text: str) -> str:
    line = " ".join(visible(text).split("\n")) or " "
    ticks = _longer_than_any_in(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"{ticks}{line}{ticks}"


def fenced(text: str) -> str:
    ticks = _longer_than_any_in(text, 3)
    return f"{ticks}text\n{visible(text)}\n{ticks}"


def prose(text: str) -> str:
    """A sentence of ours that may hold users' names for things."""
    escaped = re.sub(
        r"[\\`*\[\]<>|~#&$!]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(visible(text).split())
    )
    return re.sub(r"\S*(?:@|://|www\.)\S*", lambda word: code(re.sub(r"\\(.)", r"\1", word[0])), escaped)


def grid(headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table of cells that are already Markdown."""
    lines = [headers, ["---"] * len(headers), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
