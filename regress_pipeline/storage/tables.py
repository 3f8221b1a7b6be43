"""Parquet files between stages. Each is stamped with a hash of what it was made from."""

import json
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import asdict
from pydantic import BaseModel

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import read_bytes, replacing
from regress_pipeline.storage.versions import Versioned, require_known

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

FORMAT = 1
_STAMP_KEY = b"regress"

_SUMMARY_KEY = b"regress.summary"

Summary = TypeVar("Summary", bound=BaseModel)


class StaleError(RegressError):
    """A stage's input is missing, or was made from something that has changed since."""


class Stamp(Struct, frozen=True):
    inputs: str
    notes: Sequence[str] = ()
    """What the stage wants the report to say."""
    keys: Sequence[str] = ()
    """Of the stored replies that it rests on."""
    measured: Sequence[dict[str, Any]] = ()
    """What the stage found of its rows as a whole."""


class Overview(Struct, frozen=True):
    rows: int
    columns: dict[str, str]
    preview: list[dict[str, Any]]


def build_table(rows: Sequence[dict[str, Any]], columns: dict[str, str]) -> "pa.Table":
    """`columns` maps each name to an Arrow type such as `string`, or `string[]` for a list.

    The rows go by way of JSON, as Arrow would import pandas before it took any Python object.
    """
    import pyarrow as pa
    import pyarrow.json as pj

    def arrow_type(name: str) -> "pa.DataType":
        return pa.list_(arrow_type(name[:-2])) if name.endswith("[]") else pa.type_for_alias(name)

    schema = pa.schema({name: arrow_type(kind) for name, kind in columns.items()})
    if not rows:
        return pa.Table.from_batches([], schema)
    with suppress(pa.ArrowInvalid):  # Its JSON reader takes no row of over a megabyte.
        lines = pa.BufferReader(msgspec.json.Encoder().encode_lines(rows))
        return pj.read_json(lines, pj.ReadOptions(False), pj.ParseOptions(schema, False, "ignore"))
    return pa.Table.from_pylist(rows, schema)


def spread(
    items: Sequence[Any], row_of: Callable[[Any], dict[str, Any]], columns: dict[str, str]
) -> "pa.Table":
    """A table with a row for each item. An item that recurs is turned into a row only once."""
    distinct = {id(item): item for item in items}
    numbers = {key: number for number, key in enumerate(distinct)}
    table = build_table([row_of(item) for item in distinct.values()], columns)
    return table.take(build_table([{"n": numbers[id(item)]} for item in items], {"n": "int64"})["n"])


def side_by_side(first: "pa.Table", *others: "pa.Table") -> "pa.Table":
    for table in others:
        for field in table.schema:
            first = first.append_column(field, table[field.name])
    return first


def stamp_metadata(stamp: Stamp) -> dict[bytes, str]:
    return {_STAMP_KEY: json.dumps({"format": FORMAT, **asdict(stamp)})}


def write_table(path: Path, table: "pa.Table", stamp: Stamp) -> None:
    import pyarrow.parquet as pq

    options = {"compression": "zstd", "store_schema": False}  # Arrow's schema would hold the stamp again.
    with replacing(path) as scratch, pq.ParquetWriter(scratch, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(stamp_metadata(stamp))


def read_table(*paths: Path) -> "pa.Table":
    """The rows of one or more files. Not by name or glob, where a folder such as `model=a` adds a column."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    def read(path: Path) -> "pa.Table":
        try:
            return pq.ParquetFile(pa.BufferReader(read_bytes(path))).read(use_threads=False)
        except (pa.ArrowInvalid, OSError):
            raise stale(path.stem, "is damaged") from None

    return pa.concat_tables([read(path) for path in paths], promote_options="permissive")


def read_columns(path: Path, names: Collection[str]) -> dict[str, list[Any]]:
    table = read_table(path)
    columns = {name: table[name].to_pylist() for name in names if name in table.schema.names}
    if len(columns) < len(names):
        from regress_pipeline.storage.migrations.tables import later_columns

        columns = later_columns(names, len(table)) | columns
    return columns


def require_current(path: Path, inputs: str) -> Stamp:
    """The file's stamp, if the file is whole and was made from exactly these inputs."""
    stamp = read_stamp(path)
    if stamp.inputs != inputs:
        raise stale(path.stem, "is stale: what it was made from has changed")
    return stamp


def read_stamp(path: Path) -> Stamp:
    import pyarrow as pa
    import pyarrow.parquet as pq

    if not path.exists():
        raise stale(path.stem, "has not been made yet")
    try:
        text = pq.read_metadata(path).metadata[_STAMP_KEY]
        require_known(path, Versioned.model_validate_json(text).format, FORMAT)
        return msgspec.json.decode(text, type=Stamp)
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError, msgspec.DecodeError):
        raise stale(path.stem, "is damaged") from None


def stale(asset: str, cause: str) -> StaleError:
    return StaleError(f"{asset} {cause}. Run `regress compare`, or materialize with --select '*diff'.")


def overview(path: Path, rows: int = 5) -> Overview:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        first = next(file.iter_batches(rows), None)
        columns = {field.name: str(field.type) for field in file.schema_arrow}
        return Overview(file.metadata.num_rows, columns, first.to_pylist() if first else [])


@contextmanager
def writing(path: Path, schema: "pa.Schema", repetitive: Sequence[str] = ()) -> Iterator["pq.ParquetWriter"]:
    """Only `repetitive` columns get a dictionary, which for hashes and ids would be wasted work.

    Nothing is compressed. That makes an index over twice as large, but quicker to write and to read.
    """
    import pyarrow.parquet as pq

    options = {"compression": "none", "use_dictionary": list(repetitive), "write_statistics": False}
    with replacing(path) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        yield writer


def sign(writer: "pq.ParquetWriter", stamp: Stamp, summary: BaseModel) -> None:
    """Stores a stage's counts beside its stamp, so that a later stage can report them."""
    writer.add_key_value_metadata({**stamp_metadata(stamp), _SUMMARY_KEY: summary.model_dump_json()})


def current_summary(path: Path, inputs: str, model: type[Summary]) -> Summary:
    import pyarrow.parquet as pq

    require_current(path, inputs)
    try:
        return model.model_validate_json(pq.read_metadata(path).metadata[_SUMMARY_KEY])
    except (KeyError, ValueError):
        raise stale(path.stem, "is damaged") from None
