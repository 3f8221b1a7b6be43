"""Writes commented YAML, and edits a user's YAML file. `yamlfile` reads both back as the same values.

Importing ruamel.yaml takes time, so a command that writes no YAML must not import this module.
"""

import codecs
import io
import re
import shutil
import sys
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, AliasEvent, MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import StreamMark, YAMLError
from ruamel.yaml.representer import SafeRepresenter

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.commented import Commented, plain
from regress_pipeline.formats.paths import dotted
from regress_pipeline.formats.validation import Key
from regress_pipeline.formats.yamlfile import MAX_CHARACTERS, implicit_tag, parse_yaml
from regress_pipeline.storage.files import read_bytes, read_text, replacing

_WIDTH = 110
_PROSE = re.compile(r"\S+( \S+){5,}")


def yaml_text(sections: dict[str, Any]) -> str:
    """A whole file. A list or mapping takes one line if it fits and holds no comment."""
    return "\n\n".join("\n".join(_members({key: value}, "")) for key, value in sections.items()) + "\n"


def yaml_line(value: Any) -> str:
    return _dump([value], flow=True).strip()[1:-1]


def comment(text: str, first: str = "# ", rest: str = "# ") -> list[str]:
    return textwrap.wrap(
        printable(text), _WIDTH, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False
    )


