"""What a server said was wrong, and whether that is worth another try, fails one case, or stops the run."""

import contextlib
import math
import re
import time
from collections.abc import Mapping
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any, Self

from msgspec import Struct

from regress_pipeline.config.models import is_local
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import leaves
from regress_pipeline.model.attachments import attachments_in
from regress_pipeline.replay.api import (
    CUT_SHORT,
    FILTERED,
    Adaptation,
    Body,
    CallFailed,
    FatalFailure,
    NotServed,
    Refused,
    TransientFailure,
    Unfinished,
    Unsupported,
)
from regress_pipeline.replay.providers.endpoint import HIDDEN, Endpoint, Redactor
from regress_pipeline.replay.providers.refusals import CONVERSATION, blamed, blames_the_case, remedy

_MAX_READ, _MAX_SHOWN, _MIN_ECHO = 2000, 1000, 12
_GATEWAY_TIMEOUTS = (504, 524)
_VARYING = [
    (re.compile(r"\(?request[ _-]?id\W+[\w-]+\)?|\breq_\w+", re.IGNORECASE), ""),
    (re.compile(r"(?<=[a-z])\.\d+\b|\[\d+\]"), ""),
    (re.compile(r"\S*\*{3,}\S*"), HIDDEN),  # A key that the server masked only in part.
    (re.compile(r"\borg[-_]\w{8,}"), HIDDEN),
    (re.compile(r",? (Used|Requested):? ~?\d+| (Please )?(try again|retry) in \d\S*", re.IGNORECASE), ""),
]
_QUOTA = (
    r"insufficient_quota|spend_limit_reached|billing_(hard_limit|error|not_active)|credit balance is too low"
    r"|api usage limits|spend(ing)? (limit|cap)|budget.(has been )?exceeded|key limit exceeded|\blimit: 0\b"
)
_OVER_THE_RATE = r"request too large"
_OUT_OF_TOKENS = r"could not finish the message because max_"
_BROKEN_CALL = r"tool_use_failed|json_validate_failed|output_parse_failed"
_USE_RESPONSES = r"v1/responses|responses api"
_BAD_KEY = r"invalid_api_key|authentication_error|api key (is )?not valid|(incorrect|invalid) api key"
_NO_MODEL = r"model_?(not_found|decommissioned|deprecated|retired)|(invalid|unknown|not a valid) model\b"
_RETIRED = r"\b(model|deployment)\b.* (deprecated|retired|decommissioned|no longer|end of (its )?life)"
_TOO_LONG = r"context[ _](length|window|limit|size)|(prompt|input) is too long|request_too_large"
_ATTACHMENT = r"image|vision\b|multi-?modal|\bpdf\b|document|media.?type|input_file|file_data|\bfile\b"
_FLAGGED = r"content_filter|content_policy|invalid_prompt|flagged"
_FROM_THE_ROUTE = {
    "tools": "Correct the route's `tools`, or use a model and `api` that take them.",
    **{
        key: f"Correct the route's `response_schema` or `params`, or set `{key}: null` under `params`."
        for key in ("response_format", "text", "output_config")
    },
}


def _without_echo(message: str, body: Body) -> str:
    """Servers quote the request, whole or in part, and our errors never quote a log."""
    values = leaves([body.get(key) for key in CONVERSATION])
    texts = (text for path, text in values if isinstance(text, str) and path[-1] not in ("type", "role"))
    said = " ".join(" ".join(texts).split())
    for quoted in re.finditer(r"""(?<!\w)(['"])(.+?)(\1|$)""", message):
        if len(quoted[2]) >= _MIN_ECHO and quoted[2][:_MIN_ECHO] in said and quoted[2] not in body:
            return message[: quoted.start()] + "…"
    span = 2 * _MIN_ECHO
    starts = range(len(message) - span + 1)
    return next((message[:start] + "…" for start in starts if message[start : start + span] in said), message)


