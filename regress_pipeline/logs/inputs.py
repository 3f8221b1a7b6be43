"""Many logged inputs at once, in the form in which they are compared: without case and outer spaces."""

import io
from collections.abc import Sequence

import msgspec
import numpy as np

from regress_pipeline.storage import jsontext

_QUOTE, _BACKSLASH = b'"\\'
_VISIBLE = frozenset(range(ord("!"), ord("~") + 1))

_decode = msgspec.json.Decoder(str).decode


def comparable(inputs: Sequence[msgspec.Raw], ending: bytes) -> list[bytes]:
    """`text.strip().casefold()` of the text in each JSON value, in quotes and in UTF-8, and then `ending`.

    For a string with no escape and no outer space, in English, that is its JSON with A to Z lowered.
    `ending` is a line in lower case with no backslash.
    """
    octets = np.frombuffer(ending.join([*inputs, b""]), np.uint8)
    others = octets.take((octets > 127).nonzero()[0]).tobytes().decode()
    if others != others.casefold():
        return [_comparable(value) + ending for value in inputs]
    lowered, last = (octets - ord("A") < 26).view(np.uint8), -2 - len(ending)
    lowered *= 0x20
    lowered |= octets
    return [
        low
        if low[0] == _QUOTE and _BACKSLASH not in low and low[1] in _VISIBLE and low[last] in _VISIBLE
        else _comparable(value) + ending
        for low, value in zip(io.BytesIO(lowered.data), inputs, strict=True)
    ]


def _comparable(value: msgspec.Raw) -> bytes:
    try:
        text = _decode(value)
    except msgspec.DecodeError:
        text = jsontext.as_text(jsontext.loads(bytes(value).decode()))
    return b'"%b"' % text.strip().casefold().encode()
