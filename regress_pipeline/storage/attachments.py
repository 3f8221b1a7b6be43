"""Images and PDFs, each stored once by its hash, in a folder that Git ignores: nothing can scrub them.

Cases, requests and reports hold a reference such as `attachment:9f86….png`. The bytes take its place only in
a call that is being sent. A logged link is stored too, as a text file, since it may hold a token.
"""

import base64
import hashlib
import re
from functools import cache
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.storage.files import keep_out_of_git, read_bytes, reading, replacing

SCHEME, LINK = "attachment:", "link"
MAX_BYTES = 10_000_000
MEDIA_TYPES = {kind: f"image/{kind}" for kind in ("png", "jpeg", "gif", "webp")} | {"pdf": "application/pdf"}
HOW_TO_GET = "Git ignores them, so copy data/attachments/ from the machine that drew the cases."

_REFERENCE = re.compile(rf"{SCHEME}[0-9a-f]{{64}}\.({'|'.join([*MEDIA_TYPES, LINK])})")
_SIGNATURE = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8)|(?P<webp>RIFF....WEBP)|(?P<pdf>\s*%PDF-)",
    re.DOTALL,
)


class UnfitError(Exception):
    """Why it cannot be an attachment, in words that follow its name and quote nothing of it."""


def kind_of(text: str) -> str | None:
    """A reference's ending, such as `png`. None for any other text."""
    return found[1] if text.startswith(SCHEME) and (found := _REFERENCE.fullmatch(text)) else None


def reference_to(data: bytes, kind: str | None = None) -> str:
    """The bytes tell the type: apps mislabel it, which one vendor forgives and another does not."""
    if len(data) > MAX_BYTES:
        raise UnfitError(f"is larger than {MAX_BYTES // 1_000_000} MB")
    if not (kind := kind or ((found := _SIGNATURE.match(data)) and found.lastgroup)):
        raise UnfitError("is not a PNG, JPEG, GIF, WebP or PDF")
    return f"{SCHEME}{hashlib.sha256(data).hexdigest()}.{kind}"


class AttachmentStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, reference: str) -> Path:
        return self.folder / reference.removeprefix(SCHEME)

    def put(self, data: bytes, kind: str | None = None) -> str:
        if not (path := self.path(reference := reference_to(data, kind))).exists():
            keep_out_of_git(self.folder)
            with replacing(path) as scratch:
                scratch.write_bytes(data)
        return reference

    def put_file(self, path: Path) -> str:
        """A dataset is read many times in a run, and each of its files only once."""
        state = path.stat()
        reference = _reference_of(path, state.st_mtime_ns, state.st_size)
        return reference if self.path(reference).exists() else self.put(read_bytes(path))

    def read(self, reference: str) -> bytes:
        if not (path := self.path(reference)).is_file():
            raise RegressError(f"{path}: this attachment is missing. {HOW_TO_GET}")
        if hashlib.sha256(data := read_bytes(path)).hexdigest() != path.stem:
            raise RegressError(
                f"{path}: is not the file that its name is the hash of. Remove it. {HOW_TO_GET}"
            )
        return data

    def inlined(self, value: Any, key: str = "") -> Any:
        """A request's JSON with what each reference stands for, wherever an API has a URL or base64."""
        if isinstance(value, dict):
            return {name: self.inlined(inner, name) for name, inner in value.items()}
        if isinstance(value, list):
            return [self.inlined(item) for item in value]
        if not (isinstance(value, str) and key.endswith(("url", "data")) and (kind := kind_of(value))):
            return value
        if kind == LINK:
            return self.read(value).decode()
        encoded = base64.b64encode(self.read(value)).decode()
        return encoded if key == "data" else f"data:{MEDIA_TYPES[kind]};base64,{encoded}"


@cache
def _reference_of(path: Path, *_state: int) -> str:
    with reading(path) as stream:
        return reference_to(stream.read(MAX_BYTES + 1))