def printable(text: str) -> str:
    """The text on one line, so that it can neither end a comment nor steer a terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


class _Edit(NamedTuple):
    key: Key
    value: Any
    after: str | None


_Splice = tuple[int, int, str]


class YamlEditor:
    """Changes values in a file, and leaves every other character as it is. Nothing is written until `save`.

    New text is spliced in at the parser's positions, because ruamel.yaml's own round trip evens out
    indentation and joins wrapped lines.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._text, self._waiting = path, read_text(path), list[_Edit]()

    def set(self, key: Key, value: Any, *, after: str | None = None) -> None:
        """Adds or replaces a value, with any missing parents. A new key goes last, or behind `after`."""
        self._waiting.append(_Edit(key, value, after))

    def append(self, key: Key, item: Any) -> None:
        """Adds an item to the end of a list, which need not exist yet."""
        self.set((*key, sys.maxsize), item)

    @property
    def text(self) -> str:
        """The edited file. Edits wait until it is needed, as each one alone would parse it again."""
        edits, self._waiting = self._waiting, []
        if not edits or self._tried(edits):
            return self._text
        for edit in edits:  # One of them cannot be made, and the error says which.
            if not self._tried([edit]):
                key = tuple(part for part in edit.key if part != sys.maxsize)
                raise RegressError(
                    f"{self.path}:{parse_yaml(self.path, self._text).line(key)}: `{dotted(key)}` "
                    f"cannot be set without changing something else. Write `{key[0]}` out without aliases or "
                    "merge keys, and run this again."
                )
        return self._text

    def _tried(self, edits: list[_Edit]) -> bool:
        """Whether the edits were made. They are kept only if the text reads back as it should."""
        wanted = plain(parse_yaml(self.path, self._text).data)
        with suppress(YAMLError, LookupError, TypeError, RegressError):
            for key, value, _ in edits:
                wanted = _with(wanted, key, plain(value))
            if parse_yaml(self.path, text := self._edited(edits)).data == wanted:
                self._text = text
                return True
        return False

    def save(self) -> None:
        """Writes the file, and keeps its byte-order mark, its permissions and any link to it."""
        path = self.path.resolve()
        mark = codecs.BOM_UTF8 if read_bytes(path).startswith(codecs.BOM_UTF8) else b""
        with replacing(path) as scratch:
            scratch.write_bytes(mark + self.text.encode())
            shutil.copymode(path, scratch)

    def _edited(self, edits: list[_Edit]) -> str:
        yaml, entries = YAML(typ="safe", pure=True), cache(_children)
        yaml.Composer = _Composer
        root = yaml.compose(self._text.replace("\t", " "))  # Our reader takes tabs between values.
        places: dict[Key, tuple[tuple[Any, Any, bool], _Edit]] = {}
        for whole, value, after in edits:
            name, node, in_flow, key = None, root, False, whole
            while key and key[0] in entries(node):
                in_flow, (name, node), key = node.flow_style, entries(node)[key[0]], key[1:]
            place = whole[: len(whole) - len(key)]
            earlier = places[place][1].value if place in places else None
            places[place] = (name, node, in_flow), _Edit(key, _with(earlier, key, value), after)
        # Where two add text at one spot, that of the deeper one goes first.
        splices = (self._splice(*places[p][0], places[p][1]) for p in sorted(places, key=len, reverse=True))
        pieces, done = [], 0
        for start, end, new in sorted(splices, key=lambda splice: splice[0]):
            pieces += [self._text[done:start], new]
            done = end
        is_open = not self._text[done:] and "\n" in pieces[-1]
        return "".join(pieces) + (self._newline() if is_open else self._text[done:])

    def _splice(self, name: Any, node: Any, in_flow: bool, edit: _Edit) -> _Splice:
        """`node` is the last on the edit's way that exists, and the edit's key is the rest of that way."""
        text, children, (key, value, after) = self._text, _children(node), edit
        start, end = node.start_mark.index, node.end_mark.index
        if key and children:
            name, last = children[after] if after in children else list(children.values())[-1]
            if not node.flow_style:
                is_list = isinstance(node, SequenceNode)
                dashes = re.findall(r"(?m)^[ -]*(?=-\s)", text[: name.start_mark.index]) if is_list else []
                return self._below(last, len(dashes[-1]) if is_list else name.start_mark.column, value)
            own_line = re.search(r"\r?\n *\Z", text[: name.start_mark.index])
            start = end = last.end_mark.index
            new = f",{own_line[0] if own_line else ' '}{_in_flow(value, text)[1:-1]}"
        elif name and start == end and isinstance(value, dict | list) and value and not in_flow:
            return self._below(node, name.start_mark.column + len(self._step()), value)
        elif isinstance(value, str) and getattr(node, "style", None) in ("'", '"'):
            new = _dump([value], node.style, flow=True).strip()[1:-1]
        else:
            new = " " * (start == end) + _in_flow(value, text)
        return start, end, new

    def _below(self, node: Any, column: int, value: Any) -> _Splice:
        """A block of entries after a node, and after the comments indented under that node."""
        while not getattr(node, "flow_style", True):
            node = list(_children(node).values())[-1][1]
        text, indent = self._text, " " * column
        rest = re.compile(rf"[^\r\n]*(\s*\n{indent} +#[^\r\n]*)*")
        end = next(rest.finditer(text, len(text[: node.end_mark.index].rstrip()))).end()
        newline = self._newline()
        return end, end, "".join(newline + line for line in _members(value, indent, self._step()))

    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self._text else "\n"

    def _step(self) -> str:
        """One level of the file's indentation."""
        indented = re.search(r"(?m)^ +(?=[^\s#-])", self._text)
        return indented[0] if indented else "  "


def _in_flow(value: Any, text: str) -> str:
    """A value on one line, as JSON if the file's `text` is JSON."""
    if not text.lstrip().startswith("{"):
        return yaml_line(plain(value))
    as_json = jsontext.dumps(plain(value))  # It leaves bare some characters that YAML refuses.
    return "".join(c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in as_json)


class _Composer(Composer):
    def compose_node(self, parent: Any, index: Any) -> Any:
        """Places an alias where it stands, not at its anchor, and an empty value right after its key."""
        if self.parser.check_event(AliasEvent):
            alias = self.parser.get_event()
            return ScalarNode("alias", alias.anchor, alias.start_mark, alias.end_mark)
        node = super().compose_node(parent, index)
        if isinstance(index, ScalarNode) and node.start_mark.index == node.end_mark.index:
            node.start_mark = node.end_mark = StreamMark(None, index.end_mark.index + 1, 0, 0)
        return node


