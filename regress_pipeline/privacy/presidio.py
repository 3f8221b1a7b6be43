"""Presidio's recognizers, loaded on first use and kept offline.

They judge short candidates and never see a whole text: Presidio's own search treats a timeout as
"nothing found", and its e-mail pattern takes quadratic time.
"""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from presidio_analyzer import EntityRecognizer, PatternRecognizer


class _Recognizers(NamedTuple):
    email: "PatternRecognizer"
    card: "PatternRecognizer"
    iban: "PatternRecognizer"
    phone: "EntityRecognizer"


@cache
def _recognizers() -> _Recognizers:
    from presidio_analyzer.predefined_recognizers import (
        CreditCardRecognizer,
        EmailRecognizer,
        IbanRecognizer,
        PhoneRecognizer,
    )
    from tldextract import tldextract

    # The default extractor downloads its list. Its environment variable comes too late if anything has
    # imported tldextract already, so swap in one that reads the bundled list.
    tldextract.TLD_EXTRACTOR = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    return _Recognizers(EmailRecognizer(), CreditCardRecognizer(), IbanRecognizer(), PhoneRecognizer())


def is_public_email(candidate: str) -> bool:
    return bool(_recognizers().email.validate_result(candidate))


def has_card_checksum(digits: str) -> bool:
    return bool(_recognizers().card.validate_result(digits))


def is_iban(candidate: str) -> bool:
    """Whether the checksum holds, and the length and layout are those of the country."""
    return bool(_recognizers().iban.validate_result(candidate))


def is_valid_phone(candidate: str) -> bool:
    """Whether the whole candidate is a number in some country's numbering plan."""
    results = _recognizers().phone.analyze(candidate, ["PHONE_NUMBER"], None)  # type: ignore[arg-type]
    return any(result.end - result.start == len(candidate) for result in results)
