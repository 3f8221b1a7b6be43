"""Our own log format: a turn a line, as JSON. A turn's position is its line's byte offset.

`Turn` is the judge of a line. It is slow, so a line that plainly fits `Outline` does not go before it.
"""

from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import msgspec
import numpy as np
from pydantic import ValidationError

from regress_pipeline.config.logs import LogsConfig
from regress_pipeline.formats import jsontext
from regress_pipeline.logs.containers.blocks import Block, blocks_of
from regress_pipeline.logs.containers.records import parse_strictly
from regress_pipeline.logs.index.outline import NULL, LooseOutline, Outline, Scanned, outline_of
from regress_pipeline.logs.rejects import Rejects, UnusableError
from regress_pipeline.logs.sources.files import LogFile
from regress_pipeline.logs.turn import Turn

MAX_LINE_BYTES = 16_000_000

_decode = msgspec.json.Decoder().decode
_decode_outline = msgspec.json.Decoder(LooseOutline).decode
_BLOCK_DECODERS = [msgspec.json.Decoder(shape).decode_lines for shape in (Outline, LooseOutline)]


class NativeReader:
    def __init__(self, config: LogsConfig | None = None) -> None:
        self._route_field = config.route_field if config else None

    def scan(self, file: LogFile, rejects: Rejects) -> Iterator[Scanned]:
        """Unlike a generator, `map` does not hold a block while the next is read."""
        return map(partial(self._scan_block, file=file, rejects=rejects), blocks_of(file, MAX_LINE_BYTES))

    def fetch(self, file: LogFile, positions: Iterable[int]) -> Iterator[Turn]:
        with file.open() as stream:
            for position in positions:
                stream.seek(position)
                try:
                    yield _turn(stream.readline(MAX_LINE_BYTES), self._route_field)
                except UnusableError:
                    raise file.changed() from None

    def _scan_block(self, block: Block, file: LogFile, rejects: Rejects) -> Scanned:
        numbers, positions = np.arange(len(block.plain)) + block.first_line, block.bounds[:-1] + block.offset
        if not self._route_field and (turns := _all_outlines(block)):
            return Scanned(numbers, positions, turns)
        outlines: list[Outline | None] = []
        for line, plain in zip(block.lines(), block.plain.tolist(), strict=True):
            try:
                outlines.append(_outline(line, plain, self._route_field))
            except UnusableError as cause:
                rejects.add(str(cause), file.name, block.first_line + len(outlines))
                outlines.append(None)
        usable = np.array([outline is not None for outline in outlines])
        return Scanned(numbers[usable], positions[usable], [*filter(None, outlines)])


def _all_outlines(block: Block) -> list[Outline] | None:
    """A turn for each line, or None if the lines must be taken one by one."""
    if block.plain.all() and block.is_braced:
        for decode in _BLOCK_DECODERS:
            try:
                turns: list[Outline] = decode(block.data)
            except msgspec.ValidationError:
                continue
            except (msgspec.DecodeError, ValueError):
                break
            return turns if len(turns) == len(block.plain) and NULL not in [t.input for t in turns] else None
    return None


def _outline(line: bytes, plain: bool, route_field: str | None) -> Outline | None:
    """None for a blank line."""
    if len(line) > MAX_LINE_BYTES:
        raise UnusableError(f"longer than {MAX_LINE_BYTES:,} bytes")
    try:
        if plain and not route_field:
            return _decode_outline(line)
        if line.count(b"{") + line.count(b"[") <= jsontext.MAX_DEPTH:
            return _decode_outline(msgspec.json.encode(_routed(_decode(line), route_field)))
    except (msgspec.DecodeError, ValueError):
        pass
    return outline_of(_turn(line, route_field)) if line.removeprefix(BOM_UTF8).strip() else None


def _routed(record: Any, route_field: str | None) -> Any:
    """A record with nothing at `route_field` is on the default route."""
    if route_field is None or not isinstance(record, dict):
        return record
    return record | {"route": _at(record, route_field)}


def _at(value: Any, path: str) -> Any:
    if isinstance(value, list):
        value = {str(number): item for number, item in enumerate(value)}
    if not isinstance(value, dict):
        return None
    if path in value:  # A key may hold dots itself.
        return None if value[path] == "" else value[path]
    found = (_at(item, path[len(key) + 1 :]) for key, item in value.items() if path.startswith(f"{key}."))
    return next((item for item in found if item is not None), None)


def _turn(line: bytes, route_field: str | None) -> Turn:
    record = parse_strictly(line.removeprefix(BOM_UTF8))
    try:
        return Turn.model_validate(_routed(record, route_field))
    except ValidationError as error:
        first = error.errors()[0]
        missing = first["type"] == "missing" and len(first["loc"]) == 1
        field = route_field if route_field and first["loc"][0] == "route" else first["loc"][0]
        raise UnusableError(f"`{field}` is {'missing' if missing else 'malformed'}") from None
