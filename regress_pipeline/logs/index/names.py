"""Ids, routes, tool names and file names as they may be written: those in a log can give a person away."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from regress_pipeline.logs.sources.files import LogFile, LogFiles
from regress_pipeline.logs.turn import UNKEYED


@dataclass(frozen=True)
class NameScrubber:
    key: bytes
    sieve: str
    """A pattern for RE2 that matches whatever `scrub` could change, so that few names come before it."""
    scrub: Callable[[str], str]

    def written(self, name: str) -> str:
        if re.fullmatch(rf"(row|turn)-[0-9a-f]+{UNKEYED}", name):
            keyed = hmac.digest(self.key, f"id\0{name}".encode(), "sha256")
            return f"{name.partition('-')[0]}-{keyed.hex()[:16]}"
        return self.scrub(name)

    def rewritten(self, rows: pa.Table) -> pa.Table:
        """Rows of the index, fit to be written."""
        logged = rows["id"]
        written = {name: self._recurring(rows[name]) for name in ("route", "tools")}
        for name, column in (written | {"id": self._column(logged.combine_chunks())}).items():
            rows = rows.set_column(rows.column_names.index(name), rows.field(name), column)
        return rows.append_column("new_id", pc.not_equal(rows["id"], logged))

    def files(self, logs: LogFiles) -> LogFiles:
        files: dict[str, LogFile] = {}
        for file in logs.files:
            name = self.scrub(file.name)
            while name in files:  # Two values may have one stand-in.
                name += "~"
            files[name] = replace(file, name=name)
        return replace(logs, files=list(files.values()))

    def _recurring(self, names: pa.ChunkedArray) -> pa.DictionaryArray:
        """The dictionary is written whole, so it keeps no name of a row that was filtered out."""
        column = names.combine_chunks()
        used = column.indices.dictionary_encode()
        return self._column(column.dictionary.take(used.dictionary)).dictionary_encode().take(used.indices)

    def _column(self, names: pa.Array) -> pa.Array:
        """Usually no name is in doubt, which one search of them all, a line each, shows soonest."""
        pattern = f"{UNKEYED}|{self.sieve}"
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(names)], names), "\n")
        if not pc.match_substring_regex(lines, f"(?m){pattern}")[0].as_py():
            return names
        doubtful = names.filter(pc.match_substring_regex(names, pattern)).unique()
        written = pa.array([self.written(name) for name in doubtful.to_pylist()], pa.string())
        return pc.coalesce(written.take(pc.index_in(names, doubtful)), names)
