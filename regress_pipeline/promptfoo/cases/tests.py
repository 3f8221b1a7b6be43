"""promptfoo's tests as cases: written in place, or in the YAML, JSON and CSV files that they name."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.documents import Node, on_line, placed, read_document
from regress_pipeline.datasets.files.drafts import Draft
from regress_pipeline.datasets.files.sheets import SHEETS, read_sheet
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.promptfoo.cases.assertions import check_of, standing_alone
from regress_pipeline.promptfoo.cases.csv import Warn, row_as_test
from regress_pipeline.promptfoo.cases.files import is_reference, matches, one_file, variable_text

MAX_COMBINATIONS = 10_000
MAX_NESTED_FILES = 10

KEYS = ("description", "vars", "assert", "threshold", "metadata", "options", "providerOutput")
LABELS = ("id", "route", "tags")
"""Ours, which promptfoo lets stand in a test."""
_OPTIONS = ("prefix", "suffix", "provider", "disableVarExpansion", "disableDefaultAsserts", "runSerially")
_LONGEST_TAG = 40


def to_assertion(raw: object, where: str, folder: Path | None = None) -> dict[str, Any]:
    """One assertion as a check. A `file://` value is read from `folder`, by default the current one."""
    return standing_alone(check_of(placed(raw, where), [folder or Path()]))


@dataclass(frozen=True)
class CaseReader:
    folders: tuple[Path, ...]
    """Where paths start: at the configuration, and then at each file on the way here."""
    warn: Warn
    default: Node | None = None

    def with_default(self, node: Node) -> "CaseReader":
        if is_reference(node.value):
            node = read_document(one_file(node.value, self.folders, node.where))
        return replace(self, default=node if node.value else None)

    def drafts(self, tests: Node) -> Iterator[Draft]:
        for node in tests.items():
            if isinstance(node.value, dict) and "path" in node.value:
                node = node.child("path")
            if not isinstance(node.value, str):
                yield from self._expanded(node)
                continue
            if len(self.folders) > MAX_NESTED_FILES:
                raise RegressError(f"{node.where}: test files name each other in a circle. Break it.")
            for path in matches(node.value, self.folders, node.where):
                inner = replace(self, folders=(*self.folders, path.parent))
                if path.suffix.lower() in SHEETS:
                    for row in read_sheet(path):
                        yield from inner.drafts(on_line(row_as_test(row, self.warn), row.where))
                else:
                    yield from inner.drafts(read_document(path))

    def _expanded(self, node: Node) -> Iterator[Draft]:
        layers = [node] if self.default is None else [self.default, node]
        test: dict[str, Any] = {}
        options: dict[str, Any] = {}
        metadata: dict[str, Any] = {}
        variables: dict[str, Any] = {}
        for layer in layers:
            test |= _known(layer, "a test", KEYS + LABELS)
            options |= _known(layer.child("options"), "a test's `options`", _OPTIONS)
            metadata |= layer.child("metadata").mapping("`metadata`")
            variables |= self._variables(layer.child("vars"))
        asserting = [node] if options.get("disableDefaultAsserts") else layers
        checks = [
            check_of(assertion, self.folders, options.get("provider"))
            for layer in asserting
            for assertion in layer.child("assert").items()
        ]
        if checks and "threshold" in test:
            checks = [{"type": "assert-set", "threshold": test["threshold"], "assert": checks}]
        fields = {
            "description": test.get("description"),
            "metadata": metadata,
            "id": test.get("id"),
            "route": test.get("route"),
            "tags": _tags(metadata) + _tags({"tags": test.get("tags")}),
            "prefix": options.get("prefix"),
            "suffix": options.get("suffix"),
            "provider_output": test.get("providerOutput"),
            "checks": list(map(standing_alone, checks)),
        }
        held = {key: value for key, value in fields.items() if value not in (None, [], {})}
        combinations = list(self._combinations(variables, node.where, not options.get("disableVarExpansion")))
        if len(combinations) > 1:
            held.pop("id", None)
        for chosen in combinations:
            yield Draft(node.where, _asked(chosen) | held, may_repeat=True)

    def _variables(self, node: Node) -> dict[str, Any]:
        if not isinstance(node.value, str | list):
            node.mapping("`vars`")
            return dict(node.value or {})
        found: dict[str, Any] = {}
        for item in node.items():
            if not isinstance(item.value, str):
                raise RegressError(
                    f"{item.where}: `vars` should be a mapping, or the path of a file with one."
                )
            for path in matches(item.value, self.folders[::-1], item.where):
                found |= read_document(path).mapping("a file of `vars`")
        return found

    def _combinations(self, variables: dict[str, Any], where: str, expand: bool) -> Iterator[dict[str, Any]]:
        """A list of texts, or a pattern of files, makes one case of each."""
        choices = []
        for value in variables.values():
            listed = expand and isinstance(value, list) and value and isinstance(value[0], str)
            choices.append([v for item in (value if listed else [value]) for v in self._loaded(item, where)])
        if math.prod(map(len, choices)) > MAX_COMBINATIONS:
            raise RegressError(
                f"{where}: its lists of variables make more than {MAX_COMBINATIONS:,} cases. "
                "Shorten them, or set `options: {disableVarExpansion: true}`."
            )
        return (dict(zip(variables, values, strict=True)) for values in product(*choices))

    def _loaded(self, value: Any, where: str) -> list[Any]:
        return (
            list(map(variable_text, matches(value, self.folders, where))) if is_reference(value) else [value]
        )


def _known(node: Node, what: str, keys: tuple[str, ...]) -> dict[str, Any]:
    found = node.mapping(what)
    if node.value is None and what == "a test":
        raise RegressError(f"{node.where}: the test is empty. Fill it in or remove it.")
    for key in found:
        if key not in keys:
            code = " JavaScript is not run." if key in ("transform", "transformVars", "postprocess") else ""
            raise RegressError(
                f"{node.child(key).where}: `{key}` in {what} is not supported.{code} "
                f"{'Remove it.' if code or key.startswith('provider') else suggest(key, keys)}"
            )
    return found


def _asked(variables: dict[str, Any]) -> dict[str, Any]:
    message = variables.get("input")
    if not (isinstance(message, str) and message):
        return {"vars": variables} if variables else {"input": ""}
    others = {name: value for name, value in variables.items() if name != "input"}
    return {"input": message} | ({"vars": others} if others else {})


def _tags(metadata: dict[str, Any]) -> list[str]:
    return [
        item if key in ("tag", "tags") else f"{key}:{item}"
        for key, value in metadata.items()
        for item in (value if isinstance(value, list) else [value])
        if isinstance(item, str) and 0 < len(item) <= _LONGEST_TAG
    ]
