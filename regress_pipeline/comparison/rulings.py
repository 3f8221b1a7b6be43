"""People's rulings in `data/rulings/`. Each review adds a file and edits none, so branches merge."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from regress_pipeline.config.project import DataFolder
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.jsonl import read_objects, validated
from regress_pipeline.model.rulings import FORMAT, PersonsRuling, PersonsRulings
from regress_pipeline.storage.files import write_text
from regress_pipeline.storage.versions import require_known


def read_rulings(data: DataFolder) -> PersonsRulings:
    return PersonsRulings(ruling for path in sorted(_folder(data).glob("*.jsonl")) for ruling in _read(path))


def write_rulings(data: DataFolder, rulings: Sequence[PersonsRuling]) -> Path:
    text = "".join(ruling.model_dump_json() + "\n" for ruling in rulings)
    path = _folder(data) / f"{rulings[0].time:%Y%m%d-%H%M%S}-{jsontext.digest(text)[:8]}.jsonl"
    write_text(path, text)
    return path


def _read(path: Path) -> Iterator[PersonsRuling]:
    for number, row in read_objects(path):
        require_known(f"{path}:{number}", row.get("format"), FORMAT)
        yield validated(f"{path}:{number}", row, PersonsRuling)


def _folder(data: DataFolder) -> Path:
    return data / "rulings"
