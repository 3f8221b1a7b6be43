"""Two replies laid side by side: which calls, arguments and JSON fields differ."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import differences, show
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.paths import ABSENT, show_path
from regress_pipeline.model.diff import ChangedCase

_MOST_FIELDS = 30

_Call = dict[str, Any]


@dataclass(frozen=True)
class Argument:
    name: str | None
    """None for arguments that are not a JSON object."""
    value: str
    differs: bool


@dataclass(frozen=True)
class ShownCall:
    name: str
    alone: bool
    """The other reply has no such call."""
    arguments: list[Argument]


def paired_calls(case: ChangedCase) -> tuple[list[ShownCall], list[ShownCall]]:
    """Each side's calls in its own order. Equal calls pair first, then those of the same name."""
    old, new = case.baseline.tool_calls, case.candidate.tool_calls
    forward: dict[int, int] = {}
    back: dict[int, int] = {}
    for exactly in (True, False):
        for i, call in enumerate(old):
            for j, other in enumerate(new):
                free = i not in forward and j not in back and call["name"] == other["name"]
                if free and (not exactly or jsontext.same(call.get("args"), other.get("args"))):
                    forward[i], back[j] = j, i
    return (
        [_shown(call, new[forward[i]] if i in forward else None) for i, call in enumerate(old)],
        [_shown(call, old[back[j]] if j in back else None) for j, call in enumerate(new)],
    )


def differing_fields(case: ChangedCase) -> list[tuple[str, str, str]]:
    """Path, baseline and candidate, where both outputs hold a JSON object or list."""
    old, new = (_json_in(reply.output) for reply in (case.baseline, case.candidate))
    if old is None or new is None:
        return []
    found = differences(old, new)
    rows = [
        (show_path(d.path) or "(all)", show(d.before), show(d.after)) for d in islice(found, _MOST_FIELDS)
    ]
    if more := sum(1 for _ in found):
        rows.append((f"and {more:,} more", "", ""))
    return rows


def message_text(message: dict[str, Any]) -> str:
    """A message of the history: its content, then whatever else it holds, such as tool calls."""
    rest = [
        f"{key}: {jsontext.as_text(value)}"
        for key, value in message.items()
        if key not in ("role", "content") and value is not None
    ]
    return "\n".join(filter(None, [jsontext.as_text(message.get("content")), *rest]))


def _json_in(output: str) -> Any:
    value = extract_json(output) if "{" in output or "[" in output else None
    return value if isinstance(value, dict | list) else None


def _shown(call: _Call, partner: _Call | None) -> ShownCall:
    theirs = _arguments(partner or call)
    arguments = [
        Argument(name, jsontext.dumps(value), not jsontext.same(value, theirs.get(name, ABSENT)))
        for name, value in _arguments(call).items()
    ]
    return ShownCall(call["name"], partner is None, arguments)


def _arguments(call: _Call) -> dict[str | None, Any]:
    args = call.get("args", {})
    return dict(args) if isinstance(args, dict) else {None: args}
