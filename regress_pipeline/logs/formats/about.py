"""What a record says about its turn: its conversation, what was retrieved, and what its user thought."""

from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.logs.formats.values import Json, at, first, listed, name

_HOLDERS = (
    "",
    "metadata.",
    "extra.metadata.",
    "trace.",
    "trace.metadata.",
    "requestMetadata.",
    "request.metadata.",
)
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
KEYS = frozenset({*_CONVERSATIONS, *_FEEDBACK, "retrieval_context", "thumbs_down", "metadata"})
"""A row with none of these says nothing."""


def about(record: Json) -> Json:
    """The record's conversation, retrieval context and feedback, under the names of a turn's fields."""
    holders = [holder for holder in _HOLDERS if not holder or holder.partition(".")[0] in record]
    if "run_type" in record:  # To LangSmith, a session is a whole project.
        holders.remove("")

    def paths(*keys: str) -> list[str]:
        return [holder + key for holder in holders for key in keys]

    scores = listed(first(record, "scores", "trace.scores"))
    scores = [s for s in scores if any(w in str(at(s, "name")).lower() for w in ("feedback", "thumb"))]
    is_flagged = str(first(record, *paths("thumbs_down"))).lower() in ("true", "1")
    is_down = is_flagged or _is_down(first(record, *paths(*_FEEDBACK)))
    found = {
        "conversation_id": name(record, *paths(*_CONVERSATIONS)),
        "retrieval_context": [_passage(item) for item in listed(first(record, *paths("retrieval_context")))],
        "feedback": "down" if is_down or any(at(score, "value") in (0, -1) for score in scores) else None,
    }
    return {field: value for field, value in found.items() if value}


def _is_down(said: Any) -> bool:
    said = first(said, "thumbs", "value", "rating", "score") if isinstance(said, dict) else said
    return (
        str(said).strip().lower().replace("thumbs_", "").replace("thumbs-", "").replace("thumbs ", "")
        in _DOWN
    )


def _passage(item: Any) -> str:
    return jsontext.as_text(
        first(item, "page_content", "text", "content") or item if isinstance(item, dict) else item
    )