def _errors_in(answer: Any) -> list[dict[str, Any]]:
    """Each has a `message`. A gateway wraps the vendor's own error, and a validator lists several."""
    if isinstance(answer, str) and isinstance(inner := jsontext.loads_or(answer, None), dict | list):
        return _errors_in(inner)
    if isinstance(answer, list) and answer:
        return [error for item in answer for error in _errors_in(item)]
    if not isinstance(answer, dict):
        return [{"message": answer}]
    if inner := answer.get("error") or answer.get("detail"):
        return _errors_in(inner)
    if isinstance(answer.get("message"), dict | list):
        return _errors_in(answer["message"])
    if isinstance(metadata := answer.get("metadata"), dict) and metadata.get("raw"):
        return _errors_in(metadata["raw"])
    message = answer.get("message") or answer.get("msg")
    if isinstance(steps := answer.get("loc"), list):
        place = ".".join(str(step) for step in steps if step != "body")
        return [answer | {"param": place, "message": f"{place}: {message}"}]
    return [answer | {"message": message}]


class ApiError(Struct, frozen=True):
    """An error, read from the shapes of vendors, gateways and local servers."""

    message: str
    codes: str
    param: str
    shown: str
    """The message as one line, without secrets, log content or what differs from call to call."""
    retry_delay: float | None = None

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, f"{self.codes} {self.message}", re.IGNORECASE))

    @classmethod
    def read(cls, answer: Any, body: Body, redactor: Redactor) -> Self:
        error, *others = _errors_in(answer)
        param = error.get("param")
        message = " ".join("; ".join(str(e.get("message") or "") for e in (error, *others)).split())
        details = error.get("details")
        parts = [
            error,
            *(d for d in (details if isinstance(details, list) else [details]) if isinstance(d, dict)),
        ]
        codes = " ".join(str(part.get(key) or "") for part in parts for key in ("type", "code", "error_code"))
        delays = (re.fullmatch(r"(\d{1,9}(\.\d+)?)s", str(part.get("retryDelay"))) for part in parts)
        delay = next((float(found[1]) for found in delays if found), None)
        shown = redactor.message(message)[:_MAX_READ]
        for pattern, replacement in _VARYING:
            shown = pattern.sub(replacement, shown)
        shown = "".join(filter(str.isprintable, _without_echo(shown[: 2 * _MAX_SHOWN], body))).strip()
        shown = shown if len(shown) <= _MAX_SHOWN else shown[:_MAX_SHOWN] + "…"
        return cls(message[:_MAX_READ], codes, str(param or ""), shown.rstrip("."), delay)


def in_place_of_a_reply(error: ApiError) -> CallFailed:
    """For an error that came with a status of success."""
    cause = f" ({error.shown})" if error.shown else ""
    return _models_own(error) or TransientFailure(
        f"The server sent an error in place of a reply{cause}.", billable=True
    )


def _models_own(error: ApiError) -> Unfinished | None:
    if error.says(_BROKEN_CALL):
        return Unfinished("not in the form that the vendor requires of a tool call or of JSON")
    if error.says(_OUT_OF_TOKENS):
        return Unfinished(CUT_SHORT)
    return Unfinished(FILTERED) if error.says(_FLAGGED) else None


