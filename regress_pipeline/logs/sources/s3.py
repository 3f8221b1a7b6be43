"""Logs in S3, read through fsspec. Its failures are reworded, as they may quote a signed request."""

import errno
import io
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, BinaryIO
from urllib.parse import urlsplit

from regress_pipeline.errors import RegressError

_URL = re.compile(r"[a-z][a-z0-9+.-]*(::.*)?://", re.IGNORECASE | re.DOTALL)
_READ_AHEAD = 1 << 20
_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_ENDPOINT = "Check AWS_ENDPOINT_URL, AWS_DEFAULT_REGION and the network."
_UNREACHED = ("ConnectionError", "HTTPClientError", "ClientPayloadError", "TimeoutError")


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
    modified: str
    store: Any = field(compare=False, repr=False)

    def __str__(self) -> str:
        return f"s3://{self.key}"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def version(self) -> str:
        return self.etag or self.modified

    def open(self, *, scattered: bool) -> BinaryIO:
        from fsspec.caching import ReadAheadCache
        from fsspec.spec import AbstractBufferedFile

        file = AbstractBufferedFile(self.store, self.key, size=self.size, cache_type="none")
        file.cache = ReadAheadCache(0 if scattered else _READ_AHEAD, partial(_download, self), self.size)
        return io.BufferedReader(file, 1 << 16)


@lru_cache(maxsize=4)
def _download(stored: StoredObject, start: int, end: int) -> bytes:
    """The last ranges are kept, as a log is opened several times in a row to tell its format."""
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


def objects_at(url: str, store: Any, is_log: Callable[[str], bool]) -> list[StoredObject]:
    """The object of that name, or else those that the glob matches, or those in the folder that are logs."""
    from fsspec.utils import glob_translate

    pattern = url.removeprefix("s3://")
    folder = pattern.rstrip("/") + "/"
    fixed = re.split(r"[*?[]", pattern)[0]
    with _explained(url, store):
        if fixed == pattern and "/" in pattern.rstrip("/"):
            with suppress(FileNotFoundError):  # This takes no right to list the bucket.
                if (details := store.info(pattern))["type"] == "file":
                    return [_described(details, store)]
        # Not fsspec's `glob`, which takes a listing that failed for an empty one.
        parent, _, stem = (folder if fixed == pattern else fixed).rpartition("/")
        listed = store.find(parent, prefix=stem, detail=True)
    if pattern in listed and not pattern.endswith("/"):  # Its name may hold brackets.
        return [_described(listed[pattern], store)]
    matches = re.compile(glob_translate(re.sub(r"\*{2,}(?=[^/*])|(?<=[^/*])\*{2,}", "*", pattern))).match
    hidden_is_asked = "/." in pattern[len(parent) :]
    return [
        _described(details, store)
        for key, details in listed.items()
        if details["type"] == "file"
        and not key.endswith("/")
        and (hidden_is_asked or "/." not in key[len(parent) :])
        and (is_log(key) if key.startswith(folder) else matches(key))
    ]


def _described(details: dict[str, Any], store: Any) -> StoredObject:
    tag = (details.get("ETag") or "").strip('"')  # Some servers list it bare, and send it quoted.
    etag, modified = f'"{tag}"' if tag else None, str(details.get("LastModified"))
    return StoredObject(details["name"], details["size"], etag, modified, store)


def connect(url: str) -> Any:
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
