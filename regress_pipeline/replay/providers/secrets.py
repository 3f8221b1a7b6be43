"""Keeps keys and header values out of whatever a server or a library says."""

import logging
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

HIDDEN = "[hidden]"
_LONG = 8


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    forms = {form for value in values if value for form in (value, quote(value, safe=""))}
    choices = [
        re.escape(form) if len(form) >= _LONG else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile("|".join(choices) or "(?!)")


class Secrets(logging.Filter):
    """`others` are header values that may or may not be secret, such as a team's name."""

    def __init__(self, credentials: Iterable[str] = (), others: Iterable[str] = ()) -> None:
        super().__init__()
        credentials, others = list(credentials), list(others)
        self._in_messages = _pattern([*credentials, *others])
        # Local servers take keys such as `ollama` or `none`. Hiding a plain word would change a verdict.
        unlike_words = [*credentials, *(value for value in others if re.search(r"\d", value))]
        self._in_replies = _pattern(value for value in unlike_words if len(value) >= _LONG)

    def message(self, text: str) -> str:
        return self._in_messages.sub(HIDDEN, text)

    def reply(self, value: Any) -> Any:
        if isinstance(value, str):
            return self._in_replies.sub(HIDDEN, value)
        if isinstance(value, list):
            return [self.reply(item) for item in value]
        if isinstance(value, dict):
            return {self.reply(key): self.reply(item) for key, item in value.items()}
        return value

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args, record.exc_info = self.message(record.getMessage()), None, None
        return True
