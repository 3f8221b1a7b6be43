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
from regress_pipeline.storage.jsontext import well_formed
from regress_pipeline.storage.validation import Problem

_MARKED_BYTES = 1 << 16


@dataclass(frozen=True)
class LogFile:
    path: Path
    name: str
    """Relative to the project where it can be, as it ends up in a committed manifest."""
    size: int
    modified_ns: int

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            with self.path.open("rb", buffering=1 << 16) as stream:
                yield stream
        except OSError as error:
            raise RegressError(
                f"{self.path}: cannot be read ({error.strerror}). Check the file's permissions."
            ) from None

    def mark(self, size: int) -> int:
        """A checksum of both ends of the first `size` bytes. Appending leaves it as it is."""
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
    def state(self) -> list[tuple[str, int, int]]:
        """Changes when a log does, and costs no reading."""
        return [(file.name, file.size, file.modified_ns) for file in self.files]


def find_logs(project: Project) -> LogFiles:
    if project.config.logs is None:
        raise RegressError(
            f"{project.source.path}: has no `logs` to sample a dataset from. "
            "Add `logs: {paths: [logs/*.jsonl]}`, or give the dataset a `file`."
        )
    matches = {pattern: _matches(project, pattern) for pattern in project.config.logs.paths}
    # A file that two patterns or a link lead to is read once.
    paths = {path.resolve(): path for found in matches.values() for path in found}
    if not paths:
        cause = f"no file matches {', '.join(matches)}. Paths are relative to {project.root}."
        raise project.source.error([Problem(("logs", "paths"), cause)])
    files = [_described(project, path) for path in sorted(paths.values())]
    return LogFiles(files, [pattern for pattern, found in matches.items() if not found])


def _matches(project: Project, pattern: str) -> list[Path]:
    if (literal := project.resolve(pattern)).is_file():  # Its name may hold brackets.
        return [literal]
    # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
    names = glob.glob(str(Path(pattern).expanduser()), root_dir=project.root, recursive=True)  # noqa: PTH207
    return [path for name in sorted(names) if (path := project.root / name).is_file()]


def _described(project: Project, path: Path) -> LogFile:
    name = path.relative_to(project.root) if path.is_relative_to(project.root) else path
    status = path.stat()
    return LogFile(path, well_formed(name.as_posix()), status.st_size, status.st_mtime_ns)
