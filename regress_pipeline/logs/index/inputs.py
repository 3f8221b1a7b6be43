"""Many logged inputs at once, in the form in which they are compared: without case and outer spaces."""

import io
import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from regress_pipeline.formats import jsontext

_QUOTE, _BACKSLASH = b'"\\'
_VISIBLE = frozenset(range(ord("!"), ord("~") + 1))

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_odd_escape = re.compile(rb'\\(?:[u/]|[nrtf]"$)').search
"""One that has another spelling, or is a space at the end."""
_latin_escape = re.compile(rb"\\u[02]0").search
"""An accent or a mark such as a curly quote, among letters that are mostly ASCII."""
_SAMPLE_BYTES = 1024

_decode_lines = msgspec.json.Decoder().decode_lines
_encode_lines = msgspec.json.Encoder().encode_lines


def comparable(inputs: Sequence[msgspec.Raw]) -> list[bytes]:
    """`text.strip().casefold()` of the text in each JSON value, as a line of JSON.

    For most strings in English, that is their JSON as it was logged, with A to Z lowered.
    """
    octets = np.frombuffer(_joined(inputs), np.uint8)
    others = octets.take((octets > 127).nonzero()[0]).tobytes().decode()
    folded = others == others.casefold()
    lowered = (octets - ord("A") < 26).view(np.uint8)
    lowered *= 0x20
    lowered |= octets
    return [
        low
        if low[0] == _QUOTE
        and low[1] in _VISIBLE
        and low[-3] in _VISIBLE
        and (folded or low.isascii())
        and (_BACKSLASH not in low or (low[1] != _BACKSLASH and not _odd_escape(low)))
        else _comparable(value)
        for low, value in zip(io.BytesIO(lowered.data), inputs, strict=True)
    ]


def _joined(inputs: Sequence[msgspec.Raw]) -> bytes:
    """Where escapes are common, to undo all at once is quicker than to fold each text by itself."""
    lines = b"\n".join([*inputs, b""])
    if _latin_escape(lines, 0, _SAMPLE_BYTES):
        with suppress(msgspec.DecodeError, ValueError):
            return _encode_lines(_decode_lines(lines))
    return lines


def _comparable(value: msgspec.Raw) -> bytes:
    try:
        parsed = _decode(value)
    except (msgspec.DecodeError, ValueError):
        parsed = jsontext.loads(bytes(value).decode())
    text = parsed if type(parsed) is str else jsontext.as_text(parsed)
    return _encode(text.strip().casefold()) + b"\n"
