"""What a failed check found, as data that can be stored, grouped and acted on."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import JsonPath

QUOTED_NUMBER = "a number in quotes"
_TEXT_FORMATS = {
    "a date": r"\d{4}-\d\d-\d\d",
    "a date and time": r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*",
    "a time": r"\d\d?:\d\d(?::\d\d)?",
    QUOTED_NUMBER: r"-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?",
    "empty text": r"\s*+",
}
_OTHER_FORMATS = {list: "a list", dict: "an object", type(None): "null", bool: "a boolean"}


FAULTS = {
    "unsupported": "unsupported",
    "false claim": "false-claim",
    "wrong action": "wrong-action",
    "incomplete": "incomplete",
    "ignored an instruction": "ignored-instruction",
    "disclosure": "disclosure",
    "offensive": "offensive",
    "other": "fault",
}
"""The kind of finding for each fault that the referee may name. `actual` has the words that it quoted."""


class Finding(NamedTuple):
    """One fault in a reply. A check has one for each, such as for each argument that differs."""

    kind: str
    """Such as `letter-case` or `no-tool-called`. It names no tool or field, so it holds across them."""
    sentence: str
    expected: Any = None
    actual: Any = None
    path: JsonPath = ()
    """Within the arguments of `tool` if there is one, else within the reply's JSON."""
    tool: str | None = None


def with_quote(reason: str, quote: str) -> str:
    return reason + f" (“{quote}”)" * bool(quote)


def quote_in(reason: str) -> str:
    """A ruling keeps the referee's quotation only as `with_quote` wrote it."""
    return reason[:-2].rpartition(" (“")[2] if reason.endswith("”)") else ""


def dump_findings(findings: Iterable[Finding]) -> str:
    """As the `findings` column of check results holds them."""
    return jsontext.well_formed(json.dumps([f._asdict() for f in findings], ensure_ascii=False, default=str))


def as_stored(findings: Iterable[Finding]) -> list[Finding]:
    """With values that JSON can hold, so that a verdict is the same from memory as from its files."""
    return load_findings(dump_findings(findings))


def load_findings(text: str | None) -> list[Finding]:
    stored = json.loads(text) if text else []
    return [Finding(**found | {"path": tuple(found["path"])}) for found in stored]


def format_of(value: Any) -> str:
    """What sort of JSON value it is, in words such as `a date`."""
    if isinstance(value, str):
        return next((name for name, form in _TEXT_FORMATS.items() if re.fullmatch(form, value)), "text")
    return _OTHER_FORMATS.get(type(value), "a number")
