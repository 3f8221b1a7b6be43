"""The files that `logs.paths` names."""

import glob
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.jsontext import well_formed
from regress_pipeline.formats.validation import Problem
from regress_pipeline.logs.sources import s3
from regress_pipeline.logs.sources.s3 import StoredObject, objects_at

ENDINGS = (
    *(f".{kind}{zipped}" for kind in ("jsonl", "ndjson", "json", "csv", "tsv") for zipped in ("", ".gz")),
    ".parquet",
)
"""What tells the logs in a folder from its other files."""
_MARKED_BYTES = 1 << 16


@dataclass(frozen=True)
class LogFile:
    path: Path | StoredObject
    name: str
    """Relative to the project where it can be, as it ends up in a committed manifest."""
    size: int
    version: int | str
    """When a file was last modified, or an object's ETag."""

    @contextmanager
    def open(self, *, scattered: bool = False) -> Iterator[BinaryIO]:
        """`scattered` is for reading here and there, when it would be wasteful to download ahead."""
        path = self.path
        try:
            with (
                path.open("rb", buffering=1 << 16)
                if isinstance(path, Path)
                else path.open(scattered=scattered) as stream
            ):
                yield stream
        except OSError as error:
            raise RegressError(
                f"{self.path}: cannot be read ({error.strerror}). Check the file's permissions."
            ) from None

    def mark(self, size: int) -> int:
        """A checksum of both ends of the first `size` bytes. Appending leaves it as it is."""
        if isinstance(self.path, StoredObject):  # An object is only ever replaced whole.
            return zlib.crc32(f"{self.size}/{self.version}".encode())
        with self.open() as stream:
            head = stream.read(min(size, _MARKED_BYTES))
            stream.seek(size - len(head))
            return zlib.crc32(head + stream.read(len(head)))

    def changed(self) -> RegressError:
        return RegressError(f"{self.path}: has changed since it was indexed. Run again, or use a copy of it.")


@dataclass(frozen=True)
class LogFiles:
    files: list[LogFile]
    unmatched: list[str]
    """The patterns that found nothing."""

    @property
    def state(self) -> list[tuple[str, int, int | str]]:
        """Changes when a log does, and costs no reading."""
        return [(file.name, file.size, file.version) for file in self.files]


def find_logs(project: Project) -> LogFiles:
    if project.config.logs is None:
        raise RegressError(
            f"{project.source.path}: has no `logs` to sample a dataset from. "
            "Add `logs: {paths: [logs/*.jsonl]}`, or give the dataset a `file`."
        )
    patterns = project.config.logs.paths
    stored = _stored(project, patterns)
    local = {pattern: _matches(project, pattern) for pattern in patterns if pattern not in stored}
    # A file that two patterns or a link lead to is read once.
    paths = {path.resolve(): path for found in local.values() for path in found}
    objects = {str(each): each for found in stored.values() for each in found}
    if not paths and not objects:
        hint = (
            f"Paths are relative to {project.root}."
            if local
            else f"A folder's logs end in {', '.join(ENDINGS)}."
        )
        cause = f"no file matches {', '.join(patterns)}. {hint}"
        raise project.source.error([Problem(("logs", "paths"), cause)])
    files = [_described(project, path) for path in sorted(paths.values())]
    files += [LogFile(each, url, each.size, each.version) for url, each in sorted(objects.items())]
    return LogFiles(files, [pattern for pattern, found in (local | stored).items() if not found])


def _stored(project: Project, patterns: list[str]) -> dict[str, list[StoredObject]]:
    """The objects at each of the patterns that is a URL."""
    remote = [pattern for pattern in patterns if s3.is_url(pattern)]
    for url in remote:
        if cause := s3.refusal(url):
            raise project.source.error([Problem(("logs", "paths", patterns.index(url)), cause)])
    store = s3.connect(remote[0]) if remote else None
    return {url: objects_at(url, store, _is_log) for url in remote}


def _is_log(name: str) -> bool:
    return name.lower().endswith(ENDINGS)


def _matches(project: Project, pattern: str) -> list[Path]:
    if (literal := project.resolve(pattern)).is_file():  # Its name may hold brackets.
        return [literal]
    if literal.is_dir():
        inside = _matches(project, f"{glob.escape(str(literal))}/**/*")
        return [path for path in inside if _is_log(path.name)]
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    names = glob.glob(str(Path(pattern).expanduser()), root_dir=project.root, recursive=True)  # noqa: PTH207
    return [path for name in sorted(names) if (path := project.root / name).is_file()]


def _described(project: Project, path: Path) -> LogFile:
    name = path.relative_to(project.root) if path.is_relative_to(project.root) else path
    status = path.stat()
    return LogFile(path, well_formed(name.as_posix()), status.st_size, status.st_mtime_ns)
