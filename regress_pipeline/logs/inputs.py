"""Many logged inputs at once, in the form in which they are compared: without case and outer spaces."""

from collections.abc import Sequence

import msgspec
import numpy as np

from regress_pipeline.storage import jsontext

_QUOTE, _BACKSLASH = b'"\\'
_VISIBLE = frozenset(range(ord("!"), ord("~") + 1))

_decode = msgspec.json.Decoder(str).decode


def comparable(inputs: Sequence[msgspec.Raw]) -> list[bytes]:
    """`text.strip().casefold()` of the text in each of one or more JSON values, in quotes and in UTF-8.

    For a string with no escape and no outer space, in English, that is its JSON with A to Z lowered.
    """
    octets = np.frombuffer(b"\n".join(inputs), np.uint8)
    others = octets.take((octets > 127).nonzero()[0]).tobytes().decode()
    if others != others.casefold():
        return [*map(_comparable, inputs)]
    capitals = (octets - ord("A") < 26).view(np.uint8)
    lowered = (capitals * 0x20 | octets).tobytes().split(b"\n")
    return [
        low
        if low[0] == _QUOTE and _BACKSLASH not in low and low[1] in _VISIBLE and low[-2] in _VISIBLE
        else _comparable(value)
        for low, value in zip(lowered, inputs, strict=True)
    ]


def _comparable(value: msgspec.Raw) -> bytes:
    try:
        text = _decode(value)
    except msgspec.DecodeError:
        text = jsontext.as_text(jsontext.loads(bytes(value).decode()))
    return b'"%b"' % text.strip().casefold().encode()
