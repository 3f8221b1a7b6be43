"""Where the logs are: in the files of `logs.paths`, on disk or in S3, or behind a query or a function."""

import errno
import glob
import io
import os
import re
import time
import zlib
from array import array
from collections.abc import Iterator, MutableSequence, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.jsontext import well_formed
from regress_pipeline.formats.validation import Problem

_URL = re.compile(r"[a-z][a-z0-9+.-]*(::.*)?://", re.IGNORECASE | re.DOTALL)
_READ_AHEAD = 1 << 20
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_ENDPOINT = "Check AWS_ENDPOINT_URL, AWS_DEFAULT_REGION and the network."
_UNREACHED = ("ConnectionError", "HTTPClientError", "ClientPayloadError", "TimeoutError")

ENDINGS = (
    *(f".{kind}{zipped}" for kind in ("jsonl", "ndjson", "json", "csv", "tsv") for zipped in ("", ".gz")),
    ".parquet",
)
"""What tells the logs in a folder from its other files."""
_MARKED_BYTES = 1 << 16


def is_url(pattern: str) -> bool:
    return bool(_URL.match(pattern))


def refusal(url: str) -> str | None:
    """Why a URL is not read. It quotes none of it, since it may hold a secret."""
    if "::" in url.partition("://")[0]:
        return "chains protocols, which could copy raw logs to this disk. Write it as s3://bucket/key."
    if not url.startswith("s3://"):
        return (
            "is not an s3:// URL, the only kind that is read. For another store that has an S3 API, "
            "write s3://bucket/key and set AWS_ENDPOINT_URL."
        )
    bucket = url.removeprefix("s3://").partition("/")[0]
    if ":" in bucket or "@" in bucket or re.search(r"\?[\w-]+=", url):
        return (
            "holds credentials, a port or a query. Write it as s3://bucket/key, and set AWS_ACCESS_KEY_ID, "
            "AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL."
        )
    if not re.fullmatch(r"[A-Za-z0-9._-]+", bucket):
        return "names no bucket. Write it as s3://bucket/key, with wildcards only in the key."
    return None


@dataclass(frozen=True)
class StoredObject:
    key: str
    """With its bucket."""
    size: int
    etag: str | None
    version: str
    store: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"s3://{self.key}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    def open(self, *, scattered: bool) -> BinaryIO:
        from fsspec.caching import ReadAheadCache
        from fsspec.spec import AbstractBufferedFile

        file = AbstractBufferedFile(self.store, self.key, size=self.size, cache_type="none")
        file.cache = ReadAheadCache(0 if scattered else _READ_AHEAD, partial(_download, self), self.size)
        return io.BufferedReader(file, 1 << 16)


@lru_cache(maxsize=4)
def _download(stored: StoredObject, start: int, end: int) -> bytes:
    """A range of an object. The last few are kept, as a log is opened repeatedly to tell its format."""
    with _explained(str(stored), stored.store):
        with stored.store.open(stored.key, size=stored.size, cache_type="none") as file:
            # Each range is checked against these, so that no two versions are ever mixed.
            file.details = {"name": stored.key, "size": stored.size} | (
                {"ETag": stored.etag} if stored.etag else {}
            )
            file.seek(start)
            data: bytes = file.read(end - start)
        if len(data) != end - start:
            raise EOFError
    return data


def _objects_at(url: str, store: Any) -> list[StoredObject]:
    """The object of that name, or else those that the glob matches, or those in the folder that are logs."""
    from fsspec.utils import glob_translate

    pattern = url.removeprefix("s3://")
    folder = pattern.rstrip("/") + "/"
    fixed = re.split(r"[*?[]", pattern)[0]
    with _explained(url, store):
        if fixed == pattern and "/" in pattern.rstrip("/"):
            with suppress(FileNotFoundError):  # This takes no right to list the bucket.
                if (details := store.info(pattern))["type"] == "file":
                    return [_stored_object(details, store)]
        # Not fsspec's `glob`, which takes a listing that failed for an empty one.
        parent, _, stem = (folder if fixed == pattern else fixed).rpartition("/")
        listed = store.find(parent, prefix=stem, detail=True)
    if pattern in listed and not pattern.endswith("/"):  # Its name may hold brackets.
        return [_stored_object(listed[pattern], store)]
    matches = re.compile(glob_translate(re.sub(r"\*{2,}(?=[^/*])|(?<=[^/*])\*{2,}", "*", pattern))).match
    hidden_is_asked = "/." in pattern[len(parent) :]
    return [
        _stored_object(details, store)
        for key, details in listed.items()
        if details["type"] == "file"
        and not key.endswith("/")
        and (hidden_is_asked or "/." not in key[len(parent) :])
        and (_is_log(key) if key.startswith(folder) else matches(key))
    ]


