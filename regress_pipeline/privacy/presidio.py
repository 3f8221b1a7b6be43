"""Presidio's recognizers, loaded on first use and kept offline.

They judge short candidates and never see a whole text: Presidio's own search treats a timeout as
"nothing found", and its e-mail pattern takes quadratic time.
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


def has_card_checksum(digits: str) -> bool:
    return bool(_recognizer("CreditCardRecognizer").validate_result(digits))


def is_iban(candidate: str) -> bool:
    """Whether the checksum holds, and the length and layout are those of the country."""
    return bool(_recognizer("IbanRecognizer").validate_result(candidate))


def is_valid_phone(candidate: str) -> bool:
    """Whether the whole candidate is a number in some country's numbering plan."""
    results = _recognizer("PhoneRecognizer").analyze(candidate, ["PHONE_NUMBER"], None)
    return any(result.end - result.start == len(candidate) for result in results)
