"""YAML with comments, laid out as a person would write it."""

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from regress_pipeline.formats.yaml_writing import yaml_line, yaml_text

_WIDTH = 110
_STEP = "  "


@dataclass(frozen=True)
class Noted:
    """A list's item or a key's value, with a comment."""

    value: Any
    note: str
    suggested: bool = False
    """If so, it is commented out."""


def printable(text: str) -> str:
    """On one line, so that it can neither end a comment nor steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def comment(text: str, first: str = "# ", rest: str = "# ") -> list[str]:
    return textwrap.wrap(
        printable(text), _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def plain(value: Any) -> Any:
    """The data that `noted_text` is read back as."""
    if isinstance(value, Noted):
        return plain(value.value)
    if isinstance(value, dict):
        return {key: plain(inner) for key, inner in value.items() if not _is_suggested(inner)}
    return [plain(item) for item in value if not _is_suggested(item)] if isinstance(value, list) else value


def noted_text(sections: dict[str, Any]) -> str:
    return "\n\n".join("\n".join(_entry(f"{key}:", value, "")) for key, value in sections.items()) + "\n"


def _entry(lead: str, value: Any, indent: str) -> list[str]:
    """`lead` is a key with its colon, or a list's dash."""
    if not isinstance(value, Noted):
        return _bare(lead, value, indent)
    lines = _bare(lead, value.value, indent)
    beside = f"{lines[0]}  # {printable(value.note)}"
    if value.suggested:
        lines = [f"{indent}# {line.removeprefix(indent)}".rstrip() for line in lines]
    elif (
        value.note and len(lines) == 1 and len(beside) <= _WIDTH and not value.note.endswith(".")
    ):  # A sentence goes above.
        return [beside]
    return [*comment(value.note, f"{indent}# ", f"{indent}# "), *lines]


def _bare(lead: str, value: Any, indent: str) -> list[str]:
    if not _has_notes(value):
        line = f"{indent}{lead} {yaml_line(value)}"
        if isinstance(value, str) and "\n" in value.rstrip("\n") and not value.endswith("\n\n"):
            first, *rest = yaml_text({"k": value}).removeprefix("k:").removesuffix("\n").split("\n")
            return [f"{indent}{lead}{first}", *(each and indent + each for each in rest)]
        if len(line) <= _WIDTH or not (value and isinstance(value, dict | list)):
            return [line]
    lines = list(_members(value, indent + _STEP))
    if lead == "-" and not lines[0].lstrip().startswith("#"):
        return [f"{indent}- {lines[0].lstrip(' ')}", *lines[1:]]
    return [f"{indent}{lead}", *lines]


def _members(value: dict[str, Any] | list[Any], indent: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _entry("-", item, indent)
        return
    for place, (key, inner) in enumerate(value.items()):
        if place and indent == _STEP and isinstance(inner, dict) and _has_notes(inner):
            yield ""
        yield from _entry(f"{yaml_line(key)}:", inner, indent)


def _has_notes(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, Noted) or any(map(_has_notes, inner))


def _is_suggested(value: Any) -> bool:
    return isinstance(value, Noted) and value.suggested
