"""Presidio's recognizers, loaded on first use and kept offline.

They judge short candidates and never see a whole text: Presidio's own search treats a timeout as
"nothing found", and its e-mail pattern takes quadratic time. Importing it takes over a second, so it is
asked only about a candidate that has passed a cheaper test.
"""

from functools import cache
from typing import Any


@cache
def _recognizer(name: str) -> Any:
    from presidio_analyzer import predefined_recognizers
    from tldextract import tldextract

    # The default extractor downloads its list. Its environment variable comes too late if anything has
    # imported tldextract already, so swap in one that reads the bundled list.
    tldextract.TLD_EXTRACTOR = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    return getattr(predefined_recognizers, name)()


def is_public_email(candidate: str) -> bool:
    return bool(_recognizer("EmailRecognizer").validate_result(candidate))


def is_iban(candidate: str) -> bool:
    """Whether the checksum holds, and the length and layout are those of the country."""
    return bool(_recognizer("IbanRecognizer").validate_result(candidate))


def recognises(recognizer: str, candidate: str) -> bool:
    """Whether the whole candidate has that recognizer's form, and its checksum if there is one."""
    results = _recognizer(recognizer).analyze(candidate, [], None)
    return any(result.end - result.start == len(candidate) for result in results)