def _stored_object(details: dict[str, Any], store: Any) -> StoredObject:
    tag = (details.get("ETag") or "").strip('"')  # Some servers list it bare, and send it quoted.
    etag = f'"{tag}"' if tag else None
    version = etag or str(details.get("LastModified"))
    return StoredObject(details["name"], details["size"], etag, version, store)


def _connect(url: str) -> Any:
    """A file system that remembers no listing, and asks no metadata address unless it is told to."""
    try:
        from aiobotocore.session import AioSession
        from s3fs import S3FileSystem
    except ImportError:
        raise RegressError(
            f"{url}: reading from S3 needs its driver. Run `pip install 'regress-pipeline[s3]'`."
        ) from None

    with _explained(url):
        session = AioSession()
        if os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "false":
            session.set_config_variable("defaults_mode", "legacy")  # `auto` asks there for the region.
            for source in ("iam-role", "container-role"):
                session.get_component("credential_provider").remove(source)
        store = S3FileSystem(
            session=session,
            skip_instance_cache=True,
            use_listings_cache=False,
            local_expiry_check=True,  # Not every server honours If-Match.
            # Some servers send the whole object's checksum with each range of it.
            config_kwargs={"retries": {"mode": "standard"}, "response_checksum_validation": "when_required"},
        )
        store.connect()
    return store


@contextmanager
def _explained(url: str, store: Any = None) -> Iterator[None]:
    """Rewords the driver's failures, as they may quote a signed request."""
    try:
        yield
    except RegressError:
        raise
    except Exception as error:  # From s3fs, botocore or aiohttp, which share no base class.
        raise RegressError(f"{url}: {_cause(error, store)}") from None


def _cause(error: Exception, store: Any) -> str:
    server = "the server" if store is None else urlsplit(store.s3.meta.endpoint_url).netloc.rpartition("@")[2]
    kinds = {kind.__name__ for kind in type(error).__mro__}
    code = (getattr(error.__cause__, "response", None) or {}).get("Error", {}).get("Code")
    if kinds & {"NoCredentialsError", "PartialCredentialsError"}:
        return (
            f"no credentials were found. Set {_KEYS}, or AWS_PROFILE. "
            "To use this machine's cloud role, set AWS_EC2_METADATA_DISABLED=false."
        )
    if "ProfileNotFound" in kinds:
        return "the AWS profile was not found. Check AWS_PROFILE."
    if "SSLError" in kinds:
        return f"no trusted TLS connection to {server}. Check AWS_ENDPOINT_URL, or set AWS_CA_BUNDLE."
    if kinds.intersection(_UNREACHED):
        return f"{server} cannot be reached. {_ENDPOINT}"
    if code == "NoSuchBucket":
        return f"{server} has no such bucket. Check its name, and AWS_ENDPOINT_URL."
    if code in ("NoSuchKey", "InvalidRange") or getattr(error, "errno", None) == errno.EBUSY:
        return "was replaced or removed while it was being read. Run again."
    if code == "InvalidObjectState":
        return "is archived. Restore it, or leave it out."
    if isinstance(error, PermissionError):
        return (
            f"{server} refused access. Check {_KEYS}, and that they may list the bucket and get its objects."
        )
    return f"cannot be read from {server} ({type(error).__name__}). Check the credentials. {_ENDPOINT}"


@dataclass(frozen=True)
class Query:
    """`logs.query` or `logs.function`. Nothing says whether its rows have changed but reading them."""

    name: str
    sql: str | None = None
    database: Path | None = None
    function: str | None = None
    order: MutableSequence[int] | None = field(default=None, compare=False)
    """Where the order matters: a checksum of each row, which later passes are held to."""
    content: list[int] = field(default_factory=list, compare=False)
    """Once all rows have been read: their number and a checksum, whatever their order."""

    def __str__(self) -> str:
        return f"`{self.name}`"


