"""Where a model's calls go, the credentials that go with them, and how those are kept out of sight."""

import base64
import hashlib
import importlib
import logging
import os
import re
from collections.abc import Callable, Iterable
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from msgspec import Struct

from regress_pipeline.config.models import VARIABLE, ModelConfig, is_local
from regress_pipeline.replay.api import FatalFailure

HIDDEN = "[hidden]"
UNSET = "${}"
_LONG = 8
_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|sig|cookie|credential|^code$", re.IGNORECASE)
_SURELY_CREDENTIAL = re.compile(
    r"(?<![a-z])((api|access)?key|o?auth|authorization|authentication|pass|sig|jwt|pat|bearer|basic)(?![a-z])"
    r"|token(?!s)|secret|passw|signature|cookie|credential",
    re.IGNORECASE,
)
"""By whole words. To hide too much is harmless, but `x-portkey-provider` does decide who answers."""
_PUBLIC = re.compile(r"(version|beta|^accept|^content-type)$", re.IGNORECASE)
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _pattern(values: Iterable[str]) -> re.Pattern[str]:
    forms = {form for value in values if value for form in (value, quote(value, safe=""))}
    choices = [
        re.escape(form) if len(form) >= _LONG else rf"(?<!\w){re.escape(form)}(?!\w)"
        for form in sorted(forms, key=len, reverse=True)
    ]
    return re.compile("|".join(choices) or "(?!)")


class Redactor(logging.Filter):
    """Keeps keys and header values out of whatever a server or a library says.

    `others` are header values that may or may not be secret, such as a team's name.
    """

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


class Vendor(Struct, frozen=True):
    url: str
    """Where calls go unless `base_url` or `<PROVIDER>_BASE_URL` says otherwise."""
    sdk: Literal["openai", "anthropic"]
    key_variable: str = ""
    url_variable: str = ""
    cloud: Callable[[Any, str, dict[str, Any]], Any] | None = None
    """Makes the SDK's own client for a cloud, which signs each call.

    It is given the SDK, a key and options.
    """
    version: str = ""
    """The API's, which a cloud takes in the body. The SDK's own is refused for older models."""


