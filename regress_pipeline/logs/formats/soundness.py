"""Whether a record shows that its call failed or its text was cut. Every format passes through here."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Any, Literal

import msgspec

from regress_pipeline.logs.formats.bodies import (
    CALLED,
    NO_CALLS,
    is_error,
    require_gemini_stopped,
    require_whole,
)
from regress_pipeline.logs.formats.values import Json, decoded, listed
from regress_pipeline.logs.rejects import CUT_SHORT, FAILED, UnusableError

_Sign = Literal["ending", "status", "code", "error", "success", "level", "cut", "holder", "other", "skipped"]

_OF_THE_CALL = (
    "(?:(?:http|response|resp|res|request|req|api|llm|model|provider|upstream|gateway|call|completion"
    "|generation|run|span|otel|raw|meta|metadata|extra|info|details|body|attributes|openai|anthropic)_?)*"
)
_SIGNS: dict[_Sign, str] = {
    "skipped": r".*(retr(y|ies)|attempt|previous|fallback|judge|eval|score|usage|tool|header|param).*"
    r"|(inputs?|messages|conversations?|history|prompt|system|content|parts|text|arguments|args|functions"
    r"|trace|observations|child_runs|events|resource|span_data)(_.*)?|(proxy_server_)?request(_?body)?",
    "ending": r".*(finish|stop|done|block)_?reasons?|.*incomplete_details(_reason)?",
    "status": rf"{_OF_THE_CALL}(status(_?code)?|outcome)",
    "code": r".*(status(_?code)?|http_?code|response_?code)",
    "error": rf"{_OF_THE_CALL}((is|has)_?(api_?)?)?(err|errors?|exception|failed|timed_?out)"
    r"(_?(message|msg|code|type|str|text))?",
    "success": r"(meta(data)?_|is_?|was_?)?(success(ful)?|succeeded|ok)",
    "level": r"(log_?)?level(name)?",
    "cut": r"((response|output|reply|answer|completion|is|was)_?)*truncated",
    "holder": _OF_THE_CALL,
}
"""What a key says, by its name. A status or an error may be an order's, so only the call's own counts."""
_REPLIES = ("output", "outputs", "answer", "result", "message")
_FAILING = re.compile(r"[45]\d\d(?!\d)|(status_code_)?err|fail|time[d_ ]*out|rate[_ -]?limit|throttl|-[1-4]$")
_NOTHING = frozenset({"", "-", "0", "0.0", "false", "f", "no", "n", "none", "null", "nan", "n/a", "na", "ok"})
_NOTHING |= {"{}", "[]", "\\n", "<na>", "#n/a"}
_WRITTEN_ENDING = re.compile(r"(?:finish|stop|done)_?[rR]eason\W{1,8}(?!null|None)([\w.-]+)")
_DEEPEST = 6

_REDACTED = re.compile(
    r"redacted-by-litellm|[\[<_*]{1,3} ?(?:redacted|masked|hidden)[\]>_*]{1,3}|<fully masked [^>]*>"
    r"|\[Scrubbed due to [^\]]*\]",
    re.IGNORECASE,
)
_LONGEST_MASK = 60
_CUT = re.compile(
    r"litellm_truncated|<truncated due to [^>]*>|\[Scrubbed due to '"
    r"|(?:\.\.\.|…) ?[\[(<]truncated[^\n]{0,40}[\])>]\s*\Z|[\[<]truncated[\]>]\s*\Z",
    re.IGNORECASE,
)
_encode = msgspec.json.Encoder().encode


def require_ended(record: Json, taken: Collection[str] = (), *, may_call: bool = True) -> None:
    """Refuses a record that says, anywhere but under the keys `taken`, that its call failed or was cut.

    Without `may_call`, also one that says that the model called a tool.
    """
    for key, value in record.items():
        if value is not None and key not in taken and (sign := _sign(key)) != "skipped":
            _require(sign, key, value, may_call, 0, own=True)


def tells_the_ending(key: str) -> bool:
    return _sign(key) in ("ending", "status", "error", "success", "cut")


@lru_cache(maxsize=4096)
def _sign(key: str) -> _Sign:
    plain = re.sub(r"[\s.-]+|(?<=[a-z])(?=[A-Z])", "_", key.strip()[:80]).lower()
    return next((sign for sign, names in _SIGNS.items() if re.fullmatch(names, plain)), "other")


def _require(sign: _Sign, key: str, value: Any, may_call: bool, depth: int, *, own: bool) -> None:
    """`own` says that the value is about the call itself."""
    if sign in ("other", "holder"):
        if isinstance(value, dict | list) or (isinstance(value, str) and len(value) > 12):
            _look_into(key, value, may_call, depth, own=own and sign == "holder")
    elif sign == "ending":
        ending = next(iter(listed(value)), None)
        ending = ending.get("reason") if isinstance(ending, dict) else ending
        require_whole(ending)
        if not may_call and ending in CALLED:
            raise UnusableError(NO_CALLS)
    elif own or (sign == "error" and depth == 1 and is_error(value)):
        if isinstance(value, dict) and sign in ("status", "code"):
            value = value.get("code", value.get("status_code"))
        if cause := _fault(sign, str(value).strip().lower(), depth):
            raise UnusableError(cause)


def _fault(sign: _Sign, said: str, depth: int) -> str | None:
    match sign, said, depth:
        case ("cut", "true" | "1" | "t" | "yes", _) | ("status", "incomplete", _):
            return CUT_SHORT
        case ("success", "false" | "0" | "f" | "no", 0) | ("level", "error" | "fatal", 0):
            return FAILED
        case "error", _, _ if said not in _NOTHING:
            return FAILED
        case "status" | "code", _, _ if _FAILING.match(said) and (sign == "status" or said[0] in "45"):
            return FAILED
    return None


def _look_into(key: str, value: Any, may_call: bool, depth: int, *, own: bool) -> None:
    if isinstance(value, str):
        if not (own or "eason" in value or '"error"' in value):
            return
        if isinstance(value := decoded(value), str):  # A stream's text, or a body as Python prints it.
            if found := _WRITTEN_ENDING.search(value):
                _require("ending", key, found[1], may_call, depth, own=own)
            return
    if isinstance(value, list):  # The first of several choices, or the end of a stream.
        for item in value[:1] if key in ("choices", "candidates", "generations") else value[-3:]:
            if isinstance(item, dict | list) and depth < _DEEPEST:
                _look_into(key, item, may_call, depth + 1, own=False)
        return
    is_body = (
        "choices" in value or "candidates" in value or "role" in value or value.get("object") == "response"
    )
    if depth >= _DEEPEST or (key in _REPLIES and not is_body):  # The app's own answer may have any key.
        return
    if "candidates" in value:
        require_gemini_stopped(value)
    for inner, held in value.items():
        if held is not None and (sign := _sign(inner)) != "skipped":
            _require(sign, inner, held, may_call, depth + 1, own=own or is_body)


def require_unmasked(text: Any) -> None:
    """Refuses what a logger put in place of a message that it hid."""
    if type(text) is str and len(text) <= _LONGEST_MASK and _REDACTED.fullmatch(text):
        raise UnusableError("the messages are redacted")


def require_uncut(parts: list[Any]) -> None:
    """Refuses the parts of a call if a logger marked a cut in any text of theirs, however deep."""
    written = _encode(parts)
    if (may_be_cut(written) or written.find(b"[Scrubbed") >= 0) and any(map(_CUT.search, _texts_in(parts))):
        raise UnusableError("the logger cut the messages short")


def may_be_cut(written: bytes) -> bool:
    """Whether some JSON has a word of a cut's mark. Nearly none has, and this is quick."""
    return written.find(b"runcated") >= 0 or written.find(b"RUNCATED") >= 0


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        value = decoded(value)  # As a call's arguments are.
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(item)
