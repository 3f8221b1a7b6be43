"""An ONNX model, put together in memory. Its format is a few protobuf messages, numbered as in onnx.proto."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int64": 7}
_OPERATOR_SETS = {"": 20, "com.microsoft": 1}


class Graph:
    """It takes one array of floats, called `input`. Any other value goes by the name that `add` gives."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def add(self, operator: str, *inputs: str | NDArray[Any], **settings: float) -> str:
        domain, _, kind = operator.rpartition(".")
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = str(len(self._parts))
        attributes = [(5, _attribute(*setting)) for setting in settings.items()]
        node = _message(*((1, name) for name in names), (2, result), (4, kind), (7, domain), *attributes)
        self._parts.append(_message((1, node)))
        return result

    def model(self, output: str) -> bytes:
        floats = _message((1, _message((1, _TYPES["float32"]))))
        ends = _message((11, _message((1, "input"), (2, floats))), (12, _message((1, output), (2, floats))))
        versions = [(8, _message((1, domain), (2, version))) for domain, version in _OPERATOR_SETS.items()]
        return _message((1, 9), (7, b"".join([*self._parts, ends])), *versions)

    def _constant(self, array: NDArray[Any]) -> str:
        name, shape = str(len(self._parts)), [(1, size) for size in array.shape]
        tensor = _message(*shape, (2, _TYPES[array.dtype.name]), (8, name), (9, array.tobytes()))
        self._parts.append(_message((5, tensor)))
        return name


def _attribute(name: str, value: float) -> bytes:
    if isinstance(value, int):
        return _message((1, name), (20, 2), (3, value))
    return _message((1, name), (20, 1)) + _number(2 << 3 | 5) + np.float32(value).tobytes()


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    pieces = []
    for number, value in fields:
        if isinstance(value, int):
            pieces += [_number(number << 3), _number(value)]
        else:
            data = value.encode() if isinstance(value, str) else value
            pieces += [_number(number << 3 | 2), _number(len(data)), data]
    return b"".join(pieces)


def _number(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _number(value >> 7)