def from_extra(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FatalFailure(
            f"With no key, it needs a library. Run `pip install 'regress-pipeline[{extra}]'`."
        ) from None


def _sendable(value: str, source: str) -> str:
    value = value.strip()  # A secret pasted into CI often ends in a newline.
    if not (value.isascii() and value.isprintable()):
        raise FatalFailure(f"{source} holds a line break or a character that is not ASCII. Set it again.")
    return value


def _variable(name: str) -> str:
    return _sendable(os.environ.get(name, ""), name)


def _is_credential(name: str) -> bool:
    return bool(_SURELY_CREDENTIAL.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def without_credentials(entry: ModelConfig) -> ModelConfig:
    """An entry that is fit to commit. A header that names a variable holds no secret itself."""
    headers = {k: v for k, v in entry.headers.items() if VARIABLE.search(v) or not _CREDENTIAL.search(k)}
    urls = {key: _public(url) for key in ("base_url", "url") if (url := getattr(entry, key))}
    return entry.model_copy(update=urls | {"headers": headers})


def _public(url: str) -> str:
    parts = urlsplit(url)
    query = [(k, v) for k, v in parse_qsl(parts.query, True) if "{" in v or not _CREDENTIAL.search(k)]
    return parts._replace(netloc=parts.netloc.rpartition("@")[2], query=urlencode(query, safe="${}")).geturl()


class Endpoint:
    def __init__(self, entry: ModelConfig, vendor: Vendor, setting: str = "`base_url`") -> None:
        self._entry = entry
        self.vendor = vendor
        self.key_variable = entry.api_key_env or vendor.key_variable or f"{entry.provider.upper()}_API_KEY"
        variable = vendor.url_variable or f"{entry.provider.upper()}_BASE_URL"
        self._source = setting if entry.base_url else variable
        given = entry.base_url or os.environ.get(variable, "").strip() or vendor.url
        try:
            parts = urlsplit(given)
            self._valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
        except ValueError:
            parts, self._valid = urlsplit(""), False
        self._parts = parts
        self.host = parts.netloc.rpartition("@")[2]
        """The only part of the URL that messages show."""
        self.url = f"{parts.scheme}://{self.host}{parts.path.rstrip('/')}"
        self.query = dict(parse_qsl(parts.query, keep_blank_values=True))
        homes = (
            url.strip().partition("//")[2].partition("/")[0]
            for url in (vendor.url, os.environ.get(variable, ""))
        )
        self._has_own_login = any(
            _is_credential(name)
            for name in entry.headers
            if re.search("api.?key|^authorization$", name, re.I)
        )
        self.withholds_key = not (
            entry.api_key_env or vendor.cloud or not entry.base_url or self.host in homes
        )
        """The vendor's key is for the vendor, or for the address that is set beside it."""

    @property
    def key(self) -> str:
        return _variable(self.key_variable)

    def for_a_local_server(self) -> dict[str, str]:
        """The key that was withheld, for a server on this machine that turns out to want it."""
        is_due = self.withholds_key and is_local(self.url) and not self._has_own_login
        return {"Authorization": f"Bearer {self.key}"} if is_due and self.key else {}

    @property
    def identity(self) -> list[Any]:
        """Where calls go, and whatever they carry that is no credential."""
        query = [[name, v] for name, v in self.query.items() if not _is_credential(name) and name != "code"]
        headers = [
            [name.lower(), template if _is_credential(name) else self._without_secrets(template)]
            for name, template in self._entry.headers.items()
            if VARIABLE.search(template) or not _is_credential(name)
        ]
        return [self.url, sorted(query), sorted(headers)]

    def _without_secrets(self, template: str) -> str:
        """A header's value, with each variable's value hashed. One that holds a credential stays a name."""

        def filled(variable: re.Match[str]) -> str:
            if _is_credential(variable[1]) or variable[1] == self.key_variable:
                return variable[0]
            value = os.environ.get(variable[1], "").strip()
            return hashlib.sha256(os.fsencode(value)).hexdigest() if value else UNSET

        return template if _is_credential(VARIABLE.sub(" ", template)) else VARIABLE.sub(filled, template)

    def access(self) -> tuple[dict[str, str], Redactor]:
        """The headers of every call, and what hides the secrets among them."""
        if not self._valid:
            raise FatalFailure(f"{self._source} is not a URL such as https://host/v1. Correct it.")
        key = self.key
        is_vendor = self._parts.hostname == urlsplit(self.vendor.url).hostname and not self.vendor.cloud
        if not key and (is_vendor or self._entry.api_key_env):
            raise FatalFailure(f"{self.key_variable} is not set. Put the API key in that variable.")
        is_sent = not (
            self.vendor.cloud
            or self.withholds_key
            or (self._has_own_login and not (is_vendor or self._entry.api_key_env))
        )
        headers = {"Authorization": f"Bearer {key}"} if key and is_sent else {}
        credentials, others = [key], list[str]()

        if self._parts.username or self._parts.password:
            login = [unquote(part or "") for part in (self._parts.username, self._parts.password)]
            basic = base64.b64encode(":".join(login).encode()).decode()
            headers["Authorization"] = f"Basic {basic}"
            credentials += [basic, login[1] or login[0]]
            others.append(login[0])

        configured = {}
        for name, template in self._entry.headers.items():
            if not _HEADER_NAME.fullmatch(name):
                raise FatalFailure("A name under `headers` is not a header's name. Write `Name: value`.")
            for variable in VARIABLE.findall(template):
                if not (value := _variable(variable)):
                    raise FatalFailure(f"{variable} is not set, and the header `{name}` needs it. Set it.")
                credentials.append(value)
            value = VARIABLE.sub(lambda match: _variable(match[1]), template)
            configured[name.title()] = _sendable(value, f"The header `{name}`")

        for name, value in [*configured.items(), *self.query.items()]:
            if _CREDENTIAL.search(name):
                credentials += [value, value.rpartition(" ")[2]]
            elif not _PUBLIC.search(name):
                others.append(value)
        return headers | configured, Redactor(credentials, others)
