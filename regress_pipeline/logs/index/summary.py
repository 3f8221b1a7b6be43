"""Parquet files that carry a stage's counts beside its stamp, so that a later stage can row them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel

from regress_pipeline.storage.files import replacing
from regress_pipeline.storage.tables import Stamp, require_current, stamp_metadata

_KEY = b"regress.summary"

Summary = TypeVar("Summary", bound=BaseModel)


@contextmanager
def writing(path: Path, schema: pa.Schema, repetitive: Sequence[str] = ()) -> Iterator[pq.ParquetWriter]:
    """Only `repetitive` columns get a dictionary, which for hashes and ids would be wasted work.

    Nothing is compressed. That makes an index over twice as large, but quicker to write and to read.
    """
    options = {"compression": "none", "use_dictionary": list(repetitive), "write_statistics": False}
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        yield writer


def sign(writer: pq.ParquetWriter, stamp: Stamp, summary: BaseModel) -> None:
    writer.add_key_value_metadata({**stamp_metadata(stamp), _KEY: summary.model_dump_json()})


def current_summary(path: Path, inputs: str, model: type[Summary]) -> Summary:
    require_current(path, inputs)
    return model.model_validate_json(pq.read_metadata(path).metadata[_KEY])