@dataclass(frozen=True)
class LogFile:
    path: Path | StoredObject | Query
    name: str
    """Relative to the project where it can be, as it ends up in a committed manifest."""
    size: int
    version: int | str
    """When a file was last modified, or an object's ETag."""
    record: str | None = None
    """As `logs.record`."""
    root: Path = Path()
    """The project's folder, where the function that reads it may be."""
    among: "Sequence[LogFile]" = field(default=(), compare=False, repr=False)
    """All the files of the logs, as another may hold the rest of its records."""
    key: bytes = field(default=b"", repr=False)
    """The hashing key, for a position that is a hash."""
    found_at: float = field(default_factory=time.monotonic, compare=False)

    @contextmanager
    def open(self, *, scattered: bool = False) -> Iterator[BinaryIO]:
        """The file's bytes. A `scattered` reader jumps about, so nothing is downloaded ahead for it."""
        path = self.path
        assert not isinstance(path, Query)
        try:
            stream = path.open("rb", 1 << 16) if isinstance(path, Path) else path.open(scattered=scattered)
            with stream:
                yield stream
        except OSError as error:
            raise RegressError(
                f"{self.path}: cannot be read ({error.strerror}). Check the file's permissions."
            ) from None

    def mark(self, size: int) -> int:
        """A checksum of both ends of the first `size` bytes. Appending leaves it as it is."""
        if not isinstance(self.path, Path):  # Only a file is appended to.
            return zlib.crc32(f"{self.size}/{self.version}".encode())
        with self.open() as stream:
            head = stream.read(min(size, _MARKED_BYTES))
            stream.seek(size - len(head))
            return zlib.crc32(head + stream.read(len(head)))

    def in_order(self) -> "LogFile":
        """The same source. If it is a query, each later pass must give the rows of the first, in order."""
        path = self.path
        return replace(self, path=replace(path, order=array("L"))) if isinstance(path, Query) else self

    def changed(self) -> RegressError:
        if isinstance(self.path, Query):
            return RegressError(
                f"{self.path} gave other rows when it was read again. Give it bounds that stand still, such "
                "as whole days, and for logged calls or spans an `order by`."
            )
        return RegressError(f"{self.path}: has changed since it was indexed. Run again, or use a copy of it.")


@dataclass(frozen=True)
class LogFiles:
    files: list[LogFile]
    unmatched: list[str]
    """The patterns that found nothing."""

    @property
    def state(self) -> list[tuple[str, int, int | str]]:
        """A mark of the logs that changes when one of them does, and costs no reading."""
        return [(file.name, file.size, file.version) for file in self.files]

    @property
    def queried(self) -> str:
        """A mark of what the queries gave, once they have been read. Empty if there is none."""
        return "".join(str(file.path.content) for file in self.files if isinstance(file.path, Query))


def find_logs(project: Project) -> LogFiles:
    if project.config.logs is None:
        raise RegressError(
            f"{project.source.path}: has no `logs` to sample a dataset from. "
            "Add `logs: {paths: [logs/*.jsonl]}`, or give the dataset a `file`."
        )
    logs = project.config.logs
    patterns = logs.paths
    stored = _stored(project, patterns)
    local = {pattern: _matches(project, pattern) for pattern in patterns if pattern not in stored}
    # A file that two patterns or a link lead to is read once.
    paths = {path.resolve(): path for found in local.values() for path in found}
    objects = {str(each): each for found in stored.values() for each in found}
    if patterns and not (paths or objects):
        hint = (
            f"Paths are relative to {project.root}."
            if local
            else f"A folder's logs end in {', '.join(ENDINGS)}."
        )
        cause = f"no file matches {', '.join(patterns)}. {hint}"
        raise project.source.error([Problem(("logs", "paths"), cause)])
    files: list[LogFile] = []
    described = partial(LogFile, record=logs.record, root=project.root, among=files)
    for path in sorted(paths.values()):
        name = path.relative_to(project.root) if path.is_relative_to(project.root) else path
        status = path.stat()
        files.append(described(path, well_formed(name.as_posix()), status.st_size, status.st_mtime_ns))
    files += [described(each, url, each.size, each.version) for url, each in sorted(objects.items())]
    database = project.resolve(logs.database) if logs.database else None
    queries = [Query("logs.query", logs.query, database), Query("logs.function", function=logs.function)]
    files += [described(query, query.name, 0, 0) for query in queries if query.sql or query.function]
    return LogFiles(files, [pattern for pattern, found in (local | stored).items() if not found])


def _stored(project: Project, patterns: list[str]) -> dict[str, list[StoredObject]]:
    """The objects at each of the patterns that is a URL."""
    remote = [pattern for pattern in patterns if is_url(pattern)]
    for url in remote:
        if cause := refusal(url):
            raise project.source.error([Problem(("logs", "paths", patterns.index(url)), cause)])
    store = _connect(remote[0]) if remote else None
    return {url: _objects_at(url, store) for url in remote}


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
