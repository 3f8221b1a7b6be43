"""JSON Lines files in which every line matters: datasets and recorded replies."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from regress_pipeline.errors import RegressError
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import read_text
from regress_pipeline.storage.validation import explain

MAX_LINE_CHARACTERS = 16_000_000

Record = TypeVar("Record", bound=BaseModel)


def read_records(path: Path, model: type[Record]) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. The first bad line is an error."""
    for number, record in read_objects(path):
        yield number, validated(f"{path}:{number}", record, model)


def read_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    # Not splitlines(), which also splits at U+2028 and other characters that JSON allows in a string.
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield number, _parse(f"{path}:{number}", line)


def validated(where: str, record: Any, model: type[Record]) -> Record:
    try:
        return model.model_validate(record)
    except ValidationError as error:
        raise RegressError(f"{where}: {explain(error, model)[0]}") from None


def _parse(where: str, line: str) -> dict[str, Any]:
    if len(line) > MAX_LINE_CHARACTERS:
        raise RegressError(
            f"{where}: is longer than {MAX_LINE_CHARACTERS:,} characters. Shorten or remove it."
        )
    fix = "Each line must be one whole JSON object: mend this one or remove it."
    try:
        record = jsontext.loads(line, nan_as_null=True)
    except jsontext.JsonError as error:
        raise RegressError(f"{where}: is not JSON ({error}). {fix}") from None
    if not isinstance(record, dict):
        raise RegressError(f"{where}: is not a JSON object. {fix}")
    return record


def as_lines(records: Iterable[dict[str, Any]]) -> str:
    return "".join(jsontext.dumps(record) + "\n" for record in records)
