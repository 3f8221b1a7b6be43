"""Which turns with images and documents are kept, and taking those out of them. Every format passes here."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from regress_pipeline.logs.rejects import HAS_ATTACHMENTS, Rejects, UnusableError
from regress_pipeline.logs.turn import Scanned, Turn
from regress_pipeline.model.attachments import FILE_ID, attachments_in, bytes_of, replaced
from regress_pipeline.model.conversation import Attachment
from regress_pipeline.storage.attachments import LINK, UnfitError, reference_to

Keep = Callable[[bytes, str | None], str]
"""Gives the reference to some bytes, and may store them."""


def admitted(scanned: Iterable[Scanned], file: str, rejects: Rejects, *, keeps: bool) -> Iterator[Scanned]:
    """The turns that can be cases, with a reference in the place of each attachment."""
    for each in scanned:
        line, _, turn = each
        if not (turn.input_attachments or (turn.history and attachments_in(turn.history))):
            yield each
        elif not keeps:
            rejects.add(HAS_ATTACHMENTS, file, line)
        else:
            with rejects.counting(file, line):
                for name, value in _detached(turn.history, turn.input_attachments, reference_to).items():
                    setattr(turn, name, value)
                yield each


def detached(turn: Turn, keep: Keep) -> Turn:
    """A fetched turn likewise, so that no more than one turn's bytes are held."""
    history = [message.as_json() for message in turn.history]
    if not (turn.input_attachments or attachments_in(history)):
        return turn
    fields = _detached(history, [each.as_json() for each in turn.input_attachments], keep)
    return Turn.model_validate({name: getattr(turn, name) for name in turn.model_fields_set} | fields)


def _detached(history: Any, own: Any, keep: Keep) -> dict[str, Any]:
    return {
        "history": replaced(history, lambda found: _stored(found, keep).as_chat()),
        "input_attachments": [_stored(Attachment(**found), keep).as_json() for found in own or ()],
    }


def _stored(attachment: Attachment, keep: Keep) -> Attachment:
    """Nothing is fetched, and no file that a log names is opened."""
    try:
        if attachment.url.startswith("data:"):
            return attachment.stored_as(keep(bytes_of(attachment), None))
        if attachment.url.startswith(("https://", "http://")):
            return attachment.stored_as(keep(attachment.url.encode(), LINK))
    except UnfitError as cause:
        raise UnusableError(f"an attachment {cause}") from None
    if attachment.kind == FILE_ID:
        raise UnusableError("an attachment is a vendor's file id (`file_id`), which no other model can open")
    raise UnusableError("an attachment is audio or video, or the log has neither its data nor a web link")
