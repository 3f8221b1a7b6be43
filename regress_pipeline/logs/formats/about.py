"""What a record says about its turn: its conversation, what was retrieved, and what its user thought."""

import re
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.values import Json, at, first, listed, mapping, name

_HOLDERS = ("metadata", "extra.metadata", "trace", "trace.metadata", "requestMetadata", "request.metadata")
_CONVERSATIONS = (
    "conversation_id",
    "conversationId",
    "session_id",
    "sessionId",
    "thread_id",
    "gen_ai.conversation.id",
    "session.id",
)
_FEEDBACK = ("feedback", "user_feedback", "thumbs", "rating")
_DOWN = ("down", "thumbsdown", "negative", "bad", "dislike", "false", "-1", "-1.0", "👎")
_SOURCES = (
    *(f"retrieved_{what}" for what in ("context", "contexts", "documents", "docs", "chunks", "passages")),
    *("context", "contexts", "rag_context", "source_documents", "documents", "chunks", "passages", "sources"),
)
"""Other names for `retrieval_context`. They may as well hold a label or a link, so only prose counts."""
_PASSAGE = ("page_content", "pageContent", "text", "content")
_FEWEST_WORDS = 4
_FEWEST_LETTERS_UNSPACED = 12
KEYS = frozenset({*_CONVERSATIONS, *_FEEDBACK, *_SOURCES, "retrieval_context", "thumbs_down", "metadata"})
"""A row with none of these says nothing."""


def about(record: Json) -> Json:
    """The record's conversation, retrieval context and feedback, under the names of a turn's fields."""
    holders = [mapping(at(record, path)) for path in _HOLDERS if path.partition(".")[0] in record]
    if "run_type" not in record:  # To LangSmith, a session is a whole project.
        holders.insert(0, record)
    said: Json = {}
    for holder in reversed(holders):
        said |= {key: holder[key] for key in KEYS.intersection(holder) if holder[key] not in (None, "")}
    scores = listed(first(record, "scores", "trace.scores"))
    scores = [s for s in scores if any(w in str(at(s, "name")).lower() for w in ("feedback", "thumb"))]
    is_flagged = str(said.get("thumbs_down")).lower() in ("true", "1")
    is_down = is_flagged or _is_down(first(said, *_FEEDBACK))
    found = {
        "conversation_id": next(filter(None, (name(holder, *_CONVERSATIONS) for holder in holders)), None),
        "retrieval_context": [_passage(item) for item in _retrieved(said)],
        "feedback": "down" if is_down or any(at(score, "value") in (0, -1) for score in scores) else None,
    }
    return {field: value for field, value in found.items() if value}


def _retrieved(said: Json) -> list[Any]:
    if "retrieval_context" in said:
        return listed(said["retrieval_context"])
    candidates = (listed(said[key]) for key in _SOURCES if key in said)
    return next((items for items in candidates if any(map(_is_prose, items))), [])


def _is_prose(item: Any) -> bool:
    text = first(item, *_PASSAGE) if isinstance(item, dict) and "role" not in item else item
    return isinstance(text, str) and (
        len(text.split(maxsplit=_FEWEST_WORDS)) >= _FEWEST_WORDS
        or (len(text) >= _FEWEST_LETTERS_UNSPACED and not text.isascii())
    )


def _is_down(said: Any) -> bool:
    said = first(said, "thumbs", "value", "rating", "score") if isinstance(said, dict) else said
    return re.sub("thumbs[_ -]", "", str(said).strip().rstrip(".").lower()) in _DOWN


def _passage(item: Any) -> str:
    return jsontext.as_text(first(item, *_PASSAGE) or item if isinstance(item, dict) else item)
