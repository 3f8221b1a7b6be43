"""A dataset's images and PDFs: `file://` paths in a cell or in a message's block, and data in its input."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.documents import Draft
from regress_pipeline.datasets.files.promptfoo_tests import FILE, is_attachable, one_file
from regress_pipeline.errors import PlacedError
from regress_pipeline.formats.jsonl import validated
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.attachments import FILE_ID, bytes_of, replaced
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import Attachment
from regress_pipeline.storage.attachments import AttachmentStore, UnfitError

_OWN = "input_attachments"
_NO_CELLS = Case.model_fields.keys() - {"input", _OWN}


def with_attachments(draft: Draft, folders: Sequence[Path], store: AttachmentStore) -> Draft:
    """The draft with its files stored. A cell that named one is left empty, as a name can tell the answer."""

    def stored(attachment: Attachment) -> Attachment:
        url = attachment.url
        try:
            if url.startswith(FILE):
                return attachment.stored_as(store.put_file(one_file(url, folders, draft.where, media=True)))
            if url.startswith("data:"):
                return attachment.stored_as(store.put(bytes_of(attachment)))
        except UnfitError as cause:
            named = url if url.startswith(FILE) else "an attachment"
            raise PlacedError(draft.where, f"{named} {cause}. Save it again, or remove the case.") from None
        if not url:
            what = (
                "a vendor's file id (`file_id`)"
                if attachment.kind == FILE_ID
                else "neither an image nor a PDF"
            )
            raise PlacedError(
                draft.where, f"an attachment is {what}. Give an image's or a PDF's {FILE} path."
            )
        return attachment

    fields, paths = dict(draft.fields), list[str]()
    if isinstance(variables := fields.get("vars"), dict):
        fields["vars"] = variables = dict(variables)
        paths += _emptied(variables, list(variables))
    paths += _emptied(fields, [name for name in fields if name not in _NO_CELLS])
    if history := fields.get("history"):  # Data that stands in a history is part of stored replies' keys.
        fields["history"] = replaced(
            history, lambda a: stored(a).as_chat() if a.url.startswith(FILE) else None
        )
    own = [
        validated(f"{draft.where}: in `{_OWN}`", each, Attachment) for each in listed(fields.get(_OWN) or [])
    ]
    if found := own + [Attachment(kind="image", url=path) for path in dict.fromkeys(paths)]:
        fields[_OWN] = [stored(attachment).as_json() for attachment in found]
        fields |= {} if variables or "input" in fields else {"input": ""}
    return draft.updated(fields)


def _emptied(cells: dict[str, Any], names: list[str]) -> list[str]:
    """Empties the cells that name images or PDFs, and gives those names."""
    paths = []
    for name in names:
        if cells[name] and all(map(is_attachable, items := listed(cells[name]))):
            paths += [item.strip() for item in items]
            cells[name] = ""
    return paths