def classify(
    status: int, headers: Mapping[str, str], error: ApiError, body: Body, endpoint: Endpoint
) -> CallFailed:
    says, http = error.says, f"HTTP {status}"
    detail = f"{http}: {error.shown}" if error.shown else http
    if status == 402 or (status < 500 and says(_QUOTA)):
        return FatalFailure(f"The account's quota is used up ({detail}). Add credit or raise its limit.")
    if status in (413, 429) and _exceeds_the_rate(error):
        return CallFailed(
            f"The request alone is over the account's rate limit, so waiting cannot help ({detail}). "
            "Raise that limit, lower the model's token limit, or leave the case out."
        )
    if _refuses_an_attachment(status, error) and attachments_in(body):
        return CallFailed(
            f"The model refused an attachment ({detail}). Check that it reads files of that type and size."
        )
    if headers.get("x-should-retry") == "false" and (status == 429 or status >= 500):
        return (FatalFailure if status == 429 else CallFailed)(
            f"The server says not to try again ({detail})."
        )
    if status == 429:
        wait = asked_wait(headers) if error.retry_delay is None else error.retry_delay
        return TransientFailure(f"Rate limited ({detail}).", retry_after=wait, rate_limited=True)
    if status in (408, 409) or status >= 500:
        billable = status in _GATEWAY_TIMEOUTS
        return TransientFailure(
            f"The server failed ({http}).", retry_after=asked_wait(headers), billable=billable
        )
    if status < 400:
        return FatalFailure(f"The server redirects ({http}). Set `base_url` to the final address.")
    if status == 407:
        return FatalFailure(f"The proxy wants a login ({http}). Check the proxy variables.")
    if status == 401 or says(_BAD_KEY):
        fix = f"Check {endpoint.key_variable}."
        if endpoint.withholds_key and not is_local(endpoint.url):
            fix = f"Name this server's key on the model, as in `api_key_env: {endpoint.key_variable}`."
        return FatalFailure(f"The API key is missing or was refused ({http}). {fix}")
    if own := _models_own(error):
        return own
    if endpoint.vendor.sdk == "openai" and "messages" in body and says(_USE_RESPONSES):
        return Unsupported(
            f"Chat Completions does not take this request ({detail}). Set `api: responses` on the model.",
            Adaptation(what="is called through the Responses API", api="responses"),
        )
    if status == 403:
        return FatalFailure(f"Access was denied ({detail}). Check what {endpoint.key_variable} may use.")
    place = blamed(error.param, error.message, body)
    if (
        status in (404, 405, 410)
        or says(_NO_MODEL)
        or error.param == "model"
        or (says(_RETIRED) and not place)
    ):
        return NotServed(
            f"{endpoint.host} does not serve `{body.get('model')}` on this API ({detail}). "
            "Check `model`, `base_url` and the key's access."
        )
    if status == 413 or says(_TOO_LONG):
        return CallFailed(f"The request is too long for the model's context ({http}).")
    if status in (400, 422) and place:
        cause = f"The parameter `{(name := '.'.join(place))}` was refused ({detail})."
        if name in _FROM_THE_ROUTE:
            return FatalFailure(f"{cause} {_FROM_THE_ROUTE[name]}")
        change, by_hand = remedy(place, error.message, body)
        return Unsupported(f"{cause} {by_hand or _how_to_remove(name, endpoint)}", change)
    kind = CallFailed if blames_the_case(error.param, error.message) else Refused
    return kind(f"The request was refused ({detail}).")


def _refuses_an_attachment(status: int, error: ApiError) -> bool:
    """Gateways say so with a 404, and llama.cpp with a 500."""
    is_refusal = status in (400, 415, 422) or (status in (404, 500) and error.says("support"))
    return status == 413 or (is_refusal and error.says(_ATTACHMENT) and not error.says(_FLAGGED))


def _exceeds_the_rate(error: ApiError) -> bool:
    sizes = re.search(r"limit:? (\d+),.*requested:? ~?(\d+)", error.message, re.IGNORECASE)
    return int(sizes[2]) > int(sizes[1]) if sizes else error.says(_OVER_THE_RATE)


def _how_to_remove(name: str, endpoint: Endpoint) -> str:
    vendor = endpoint.vendor
    if vendor.sdk == "anthropic" and not vendor.cloud and name in ("temperature", "top_p", "top_k"):
        return (
            "Remove it from `params`. Older models take it with the header `anthropic-version: 2023-06-01`."
        )
    if name in ("tool_choice", "store"):
        return f"Set `{name}: null` under `params` to leave it out."
    return f"Change `{name}` under `params`, or remove it."


def asked_wait(headers: Mapping[str, str]) -> float | None:
    """Retry-After, in milliseconds, in seconds or as a date."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        with contextlib.suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0.0)
    with contextlib.suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0.0)
    return None
