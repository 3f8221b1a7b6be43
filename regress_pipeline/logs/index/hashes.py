"""Logged text as keyed hashes, which show the turns that are alike and nothing of what they say.

It takes two steps. Python's `hash` is SipHash at a fraction of the cost of hashlib, but `PYTHONHASHSEED` can
make it predictable, so its results are enciphered with the key. They hold for one process, and so one index.
"""

import hashlib
from collections.abc import Hashable, Iterable, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

Numbers = NDArray[np.int64]

_canonical = msgspec.json.Encoder(order="sorted").encode


def keyed(key: bytes, first: Numbers, second: Numbers) -> Numbers:
    """A number for each pair. A pair is one block of AES, and equal pairs are meant to give equal numbers."""
    cipher = Cipher(algorithms.AES(hashlib.sha256(b"log index" + key).digest()), modes.ECB())
    blocks = cipher.encryptor().update(np.column_stack((first, second)).tobytes())
    return np.frombuffer(blocks, np.int64)[::2].copy()


def hashes(values: Iterable[Hashable]) -> Numbers:
    return np.fromiter(map(hash, values), np.int64)


def text_hashes(texts: Sequence[str]) -> Numbers:
    """`hash` sees only bytes, and two narrow characters can have those of one wide one."""
    return hashes(texts) ^ np.fromiter(map(len, texts), np.int64)


def name_hashes(objects: Iterable[dict[str, Any]]) -> Numbers:
    return hashes(chain.from_iterable(objects))


def value_hashes(objects: Iterable[dict[str, Any]]) -> Numbers:
    values = chain.from_iterable(map(dict.values, objects))
    return np.fromiter(
        [hash(v) ^ len(v) if type(v) is str else ~hash(_canonical(v)) for v in values], np.int64
    )
