"""Users' text in Markdown. In code spans and fences it cannot become a link, an image or a mention."""

import re
from collections.abc import Sequence

from regress_pipeline.report.tables import visible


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
