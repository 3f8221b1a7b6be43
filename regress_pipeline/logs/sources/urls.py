"""Which entries of `logs.paths` are URLs, and which of those may be read."""

import re

_URL = re.compile(r"[a-z][a-z0-9+.-]*(::.*)?://", re.IGNORECASE | re.DOTALL)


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
