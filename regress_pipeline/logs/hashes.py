"""Logged text as keyed hashes, which show the turns that are alike and nothing of what they say."""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import repeat
from operator import add
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from regress_pipeline.logs.inputs import comparable
from regress_pipeline.logs.outline import Outline

Numbers = NDArray[np.int64]

_SHAPES_HELD = 64
"""Outputs tend to have the same keys."""

_canonical = msgspec.json.Encoder(order="sorted").encode


class Hashes:
    """Text is hashed with a secret by `hash`, which is SipHash at a fraction of the cost of hashlib.

    Its results hold for one process, so they are compared only within one index.
    """

    def __init__(self, key: bytes) -> None:
        self._secret = hashlib.sha256(b"log index" + key).hexdigest()[:32]
        self._of_keys = lru_cache(_SHAPES_HELD)(lambda keys: self.of_texts(keys).tobytes())

    def of_texts(self, texts: Iterable[str]) -> Numbers:
        return _hashes(map(add, repeat(self._secret), texts))

    def of_inputs(self, turns: Sequence[Outline]) -> Numbers:
        """With the history, and without case and outer spaces."""
        texts = comparable([t.input for t in turns], f"{self._secret}\n".encode())
        for number, turn in enumerate(turns):
            if turn.history:
                texts[number] += b"%d" % hash(tuple(map(_message, turn.history)))
        return _hashes(texts)

    def of_names(self, objects: Iterable[dict[str, Any]]) -> Numbers:
        return np.frombuffer(b"".join(map(self._of_keys, map(tuple, objects))), np.int64)

    def of_values(self, objects: Iterable[dict[str, Any]]) -> Numbers:
        """Each with its name."""
        secret = self._secret
        return _hashes(
            [
                f'{secret}{name}"{value}' if type(value) is str else f"{secret}{name}={_canonical(value)!r}"
                for fields in objects
                for name, value in fields.items()
            ]
        )


def _hashes(values: Iterable[Hashable]) -> Numbers:
    return np.fromiter(map(hash, values), np.int64)


def _message(message: dict[str, Any]) -> tuple[str, str] | bytes:
    """Equal for messages that differ only in the order of their keys, or in keys that are null."""
    if len(message) == 2 and type(content := message.get("content")) is str:
        return message["role"], content
    given = {key: value for key, value in message.items() if value is not None}
    return _message(given) if len(given) < len(message) else _canonical(message)
