"""Finding images and documents among messages of any vendor's shape, and putting others in their place."""

import base64
from collections.abc import Callable
from typing import Any

from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Attachment
from regress_pipeline.storage.attachments import UnfitError

FILE_ID = "file_id"
TYPES = (
    *("image", "image_url", "input_image", "document", "input_file", "file", "blob", "uri", "binary"),
    *("audio", "input_audio", "video", FILE_ID),
)
UNTYPED = (
    *("inline_data", "inlineData", "file_data", "fileData"),
    *(f"{kind}.source" for kind in ("image", "document", "video", "audio")),
)
"""Gemini's and Bedrock's blocks have no type, and are told by these keys."""

_HOLDERS = (
    *("image_url", "input_audio", "file", "image", "document", "source"),
    *("inline_data", "inlineData", "file_data", "fileData"),
)
"""The keys under which a block has the rest of itself, perhaps several deep."""
_PLACES = (
    *("url", "image_url", "file_url", "uri", "file_uri", "fileUri"),
    *("data", "file_data", "base64", "bytes", "image", "content"),
)
_MEDIA_TYPES = ("media_type", "mime_type", "mimeType", "mediaType", "modality")
_AT_THE_VENDOR = ("gs://", "https://generativelanguage.googleapis.com/")
_SIGNS = {*_HOLDERS, *_PLACES, *_MEDIA_TYPES, "source_type", FILE_ID} - {"url", "content"}
"""An app's own JSON may have a `type` of `file` too, but hardly one of these beside it."""
_NESTED = ("messages", "input", "history", "attachments", "content", "parts", "output")


def is_attachment(block: dict[str, Any]) -> bool:
    if "type" not in block:
        return any(isinstance(block.get(path.partition(".")[0]), dict) for path in UNTYPED) and bool(
            attachment_in(block).url
        )
    return block["type"] in TYPES and not _SIGNS.isdisjoint(block) and text_in(block) is None


def text_in(block: dict[str, Any]) -> str | None:
    """Anthropic's documents may be plain text."""
    match block:
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text
    return None


def attachment_in(block: dict[str, Any]) -> Attachment:
    """It has no `url` if it is audio, or if the block does not say where it is."""
    kind, fields = str(block.get("type") or next(iter(block), "")), block
    while holder := next((key for key in _HOLDERS if isinstance(fields.get(key), dict)), None):
        fields = {key: value for key, value in fields.items() if key != holder} | fields[holder]
    place, media = (
        next((text for key in keys if isinstance(text := fields.get(key), str) and text), "")
        for keys in (_PLACES, _MEDIA_TYPES)
    )
    if place.startswith(_AT_THE_VENDOR) or (not place and (fields.get(FILE_ID) or "s3Location" in fields)):
        return Attachment(kind=FILE_ID)
    if not place or kind.endswith(("audio", "video")) or media.startswith(("audio", "video")):
        return Attachment(kind=kind if kind in TYPES else "blob")
    named = {
        key: fields[key] for key in ("detail", "filename") if isinstance(fields.get(key), str) and fields[key]
    }
    return Attachment(
        kind="image" if "image" in kind + media else "document",
        url=place if ":" in place[:20] else f"data:{media};base64,{place}",
        **named,
    )


def bytes_of(attachment: Attachment) -> bytes:
    """Of one with a `data:` URL. Google's SDK writes base64 in the alphabet for URLs."""
    encoded = "".join(attachment.url.partition(";base64,")[2].split())
    try:
        return base64.b64decode(encoded + "=" * (-len(encoded) % 4), altchars="-_", validate=True)
    except ValueError:
        raise UnfitError("is not whole base64, as if a logger had cut or replaced it") from None


def replaced(messages: Any, change: Callable[[Attachment], Any]) -> Any:
    """Messages, or a request, with each attachment's block as `change` gives it. None leaves it as it is."""
    if isinstance(messages, list):
        return [replaced(item, change) for item in messages]
    if not isinstance(messages, dict):
        return messages
    if is_attachment(messages):
        return change(attachment_in(messages)) or messages
    return messages | {
        key: replaced(inner, change) for key in _NESTED if isinstance(inner := messages.get(key), list | dict)
    }


def attachments_in(messages: Any) -> list[Attachment]:
    if isinstance(messages, list):
        return [found for item in messages for found in attachments_in(item)]
    if not isinstance(messages, dict):
        return []
    if "role" not in messages and is_attachment(messages):
        return [attachment_in(messages)]
    return attachments_in([inner for key in _NESTED if isinstance(inner := messages.get(key), list | dict)])


def attachments_of(case: Case) -> list[Attachment]:
    """Those of its history, and then those of its input."""
    earlier = [message.as_json() for message in case.history if not isinstance(message.content, str)]
    return [*attachments_in(earlier), *case.input_attachments]
