"""In-memory DuckDB. A database file would lock other processes out, so Parquet is the only storage."""

from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


def connect(**settings: str | int) -> "DuckDBPyConnection":
    """A connection that downloads no extension and spills nothing to disk."""
    import duckdb

    return duckdb.connect(
        config={"autoinstall_known_extensions": False, "temp_directory": "", **settings},
    )


def sql_file(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8")
