"""How many tokens a vendor counts for an image or a PDF. That goes by pixels and pages, and never by bytes.

The figures are from the vendors' guides to vision. A model that none of them names is reckoned as OpenAI's
newest are. Whatever cannot be measured, such as a link, is taken to be a large photo or ten pages.
"""

import io
import logging
import re
import warnings
from contextlib import suppress
from functools import lru_cache
from math import ceil
from pathlib import Path

from regress_pipeline.model.attachments import bytes_of
from regress_pipeline.model.conversation import Attachment
from regress_pipeline.storage.attachments import AttachmentStore, kind_of

_PHOTO, _PAGE, _PAGES = (4032, 3024), (1275, 1650), 10
_TEXT_OF_A_PAGE = 1500
_GEMINI_TILE = 258
_TILED = {
    r"gpt-4o-mini": (2833, 5667),
    r"gpt-4(o|-turbo|\.5|\.1(?!-mini|-nano))": (85, 170),
    r"gpt-5(\.1)?(-chat|-20|$)": (70, 140),
    r"\bo[13]\b": (75, 150),
}
"""The tokens of any image, and of each tile of 512 pixels a side."""
_PATCHED = {
    r"claude-(3|\w+-4([-.][0-6])?(?![-.]?\d\b))": (28, 1568, 1.0),
    r"claude": (28, 4784, 1.0),
    r"gpt.*-nano": (32, 1536, 2.46),
    r"o4-mini": (32, 1536, 1.72),
    r"gpt.*-mini": (32, 1536, 1.62),
    r"": (32, 10_000, 1.2),
}
"""A patch's side in pixels, the most patches before an image is scaled down, and the tokens of each."""


def attachment_tokens(model: str, attachment: Attachment, store: AttachmentStore) -> int:
    size, pages = _PHOTO, _PAGES
    with suppress(Exception):  # The libraries raise all sorts for a damaged file, which the vendor will name.
        if attachment.inline:
            is_stored = kind_of(attachment.url)
            source = store.path(attachment.url) if is_stored else io.BytesIO(bytes_of(attachment))
            size, pages = (_measured if is_stored else _measured.__wrapped__)(source, attachment.is_image)
    if attachment.is_image:
        return _of_an_image(model, *size, attachment.detail)
    return pages * (
        _GEMINI_TILE if "gemini" in model else _TEXT_OF_A_PAGE + _of_an_image(model, *_PAGE, None)
    )


@lru_cache(maxsize=65_536)
def _measured(source: Path | io.BytesIO, is_image: bool) -> tuple[tuple[int, int], int]:
    """Its size and pages. Only an image's header is read."""
    if is_image:
        from PIL import Image

        with warnings.catch_warnings(action="ignore"), Image.open(source) as image:
            return image.size, 1
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    return _PAGE, len(PdfReader(source).pages)


def _of_an_image(model: str, width: int, height: int, detail: str | None) -> int:
    if "gemini" in model:
        return _GEMINI_TILE * ceil(width / 768) * ceil(height / 768)
    for names, (base, tile) in _TILED.items():
        if re.search(names, model):
            scale = min(1, 2048 / max(width, height), 768 / min(width, height))
            tiles = ceil(round(width * scale) / 512) * ceil(round(height * scale) / 512)
            return base + tile * tiles * (detail != "low")
    side, most, each = next(rule for names, rule in _PATCHED.items() if re.search(names, model))
    return ceil(each * min(most, ceil(width / side) * ceil(height / side)))
