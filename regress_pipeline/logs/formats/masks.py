"""What loggers put in place of a text that they hid or cut."""

import re

from regress_pipeline.logs.rejects import UnusableError

_REDACTED = re.compile(
    r"redacted-by-litellm|[\[<_*]{1,3} ?(?:redacted|masked|hidden)[\]>_*]{1,3}|<fully masked [^>]*>",
    re.IGNORECASE,
)
_CUT = re.compile(
    r"litellm_truncated|<truncated due to [^>]*>"
    r"|(?:\.\.\.|…) ?[\[(<]truncated[^\n]{0,40}[\])>]\s*\Z|[\[<]truncated[\]>]\s*\Z",
    re.IGNORECASE,
)
_LONGEST_MASK = 60


def require_unmasked(text: str) -> None:
    if len(text) <= _LONGEST_MASK and _REDACTED.fullmatch(text):
        raise UnusableError("the messages are redacted")
    if ("runcated" in text or "RUNCATED" in text) and _CUT.search(text):
        raise UnusableError("the logger cut the messages short")
