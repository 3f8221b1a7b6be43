"""The S3 client, and its failures in our words. Its own may quote a key or a signed request."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from regress_pipeline.errors import RegressError

_KEYS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
_ENDPOINT = "Check AWS_ENDPOINT_URL, AWS_DEFAULT_REGION and the network."
_UNREACHED = ("ConnectionError", "HTTPClientError", "ClientPayloadError", "TimeoutError")


def connect(url: str) -> Any:
    """A file system that remembers no listing, and asks no metadata address unless it is told to."""
    try:
        from aiobotocore.session import AioSession
        from s3fs import S3FileSystem
    except ImportError:
        raise RegressError(
            f"{url}: reading from S3 needs its driver. Run `pip install 'regress-pipeline[s3]'`."
        ) from None

    with explained(url):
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
def explained(url: str, store: Any = None) -> Iterator[None]:
    try:
        yield
    except RegressError:
        raise
    except Exception as error:  # From s3fs, botocore or aiohttp, which share no base class.
        raise RegressError(f"{url}: {_cause(error, _server(store))}") from None


def _server(store: Any) -> str:
    return "the server" if store is None else urlsplit(store.s3.meta.endpoint_url).netloc.rpartition("@")[2]


def _cause(error: Exception, server: str) -> str:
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
