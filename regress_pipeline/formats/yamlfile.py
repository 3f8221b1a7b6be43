"""YAML read as people mean it, with a line number for every key."""

import re
from pathlib import Path
from typing import Any

import yaml
from msgspec import Struct

from regress_pipeline.errors import RegressError
from regress_pipeline.formats.jsontext import MAX_DEPTH
from regress_pipeline.formats.validation import Key, Problem
from regress_pipeline.storage.files import read_text

MAX_CHARACTERS = 16_000_000
MAX_VALUES = 2_000_000
MAX_EXPANDED_CHARACTERS = 64_000_000

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    """YAML 1.1 reads `no` as false, `09:30` as 570 and a key `1.10` as 1.1. Here they stay text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 (PyYAML's own way to start afresh)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep=deep) for key, value in node.value}


for _tag, _pattern, _first in [
    ("null", r"~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("bool", r"true|True|TRUE|false|False|FALSE", list("tTfF")),
    ("int", r"[-+]?(?:0|[1-9][0-9]{0,999})", list("-+0123456789")),
    (
        "float",
        r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?",
        list("-+.0123456789"),
    ),
    ("merge", r"<<", ["<"]),
]:
    _Loader.add_implicit_resolver(_TAG + _tag, re.compile(f"(?:{_pattern})$"), _first)


def implicit_tag(scalar: str) -> str:
    """The type that a scalar is read as if it has no quotes."""
    tag: str = _Loader("").resolve(yaml.ScalarNode, scalar, (True, False))  # type: ignore[no-untyped-call]
    return tag


class YamlFile(Struct, frozen=True):
    path: Path
    data: Any
    _root: yaml.Node | None

    def as_typed(self, key: Key) -> str:
        """A scalar as it stands in the file, so that the name `1.10` is not the number 1.1."""
        return str(self._find(key)[0].value)

    def line(self, key: Key) -> int:
        return self._find(key)[1] if self._root else 1

    def error(self, problems: list[Problem]) -> RegressError:
        return RegressError("\n".join(f"{self.path}:{self.line(p.key)}: {p}" for p in problems))

    def _find(self, key: Key) -> tuple[yaml.Node, int]:
        """The node at `key` and its line, or those of its nearest parent that exists."""
        assert self._root is not None
        node, line = self._root, 0
        for part in key:
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if pair[0].value == part][-1:]
            elif isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                found = [(item, item) for item in node.value[part : part + 1]]
            else:
                found = []
            if not found:
                break
            line, node = found[0][0].start_mark.line, found[0][1]
        return node, line + 1


def read_yaml(path: Path) -> YamlFile:
    return parse_yaml(path, read_text(path, 4 * MAX_CHARACTERS))


def parse_yaml(path: Path, text: str) -> YamlFile:
    if len(text) > MAX_CHARACTERS:
        raise RegressError(f"{path}: is longer than {MAX_CHARACTERS:,} characters. Split it.")
    try:
        _refuse_excess(path, text)
        loader = _Loader(text)
        root = loader.get_single_node()
        if root is None:
            return YamlFile(path, None, None)
        _refuse_unclear_keys(path, root)
        return YamlFile(path, loader.construct_document(root), root)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = ", ".join(filter(None, [error.context, error.problem]))
        if "nesting depth" in cause:  # libyaml looks ahead, and may meet its own limit first.
            raise RegressError(
                f"{path}:{line}: is nested more than {MAX_DEPTH} levels deep. Simplify it."
            ) from None
        raise RegressError(
            f"{path}:{line}: is not valid YAML ({cause}). "
            "Indent with spaces, and quote text that holds ': ' or starts with a symbol."
        ) from None
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, TypeError):  # From a tag's constructor.
        raise RegressError(
            f"{path}: holds a character or tagged value that YAML cannot read. Remove it."
        ) from None


def _refuse_excess(path: Path, text: str) -> None:
    """Measure the document from its events, before aliases or nesting can exhaust memory or the stack."""
    values = characters = deepest = 0
    opened: list[tuple[str | None, int, int, int]] = []
    anchored: dict[str | None, tuple[int, int, int]] = {}  # Its values, characters and depth.
    for event in yaml.parse(text, _Loader):
        size = (1, 0, 0)
        if isinstance(event, yaml.ScalarEvent):
            size = anchored[event.anchor] = (1, len(event.value), 0)
        elif isinstance(event, yaml.AliasEvent):
            size = anchored.get(event.anchor, size)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values, characters, deepest))
            anchored[event.anchor] = (MAX_VALUES, 0, 0)  # An alias inside its own anchor never ends.
            deepest = 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before, deepest_before = opened.pop()
            anchored[anchor] = (values - values_before, characters - characters_before, deepest - len(opened))
            deepest = max(deepest, deepest_before)
        values, characters = values + size[0], characters + size[1]
        deepest = max(deepest, len(opened) + size[2])
        if deepest > MAX_DEPTH or values > MAX_VALUES or characters > MAX_EXPANDED_CHARACTERS:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise RegressError(
                f"{path}:{line}: is nested more than {MAX_DEPTH} levels deep, or has more than "
                f"{MAX_VALUES:,} values or {MAX_EXPANDED_CHARACTERS:,} characters "
                "with its aliases expanded. Simplify it."
            )


def _refuse_unclear_keys(path: Path, node: yaml.Node) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_unclear_keys(path, item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            where = f"{path}:{key.start_mark.line + 1}"
            if not isinstance(key, yaml.ScalarNode):
                raise RegressError(
                    f"{where}: a key must be text. Put quotes around text that starts with '{{'."
                )
            if key.value in seen:
                raise RegressError(f"{where}: the key {key.value!r} stands twice. Merge or rename the two.")
            seen.add(key.value)
            _refuse_unclear_keys(path, value)