def _children(node: Any) -> dict[str | int, tuple[Any, Any]]:
    """A node's entries by key or index: the node at which each starts, and the node of its value."""
    if isinstance(node, MappingNode):
        return {name.value: (name, inner) for name, inner in node.value}
    return {index: (item, item) for index, item in _pairs(node.value)}


def _pairs(data: Any) -> list[tuple[Any, Any]]:
    return list(data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ())


def _with(data: Any, key: Key, value: Any) -> Any:
    if not key:
        return value
    first, inner = key[0], _with(dict(_pairs(data)).get(key[0]), key[1:], value)
    if isinstance(first, str):
        return (data or {}) | {first: inner}
    return [*(data or [])[:first], inner, *(data or [])[first + 1 :]]


def _members(value: Any, indent: str, step: str = "  ") -> Iterator[str]:
    for place, (key, inner) in enumerate(_pairs(value)):
        if place and indent == step and isinstance(inner, dict) and _has_comments(inner):
            yield ""
        head = "-" if isinstance(value, list) else f"{yaml_line(key)}:"
        entry = inner if isinstance(inner, Commented) else Commented(inner, "")
        lines = _entry(head, entry.value, indent, step)
        beside = f"{lines[0]}  # {printable(entry.comment)}"
        if entry.suggested:
            lines = [f"{indent}# {line.removeprefix(indent)}".rstrip() for line in lines]
        elif entry.comment[-1:] not in ("", ".") and len(lines) == 1 and len(beside) <= _WIDTH:
            yield beside
            continue
        yield from (*comment(entry.comment, f"{indent}# ", f"{indent}# "), *lines)


def _entry(head: str, value: Any, indent: str, step: str) -> list[str]:
    """The lines of one entry. `head` is a key with its colon, or a dash. A section has a line per entry."""
    has_entries = not indent and any(isinstance(inner, dict) for _, inner in _pairs(value))
    if not (has_entries or _has_comments(value)):
        line = f"{indent}{head} {yaml_line(value)}"
        if isinstance(value, str) and "\n" in value.rstrip("\n"):
            first, *rest = _dump({"k": value}).removeprefix("k:").removesuffix("\n").split("\n")
            return [f"{indent}{head}{first}", *(each and indent + each for each in rest)]
        if len(line) > _WIDTH and isinstance(value, str) and value.isprintable() and _PROSE.fullmatch(value):
            inner = indent + "  "
            folded = textwrap.wrap(
                value, max(_WIDTH - len(inner), 40), break_long_words=False, break_on_hyphens=False
            )
            return [f"{indent}{head} >-", *(inner + each for each in folded)]
        if len(line) <= _WIDTH or not _pairs(value):
            return [line]
    lines = list(_members(value, indent + ("  " if head == "-" else step), step))
    if head == "-" and not lines[0].lstrip().startswith("#"):
        return [f"{indent}- {lines[0].lstrip(' ')}", *lines[1:]]
    return [f"{indent}{head}", *lines]


def _has_comments(value: Any) -> bool:
    return isinstance(value, Commented) or any(_has_comments(inner) for _, inner in _pairs(value))


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: Any, value: Any, style: Any = None, anchor: Any = None) -> ScalarNode:
        """Writes lines as lines, and quotes what our reader would take for another type."""
        if not value.replace("\n", "").isprintable() or re.search(r"\A\n|\n\s+\Z", value):
            style = '"'
        elif "\n" in value:
            style = "|"
        elif implicit_tag(value) != tag:
            style = self.default_style or "'"
        return super().represent_scalar(tag, value, style)


def _dump(data: Any, style: str | None = None, *, flow: bool = False) -> str:
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.version = (1, 1)  # So that `no` and `012` are quoted for the sake of other readers.
    yaml.Representer, yaml.width = _Representer, MAX_CHARACTERS
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.default_flow_style, yaml.default_style = flow, style  # type: ignore[assignment]
    yaml.brace_single_entry_mapping_in_flow_sequence = True
    yaml.dump(data, text)
    return text.getvalue().removeprefix("%YAML 1.1\n---")[1:]
