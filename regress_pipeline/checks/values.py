"""A check's `value`: as YAML or a spreadsheet's cell gives it, and the file or variable that it names."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, NonNegativeInt, ValidationInfo, model_validator

from regress_pipeline.config.project import Project
from regress_pipeline.config.section import Section
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.jsonl import read_json
from regress_pipeline.formats.yamlfile import read_yaml
from regress_pipeline.model.templates import fill
from regress_pipeline.storage.files import read_text

_FILE = "file://"
_CODE = {".py", ".js", ".cjs", ".mjs", ".ts", ".rb"}
_ONE_VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
_CELL = re.compile(r'\s*+(?:"((?:\\["\\]|""|[^"])*+)"\s*|(?!")([^,]*))(?:,|\Z)')
_ESCAPED = re.compile(r'\\["\\]|""')


def _term(value: Any) -> Any:
    if value == "":
        raise ValueError("is empty, so it would say nothing about a reply. Give it some text.")
    if isinstance(value, float) and (value == 0 or 1e-6 <= abs(value) < 1e21):
        return f"{Decimal(repr(value)).normalize():f}"  # As JavaScript, and so promptfoo, writes it.
    return str(value) if type(value) in (int, float) else value


def _terms(value: Any) -> Any:
    if not isinstance(value, str):
        return [value] if isinstance(value, int | float) else value
    terms, place = [], 0
    while place < len(value):
        if not (cell := _CELL.match(value, place)):
            raise ValueError("has a quote that does not enclose a term. Write it as a list, such as [a, b].")
        quoted, bare = cell.groups()
        terms.append(bare.strip() if quoted is None else _ESCAPED.sub(lambda sign: sign[0][1], quoted))
        place = cell.end()
    return [term for term in terms if term]


Term = Annotated[str, BeforeValidator(_term)]
"""Text to look for. A number stands for its digits."""

Terms = Annotated[list[Term], Field(min_length=1), BeforeValidator(_terms)]
"""A list, or one text with commas between the terms and double quotes around any that holds a comma."""


class Bounds(Section):
    """A count from `min` to `max`. A bare number is both."""

    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _exact(cls, data: Any) -> Any:
        if isinstance(data, str) and not data.strip().isdecimal():
            raise ValueError("should be a whole number, or a range such as {min: 1, max: 20}.")
        return {"min": data, "max": data} if type(data) in (int, float, str) else data

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("needs `min`, `max` or both.")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("has `min` above `max`. Swap them.")
        return self


def root_of(project: Project | None) -> Path:
    return Path.cwd() if project is None else project.root


def project_root(info: ValidationInfo) -> Path:
    return root_of((info.context or {}).get("project"))


def resolved(value: Any, root: Path, variables: dict[str, Any] | None) -> Any:
    """What a file or a variable holds is final, so a case's text can name no file and fill no template."""
    if isinstance(value, list):
        return [resolved(item, root, variables) for item in value]
    if _names_a_file(value):
        return _content(root / value.removeprefix(_FILE))
    if variables is None:
        return value
    alone = isinstance(value, str) and _ONE_VARIABLE.fullmatch(value)
    if alone and isinstance(variables.get(alone[1]), list | dict):
        return variables[alone[1]]
    return fill(value, variables)


def file_contents(value: Any, root: Path) -> list[Any]:
    named = filter(_names_a_file, value if isinstance(value, list) else [value])
    return [resolved(name, root, None) for name in named]


def _names_a_file(value: Any) -> bool:
    return isinstance(value, str) and value.startswith(_FILE)


def _content(path: Path) -> Any:
    suffix = path.suffix.lower().partition(":")[0]
    if suffix in _CODE:
        raise RegressError(f"{path}: is code, which only a `python` check runs. Use that type.")
    if suffix in (".yaml", ".yml"):
        value = read_yaml(path).data
    elif suffix == ".json":
        value = read_json(path)
    else:
        value = read_text(path).replace("\r\n", "\n").strip()
    if value in (None, ""):
        raise RegressError(f"{path}: is empty. Put the check's value in it.")
    return value
