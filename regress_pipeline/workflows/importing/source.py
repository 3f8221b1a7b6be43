"""A promptfoo configuration and the files that it names. None of their code is run."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from regress_pipeline.datasets.files.documents import YAML
from regress_pipeline.datasets.files.promptfoo_tests import FILE, JAVASCRIPT, is_reference
from regress_pipeline.errors import PlacedError, RegressError, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_json
from regress_pipeline.formats.yaml_writing import printable
from regress_pipeline.formats.yamlfile import read_yaml

MAX_REFERENCES = 100_000


class Unsupported(RegressError):
    """A valid part of the configuration that has no counterpart here. The import goes on without it."""


class ImportNotes:
    """What to tell the user, each thing once, with the places that it is true of."""

    def __init__(self, folder: Path) -> None:
        self.places, self._folder = defaultdict[str, list[str]](list), folder

    @property
    def count(self) -> int:
        return sum(map(len, self.places.values()))

    def add(self, place: str, text: str) -> None:
        self.places[text].append(place.replace(f"{self._folder}{os.sep}", ""))

    def lines(self) -> list[str]:
        lines = [f"{some(list(dict.fromkeys(at)), 20)}: {text}" for text, at in self.places.items()]
        return list(map(printable, lines))


class PromptfooConfig:
    def __init__(self, path: Path, root: Path) -> None:
        self.path, self.folder, self.root = path, path.resolve().parent, root
        self.lost, self.changed = ImportNotes(self.folder), ImportNotes(self.folder)
        self._followed, self._documents = 0, dict[Path, Any]()
        if path.suffix.lower() in JAVASCRIPT:
            raise RegressError(f"{path}: is code, which is not run. Write the configuration as YAML or JSON.")
        data = self.read(path)
        if not isinstance(data, dict) or not data.keys() & {"providers", "targets"}:
            raise RegressError(f"{path}: has no `providers`. Name a promptfoo configuration that has them.")
        self.data: dict[str, Any] = {key: value for key, value in data.items() if value is not None}

    def mapping(self, value: Any, place: str) -> dict[str, Any]:
        value = self.loaded(value)
        if value is not None and not isinstance(value, dict):
            raise PlacedError(place, "should be a mapping of keys to values.")
        return {key: inner for key, inner in (value or {}).items() if inner is not None}

    def loaded(self, value: Any) -> Any:
        """The data of a `file://` name, or any other value as it is."""
        if is_reference(value) and value.lower().endswith((*YAML, ".json")):
            return self.read(self.folder / value.removeprefix(FILE))
        return value

    def from_root(self, path: Path) -> str:
        """A path as regress.yaml names it."""
        return Path(os.path.relpath(path, self.root)).as_posix()

    def read(self, path: Path) -> Any:
        """A file's data with each `$ref` replaced by what it points at."""
        return self._expanded(self._document(path), path, 0)

    def _document(self, path: Path) -> Any:
        if path not in self._documents:
            self._documents[path] = (
                read_json(path) if path.suffix.lower() == ".json" else read_yaml(path).data
            )
        return self._documents[path]

    def _expanded(self, value: Any, path: Path, depth: int) -> Any:
        if depth > jsontext.MAX_DEPTH or self._followed > MAX_REFERENCES:
            raise RegressError(f"{path}: a `$ref` leads back to itself, or to too much. Write it out.")
        if isinstance(value, list):
            return [self._expanded(item, path, depth + 1) for item in value]
        if not isinstance(value, dict):
            return value
        own = {key: self._expanded(inner, path, depth + 1) for key, inner in value.items()}
        reference = own.get("$ref")
        # A JSON Schema's own references are for its validator.
        if not isinstance(reference, str) or reference.startswith(("#/$defs/", "#/definitions/", "http")):
            return own
        name, _, pointer = reference.removeprefix(FILE).partition("#")
        if not name and not pointer:
            return own
        holder = path.parent / name if name else path
        target = self._document(holder)
        try:
            for part in pointer.split("/")[1:]:
                key = unquote(part).replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            raise RegressError(f"{path}: `$ref: {reference}` points at nothing. Correct it.") from None
        self._followed += 1
        target = self._expanded(target, holder, depth + 1)
        del own["$ref"]
        return target | own if isinstance(target, dict) else target
