"""A dataset's values and the drafts of its cases, each of which knows where in its file it stands."""

import json
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from msgspec import Struct

from regress_pipeline.errors import FileError, PlacedError, RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_objects, validated
from regress_pipeline.formats.paths import show_path
from regress_pipeline.formats.validation import Key
from regress_pipeline.formats.yamlfile import read_yaml
from regress_pipeline.grouping import grouped
from regress_pipeline.model.case import Case
from regress_pipeline.storage.files import read_text, reading

YAML = (".yaml", ".yml")


class Node(Struct, frozen=True):
    value: Any
    locate: Callable[[Key], str]
    """Gives a file and a line or, where there are no lines, the path to a value."""
    key: Key = ()

    @property
    def where(self) -> str:
        return self.locate(self.key)

    def child(self, part: str) -> "Node":
        return Node((self.value or {}).get(part), self.locate, (*self.key, part))

    def items(self) -> list["Node"]:
        """A list's items. Any other value is a list of one, and null of none."""
        if not isinstance(self.value, list):
            return [] if self.value is None else [self]
        return [Node(item, self.locate, (*self.key, n)) for n, item in enumerate(self.value)]

    def mapping(self, what: str) -> dict[str, Any]:
        """The value as a mapping, without its nulls."""
        if self.value is not None and not isinstance(self.value, dict):
            raise PlacedError(self.where, f"{what} should be a mapping of keys to values.")
        return {key: value for key, value in (self.value or {}).items() if value is not None}


def placed(value: Any, where: str) -> Node:
    """A value that has no lines, so that a part of it is named by its path."""
    return Node(value, lambda key: show_path((where, *key)))


def on_line(value: Any, where: str) -> Node:
    return Node(value, lambda _: where)


def read_document(path: Path) -> Node:
    if path.suffix.lower() in YAML:
        source = read_yaml(path)
        try:
            jsontext.dumps(source.data)
        except (TypeError, ValueError):
            raise RegressError(f"{path}: holds a tagged value that JSON lacks. Write it as text.") from None
        return Node(source.data, lambda key: f"{path}:{source.line(key)}")
    text = "" if path.suffix.lower() != ".json" and _starts_an_object(path) else read_text(path)
    if text.lstrip().startswith("[") or (path.suffix.lower() == ".json" and _is_one_object(text)):
        try:
            return placed(jsontext.loads(text, nan_as_null=True), str(path))
        except jsontext.JsonError as error:
            raise RegressError(f"{path}:{error.line}: is not JSON ({error}). Mend it there.") from None
    lines = list(read_objects(path))
    return Node([row for _, row in lines], lambda key: f"{path}:{lines[int(key[0])][0] if key else 1}")


def _starts_an_object(path: Path) -> bool:
    with reading(path) as stream:
        return stream.read(1024).removeprefix(BOM_UTF8).lstrip().startswith(b"{")


def _is_one_object(text: str) -> bool:
    """Whether it is one JSON value. JSON Lines are often saved as `.json` too."""
    return bool(text.strip()) and not re.search(r"\}\s*\n\s*\{", text)


class Draft(Struct, frozen=True):
    where: str
    fields: dict[str, Any]
    """A case in our own terms, not yet validated."""
    may_repeat: bool = False
    """Its format has no ids, and lets a question stand twice."""

    def updated(self, fields: dict[str, Any]) -> "Draft":
        return Draft(self.where, self.fields | fields, self.may_repeat)


def identified(drafts: Iterable[Draft]) -> list[Case]:
    read = [(draft, validated(draft.where, draft.fields, Case)) for draft in drafts]
    unnamed = grouped((case.id, (draft, case)) for draft, case in read if not draft.fields.get("id"))
    for group in unnamed.values():
        cases = [case for _, case in group]
        extras_differ = any(case.model_extra != cases[0].model_extra for case in cases)
        if extras_differ or (len(group) > 1 and group[0][0].may_repeat):
            _tell_apart(cases)
    first: dict[str, Draft] = {}
    for draft, case in read:
        if (earlier := first.setdefault(case.id, draft)) is not draft:
            raise FileError(
                f"{draft.where}: duplicate case id {case.id!r}, first used at {earlier.where}.",
                "Give each case an `id` of its own; "
                "cases with none are told apart by route, history, input and variables.",
            )
    return [case for _, case in read]


def _tell_apart(cases: list[Case]) -> None:
    """Gives cases ids from all that they hold. Only exact copies are numbered, so order does not matter."""
    copies: Counter[str] = Counter()
    for case in cases:
        name = f"{case.id}-{jsontext.digest(json.dumps(case.as_json(), sort_keys=True))[:6]}"
        copies[name] += 1
        case.id = name if copies[name] == 1 else f"{name}-{copies[name]}"
