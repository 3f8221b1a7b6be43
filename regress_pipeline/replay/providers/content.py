"""The content of a logged message, read from any API's shape."""

from dataclasses import dataclass
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import CallFailed

REASONING = ("thinking", "redacted_thinking", "reasoning")
"""Signed for one model and one conversation, so no replay can use it."""
_TEXTS = ("text", "input_text", "output_text")


@dataclass(frozen=True)
class Media:
    """An image or a document, at a URL or in a `data:` URL."""

    url: str
    is_image: bool = True
    detail: str | None = None
    filename: str = "document.pdf"

    @property
    def inline(self) -> bool:
        return self.url.startswith("data:")


Part = str | Media


def untranslatable(what: str) -> CallFailed:
    return CallFailed(f"The history can't be replayed on this API: it has {what}.")


def label(name: Any) -> str:
    """A type or a role, for a message. Anything longer than a name could be log content."""
    return f"`{name}`" if isinstance(name, str) and name.isidentifier() and len(name) <= 40 else "unknown"


def blocks(content: Any) -> list[dict[str, Any]]:
    """Typed blocks. JSON that is not made of them, such as a structured reply, is its own text."""
    if isinstance(content, dict) and content.get("type") in _TEXTS and "text" in content:
        return [content]
    if isinstance(content, list) and (not content or any(_is_block(item) for item in content)):
        return [item if _is_block(item) else {"type": "text", "text": item} for item in content]
    return [{"type": "text", "text": content}]


def _is_block(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("type"), str)


def part(block: dict[str, Any]) -> Part:
    match block:
        case {"type": "text" | "input_text" | "output_text", "text": text} | {
            "type": "refusal",
            "refusal": text,
        }:
            return jsontext.as_text(text)
        case {"type": "image_url", "image_url": {"url": str(url)}}:
            return Media(url, detail=block["image_url"].get("detail"))
        case {"type": "image_url" | "input_image", "image_url": str(url)}:
            return Media(url, detail=block.get("detail"))
        case {"type": "document", "source": {"type": "text", "data": str(text)}}:
            return text
        case {"type": "image" | "document" as kind, "source": {"url": str(url)}}:
            return Media(url, kind == "image")
        case {"type": "image" | "document" as kind, "source": {"media_type": media, "data": str(data)}}:
            return Media(f"data:{media};base64,{data}", kind == "image")
        case {"type": "file", "file": dict(file)}:
            return _file(file)
        case {"type": "input_file"}:
            return _file(block)
    raise untranslatable(f"content of type {label(block['type'])} that we can't translate")


def _file(file: dict[str, Any]) -> Media:
    url = file.get("file_data") or file.get("file_url")
    if not isinstance(url, str) or ":" not in url:
        raise untranslatable("a file that is neither at a URL nor in a data URL")
    return Media(url, is_image=False, filename=file.get("filename") or Media.filename)


def result_parts(content: Any) -> list[Part]:
    """A tool's own JSON may have `type` keys too, so only known blocks are read as blocks."""
    known = (*_TEXTS, "image", "image_url", "input_image", "document", "input_file")
    if isinstance(content, list) and content and all(_is_block(b) and b["type"] in known for b in content):
        return [part(block) for block in content]
    return [result_text(content)]


def result_text(result: Any) -> str:
    return result if isinstance(result, str) else jsontext.dumps(result)


def only_text(parts: list[Part], place: str) -> list[str]:
    texts = [item for item in parts if isinstance(item, str)]
    if len(texts) < len(parts):
        raise untranslatable(f"an image or a file in {place}")
    return texts
