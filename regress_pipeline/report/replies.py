"""Two replies laid side by side: which calls, arguments and JSON fields differ."""

from collections.abc import Collection
from itertools import islice
from typing import Any

from msgspec import Struct

from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import differences, show
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.paths import ABSENT, show_path
from regress_pipeline.logs.formats.messages import read_history
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.model.conversation import Attachment, RawMessage
from regress_pipeline.model.diff import ChangedCase, RuledChange, ShownReply
from regress_pipeline.model.finding import FAULTS, quote_in
from regress_pipeline.model.typed_answers import call_text
from regress_pipeline.report import tables
from regress_pipeline.report.escaping import visible
from regress_pipeline.storage.attachments import SCHEME, kind_of

_MOST_FIELDS = 30

_Call = dict[str, Any]


class Argument(Struct, frozen=True):
    name: str | None
    """None for arguments that are not a JSON object."""
    value: str
    differs: bool
    pair: str = ""
    """Shared with the other reply's value for it, where the two are to be compared word by word."""


class ShownCall(Struct, frozen=True):
    name: str
    alone: bool
    """The other reply has no such call."""
    arguments: list[Argument]
    result: str | None
    is_made_up: bool
    """A stand-in gave its result."""


def pairs_to_show(case: ChangedCase, change: RuledChange | None) -> list[tuple[str, ShownReply, ShownReply]]:
    """The pairs of replies to show. Production's leads, as rulings are on it; then a differing baseline's."""
    against_baseline = "Baseline", case.baseline, case.candidate
    if not (change and case.production):
        return [against_baseline]
    own, theirs = (
        [reply.output, [(call["name"], call.get("args")) for call in reply.tool_calls]]
        for reply in (case.production, case.baseline)
    )
    return [
        ("Production", case.production, change.reply or case.candidate),
        *[against_baseline] * (own != theirs),
    ]


def paired_calls(before: ShownReply, after: ShownReply) -> tuple[list[ShownCall], list[ShownCall]]:
    """Each side's calls in its own order. Equal calls pair first, then those of the same name."""
    old, new = _calls(before), _calls(after)
    forward: dict[int, int] = {}
    back: dict[int, int] = {}
    for exactly in (True, False):
        for i, call in enumerate(old):
            for j, other in enumerate(new):
                free = i not in forward and j not in back and call["name"] == other["name"]
                if free and (not exactly or jsontext.same(call.get("args"), other.get("args"))):
                    forward[i], back[j] = j, i
    return (
        [_shown(call, new[forward[i]] if i in forward else None, i) for i, call in enumerate(old)],
        [_shown(call, old[back[j]] if j in back else None, back.get(j)) for j, call in enumerate(new)],
    )


def in_rounds(reply: ShownReply, calls: list[ShownCall]) -> list[tuple[str, list[ShownCall], str | None]]:
    """Each round's text, its calls, and what the user said next."""
    rest = iter(calls)
    rounds = [(r["text"], list(islice(rest, len(r["tool_calls"]))), r.get("user")) for r in reply.rounds]
    return rounds or [("", calls, None), (reply.output, [], None)]


def excerpts(before: ShownReply, after: ShownReply, look_ups: Collection[str]) -> list[str]:
    """Each reply from a little before the place where they part, without look-ups unless that is there."""
    pair = before, after
    actions = [
        r.model_copy(update={"tool_calls": [c for c in r.tool_calls if c["name"] not in look_ups]})
        for r in pair
    ]
    shown = pair if tables.reply_text(actions[0]) == tables.reply_text(actions[1]) else actions
    texts = [" ".join(tables.reply_text(reply).split()) for reply in shown]
    start = (
        next((n for n, (a, b) in enumerate(zip(*texts, strict=False)) if a != b), min(map(len, texts))) - 40
    )
    return [f"…{text[start:]}" if start > 40 else text for text in texts]


def quotations(case: ChangedCase, change: RuledChange | None) -> list[str]:
    """The candidate's words that the referee faulted."""
    findings = (found for check in case.checks for found in check.candidate.findings)
    quotes = [found.actual for found in findings if found.kind in FAULTS.values()]
    quotes += [quote_in(change.reason or "")] if change and change.by_referee else []
    return [visible(quote) for quote in quotes if quote and isinstance(quote, str)]


def differing_fields(before: ShownReply, after: ShownReply) -> list[tuple[str, str, str]]:
    """Path and both values, where both outputs hold a JSON object or list."""
    old, new = _json_in(before.output), _json_in(after.output)
    if old is None or new is None:
        return []
    found = differences(old, new)
    rows = [
        (show_path(d.path) or "(all)", show(values[0]), show(values[1]))
        for d in islice(found, _MOST_FIELDS)
        for values in [d.excerpts()]
    ]
    if more := sum(1 for _ in found):
        rows.append((f"and {more:,} more", "", ""))
    return rows


def message_text(message: dict[str, Any]) -> str:
    """A message of the history, in any vendor's shape: its text, and then its calls."""
    if message.keys() == {"role", "content"} and isinstance(message["content"], str):
        return message["content"]
    try:
        read = read_history([RawMessage.model_validate(message)])
    except UnusableError:
        return jsontext.dumps(message)
    lines = [line for each in read for line in (each.text, *(call_text(c.as_json()) for c in each.calls))]
    return "\n".join(filter(None, lines))


def file_of(attachment: Attachment) -> str | None:
    """Its name among the stored ones. The page loads nothing else, and so never a link."""
    return attachment.url.removeprefix(SCHEME) if kind_of(attachment.url) else None


def _calls(reply: ShownReply) -> list[_Call]:
    return [call for each in reply.rounds for call in each["tool_calls"]] or reply.tool_calls


def _json_in(output: str) -> Any:
    value = extract_json(output) if "{" in output or "[" in output else None
    return value if isinstance(value, dict | list) else None


def _shown(call: _Call, partner: _Call | None, pair: int | None) -> ShownCall:
    theirs, arguments = _arguments(partner or call), []
    for name, value in _arguments(call).items():
        differs = not jsontext.same(value, theirs.get(name, ABSENT))
        by_word = f"{pair}.{name}" if differs and name in theirs else ""
        arguments.append(Argument(name, jsontext.dumps(value), differs, by_word))
    result = jsontext.as_text(call["result"]) if "result" in call else None
    return ShownCall(call["name"], partner is None, arguments, result, call.get("result_from") == "stand-in")


def _arguments(call: _Call) -> dict[str | None, Any]:
    args = call.get("args", {})
    return dict(args) if isinstance(args, dict) else {None: args}
