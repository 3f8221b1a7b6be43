"""JSON as RFC 8259 has it, with a bound on nesting and with big integers kept whole."""

import hashlib
import json
import math
import re
from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec

MAX_DEPTH = 100

_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class JsonError(ValueError):
    """Why a text is not JSON. It never quotes the text."""

    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


class TooDeepError(JsonError):
    """The text is JSON as far as it was read, but nests past the limit."""


def _refuse_constant(name: str) -> None:
    raise JsonError(f"{name} is not a JSON value")


def _finite(literal: str) -> float | str:
    number = float(literal)
    return number if math.isfinite(number) else literal  # 1e999 could not be written back as a float.


_decode = msgspec.json.Decoder().decode
_STRICT = json.JSONDecoder(parse_constant=_refuse_constant, parse_float=_finite)
_NAN_AS_NULL = json.JSONDecoder(parse_constant=lambda _: None, parse_float=_finite)
_COMPACT = json.JSONEncoder(separators=(",", ":"))


def loads(text: str | bytes, *, nan_as_null: bool = False) -> Any:
    """Parse a whole text. `nan_as_null` is for rows, where pandas writes NaN for a missing value.

    msgspec reads ordinary JSON. What it refuses, or what may nest too deeply, goes to Python's slower parser.
    """
    data = text if isinstance(text, bytes) else text.encode(errors="surrogatepass")
    if len(data) - len(data.replace(b"{", b"").replace(b"[", b"")) <= MAX_DEPTH:
        try:
            return _decode(data)
        except (msgspec.DecodeError, ValueError):
            pass
    text = text if isinstance(text, str) else text.decode()
    return _checked((_NAN_AS_NULL if nan_as_null else _STRICT).decode, text)


def loads_or(text: str, otherwise: Any, *, nan_as_null: bool = False) -> Any:
    """For a text that need not be JSON."""
    try:
        return loads(text, nan_as_null=nan_as_null)
    except JsonError:
        return otherwise


def value_at(text: str, start: int) -> tuple[Any, int]:
    """The value that begins at `start`, and where it ends."""
    try:
        end = start + _STRICT.raw_decode(text[start:])[1]
    except (ValueError, RecursionError):
        raise JsonError("no JSON value starts here") from None
    return loads(text[start:end]), end


def _checked(decode: Callable[[str], Any], text: str) -> Any:
    too_deep = f"nested more than {MAX_DEPTH} levels deep"
    try:
        value = decode(text)
    except json.JSONDecodeError as error:
        raise JsonError(
            f"{error.msg.removesuffix(' at')} at character {error.pos + 1}", error.lineno
        ) from None
    except JsonError:
        raise
    except ValueError:
        raise JsonError("a number has too many digits") from None
    except RecursionError:
        raise TooDeepError(too_deep) from None
    if _deeper_than(value, MAX_DEPTH):
        raise TooDeepError(too_deep)
    return json.loads(dumps(value)) if _SURROGATE_ESCAPE.search(text) else value


def _deeper_than(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        containers = [item for item in level if isinstance(item, dict | list)]
        if not containers:
            return False
        level = [v for item in containers for v in (item.values() if isinstance(item, dict) else item)]
    return True


def well_formed(text: str) -> str:
    """Replace half an emoji, which a text cut mid-character holds and which UTF-8 cannot encode."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


@cache
def _encoder(indent: int | None) -> json.JSONEncoder:
    return json.JSONEncoder(ensure_ascii=False, allow_nan=False, indent=indent)


def dumps(value: Any, *, indent: int | None = None) -> str:
    return well_formed(_encoder(indent).encode(value))


def as_text(value: Any) -> str:
    """A value where text is expected: text as it is, nothing as empty, anything else as JSON."""
    if value is None:
        return ""
    return well_formed(value) if isinstance(value, str) else dumps(value)


def digest(value: Any) -> str:
    """A hash of a JSON value. Key order counts, as it does for a model that reads a schema."""
    return hashlib.sha256(_COMPACT.encode(value).encode()).hexdigest()


def same(left: Any, right: Any) -> bool:
    """Equality of JSON values: 1 equals 1.0, but neither true nor "1"."""
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(same(left[key], right[key]) for key in left)
    if isinstance(left, list) and isinstance(right, list):
        return len(left) == len(right) and all(map(same, left, right))
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)
