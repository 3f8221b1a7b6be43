"""What a server said was wrong, from the error shapes of vendors, gateways and local servers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

from regress_pipeline.replay.api import Body
from regress_pipeline.replay.providers.secrets import HIDDEN, Secrets

CONVERSATION = ("messages", "input", "system", "instructions")
_MAX_READ, _MAX_SHOWN, _MIN_ECHO = 2000, 160, 12
_VARYING = [
    (re.compile(r"\(?request[ _-]?id\W+[\w-]+\)?|\breq_\w+", re.IGNORECASE), ""),
    (re.compile(r"(?<=[a-z])\.\d+\b|\[\d+\]"), ""),
    (re.compile(r"\S*\*{3,}\S*"), HIDDEN),  # A key that the server masked only in part.
]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts([item for key, item in value.items() if key not in ("type", "role")])
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)


def _without_echo(message: str, body: Body) -> str:
    """Servers quote the request, whole or in part, and our errors never quote a log."""
    said = " ".join(" ".join(_texts([body.get(key) for key in CONVERSATION])).split())
    for quoted in re.finditer(r"""(?<!\w)(['"])(.+?)(\1|$)""", message):
        if len(quoted[2]) >= _MIN_ECHO and quoted[2][:_MIN_ECHO] in said and quoted[2] not in body:
            return message[: quoted.start()] + "…"
    span = 2 * _MIN_ECHO
    starts = range(len(message) - span + 1)
    return next((message[:start] + "…" for start in starts if message[start : start + span] in said), message)


@dataclass(frozen=True)
class ApiError:
    message: str
    codes: str
    param: str
    shown: str
    """The message as one short line, without secrets, log content or what differs from call to call."""

    @classmethod
    def read(cls, answer: Any, body: Body, secrets: Secrets) -> Self:
        error = answer[0] if isinstance(answer, list) and answer else answer
        if isinstance(error, dict):
            error = error.get("error") or error.get("detail") or error
        if isinstance(error, list) and error:
            error = error[0]
        if not isinstance(error, dict):
            error = {"message": error}
        param = error.get("param")
        if isinstance(place := error.get("loc"), list):
            param = next((step for step in place if step != "body"), None)
        message = " ".join(str(error.get("message") or error.get("msg") or "").split())
        codes = " ".join(str(error.get(key) or "") for key in ("type", "code", "error_code"))
        shown = secrets.message(message)[:_MAX_READ]
        for pattern, replacement in _VARYING:
            shown = pattern.sub(replacement, shown)
        shown = "".join(filter(str.isprintable, _without_echo(shown[: 2 * _MAX_SHOWN], body))).strip()
        shown = shown if len(shown) <= _MAX_SHOWN else shown[:_MAX_SHOWN] + "…"
        return cls(message[:_MAX_READ], codes, str(param or ""), shown.rstrip("."))
