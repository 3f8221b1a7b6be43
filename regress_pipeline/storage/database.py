"""In-memory DuckDB. A database file would lock other processes out, so Parquet is the only storage."""

import os
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pyarrow as pa
    from duckdb import DuckDBPyConnection


def connect(**settings: str | int) -> "DuckDBPyConnection":
    """A connection that downloads no extension and spills nothing to disk."""
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": "", **settings},
    )


def query(sql: str, **tables: "pa.Table") -> list[tuple[Any, ...]]:
    """All such queries share one database, as one is slow to start."""
    with _shared(os.getpid()).cursor() as cursor:
        for name, table in tables.items():
            cursor.register(name, table)
        return cursor.execute(sql).fetchall()


@cache
def _shared(process: int) -> "DuckDBPyConnection":
    """A forked process must not use its parent's."""
    return connect(threads=1)


def sql_file(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")
