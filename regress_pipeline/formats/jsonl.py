"""JSON files, and JSON Lines files in which every line matters: datasets and recorded replies."""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regress_pipeline.errors import FileError, RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.validation import explain
from regress_pipeline.storage.files import decoded, read_text, reading

MAX_LINE_CHARACTERS = 16_000_000

Model = TypeVar("Model", bound=BaseModel)


def read_models(path: Path, model: type[Model]) -> Iterator[tuple[int, Model]]:
    """Each row with its line number. The first bad line is an error."""
    for number, row in read_objects(path):
        yield number, validated(f"{path}:{number}", row, model)


def read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    longest = 4 * MAX_LINE_CHARACTERS + 4  # In bytes, so that a longer line is never held whole.
    with reading(path) as stream:
        for number, data in enumerate(iter(partial(stream.readline, longest), b""), start=1):
            if len(data) == longest:
                raise _too_long(f"{path}:{number}")
            line = decoded(path, data.removeprefix(BOM_UTF8) if number == 1 else data, number)
            if line.strip():
                yield number, _parse(f"{path}:{number}", line.removesuffix("\n"))


def read_json(path: Path, fix: str = "Mend it.") -> Any:
    """A file that is one value."""
    try:
        return jsontext.loads(read_text(path))
    except jsontext.JsonError as error:
        raise RegressError(f"{path}: is not JSON ({error}). {fix}") from None


def can_be_read(line: str) -> bool:
    """Whether a line that is about to be written is within the limits that reading it will apply."""
    try:
        _parse("", line)
    except RegressError:
        return False
    return True


def validated(where: str, row: Any, model: type[Model]) -> Model:
    try:
        return model.model_validate(row)
    except ValidationError as error:
        raise RegressError(f"{where}: {explain(error, model)[0]}") from None


def _parse(where: str, line: str) -> dict[str, Any]:
    if len(line) > MAX_LINE_CHARACTERS:
        raise _too_long(where)
    fix = "Each line must be one whole JSON object: mend this one or remove it."
    try:
        row = jsontext.loads(line, nan_as_null=True)
    except jsontext.JsonError as error:
        raise FileError(f"{where}: is not JSON ({error}).", fix) from None
    if not isinstance(row, dict):
        raise FileError(f"{where}: is not a JSON object.", fix)
    return row


def _too_long(where: str) -> RegressError:
    return FileError(f"{where}: is longer than {MAX_LINE_CHARACTERS:,} characters.", "Shorten or remove it.")


def as_lines(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(jsontext.dumps(row) + "\n" for row in rows)
