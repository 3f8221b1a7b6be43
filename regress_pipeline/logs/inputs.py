"""Many logged inputs at once, in the form in which they are compared: without case and outer spaces."""

import io
import re
from collections.abc import Sequence

import msgspec
import numpy as np

from regress_pipeline.storage import jsontext

_QUOTE, _BACKSLASH = b'"\\'
_VISIBLE = frozenset(range(ord("!"), ord("~") + 1))

_decode = msgspec.json.Decoder(str).decode
_encode = msgspec.json.Encoder().encode
_odd_escape = re.compile(rb'\\(?:[u/]|[nrtf]"$)').search
"""One that has another spelling, or is a space at the end."""


def comparable(inputs: Sequence[msgspec.Raw]) -> list[bytes]:
    """`text.strip().casefold()` of the text in each JSON value, as a line of JSON.

    For most strings in English, that is their JSON as it was logged, with A to Z lowered.
    """
    octets = np.frombuffer(b"\n".join([*inputs, b""]), np.uint8)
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


def _comparable(value: msgspec.Raw) -> bytes:
    try:
        text = _decode(value)
    except msgspec.DecodeError:
        text = jsontext.as_text(jsontext.loads(bytes(value).decode()))
    return _encode(text.strip().casefold()) + b"\n"
