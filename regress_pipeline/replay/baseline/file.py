"""`data/baselines/<version>.jsonl`: a header, then a line for each case, sorted so that it diffs well."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError, some
from regress_pipeline.formats.jsonl import can_be_read, read_objects, validated
from regress_pipeline.replay.baseline.lines import Line
from regress_pipeline.replay.baseline.request import SavedRequest
from regress_pipeline.storage.files import file_hash, write_text
from regress_pipeline.storage.versions import require_known

FORMAT = 1

_RESTORE = "Restore the record from version control, or remove it and promote the baseline again."


class Header(BaseModel):
    format: int
    dataset: str
    model: str
    promoted_on: date
    grounds: str
    """Why it could be promoted."""
    reason: str | None = None
    cases: int
    content_hash: str
    routes: dict[str, SavedRequest]


@dataclass(frozen=True)
class PromotedBaseline:
    header: Header
    lines: dict[str, Line]
    hash: str

    @property
    def generations(self) -> dict[str, str]:
        """By request, the generation that its samples came from."""
        sources = (line.source.partition(".") for line in self.lines.values() if line.source)
        return {request: generation for request, _, generation in sources if generation}


def promoted_baseline(project: Project, version: str) -> PromotedBaseline | None:
    """A version's own record, or else that of the nearest version that it extends."""
    paths = map(project.record_file, reversed(project.config.lineage(version)))
    return next((_read(path) for path in paths if path.exists()), None)


def write_baseline(path: Path, header: Header, lines: Iterable[Line]) -> None:
    records: dict[str, BaseModel] = {"the request": header}
    records |= {f"case {line.id}": line for line in sorted(lines, key=lambda line: line.id)}
    texts = {name: record.model_dump_json(exclude_defaults=True) for name, record in records.items()}
    if unfit := [name for name, text in texts.items() if not can_be_read(text)]:
        raise RegressError(
            f"Too long or too deeply nested for a baseline of record: {some(unfit)}. "
            "Nothing was promoted. Limit the model's output, or leave the case out."
        )
    write_text(path, "".join(text + "\n" for text in texts.values()))


def _read(path: Path) -> PromotedBaseline:
    try:
        (number, first), *rest = list(read_objects(path)) or [(1, {})]
    except RegressError as error:
        raise RegressError(f"{str(error).partition('. Each line')[0]}. {_RESTORE}") from None
    require_known(path, first.get("format"), FORMAT)
    try:
        header = validated(f"{path}:{number}", first, Header)
        lines = [validated(f"{path}:{number}", line, Line) for number, line in rest]
    except RegressError as error:
        raise RegressError(f"{error}\n{_RESTORE}") from None
    by_id = {line.id: line for line in lines}
    if not len(by_id) == len(lines) == header.cases:
        raise RegressError(f"{path}: has {len(lines)} lines for its {header.cases} cases. {_RESTORE}")
    return PromotedBaseline(header, by_id, file_hash(path))
