"""The intact reply of each case, found without calling a model."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.checks.parser import Parser, route_parsers
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.formats.paths import JsonPath, dotted, keys_of, leaves
from regress_pipeline.grouping import grouped
from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import SampleRequest
from regress_pipeline.workflows.audit.result import Source


class Place(NamedTuple):
    """A tool's argument, a field of the reply's JSON, or with no keys the text of a reply without JSON."""

    tool: str | None
    keys: tuple[str, ...]

    def __str__(self) -> str:
        return dotted(self.keys if self.tool is None else (self.tool, *self.keys))


class Value(NamedTuple):
    """What a reply has in one place."""

    value: Any
    place: Place
    path: JsonPath = ()
    call: int | None = None
    """For an argument, the index of its call."""


TEXT = Place(None, ())


class IntactReply(Struct, frozen=True, dict=True):
    case: Case
    reply: Reply
    source: Source
    parser: Parser | None = None

    def as_read(self, reply: Reply) -> str | None:
        """The text that the app gets of a reply to this case, or None if its parser refuses it."""
        if self.parser is None:
            return reply.output
        parsed = self.parser(reply)
        return None if parsed.fault else parsed.text

    @cached_property
    def document(self) -> dict[str, Any] | list[Any] | None:
        """The reply's JSON object or array."""
        value = extract_json(self.as_read(self.reply) or "")
        return value if isinstance(value, dict | list) else None

    @cached_property
    def values(self) -> list[Value]:
        return list(_values(self.document, self.as_read(self.reply), self.reply.tool_calls))

    @cached_property
    def expected(self) -> dict[Place, list[Any]]:
        """What production had in each place."""
        logged = _values(self.case.expect.json_value, self.case.expected_text, self.case.expect.tools or [])
        return dict(grouped((each.place, each.value) for each in logged))


def _values(document: Any, text: str | None, calls: Sequence[ToolCall]) -> Iterator[Value]:
    """Those in a reply's JSON, or else its text, and then its arguments."""
    if isinstance(document, dict | list):
        yield from (Value(value, Place(None, keys_of(path)), path) for path, value in leaves(document))
    elif text and text.strip():
        yield Value(text.strip(), TEXT)
    for index, call in enumerate(calls):
        for path, value in leaves(call.args):
            yield Value(value, Place(call.name, keys_of(path)), path, index)


async def find_intact_replies(stored: Sampler) -> tuple[list[IntactReply], list[str]]:
    """The baseline's first sample of each case, or else what production did. With notes for the report."""
    sources, version = stored.sources, stored.inputs.version
    parsers, live = route_parsers(sources.project), sources.live_routes("baseline")
    held: dict[str, Reply] = {}
    on_record, notes = sources.on_record, []
    for route in sources.routes:
        firsts = [SampleRequest("baseline", case, 0) for case in sources.cases if case.route == route]
        try:
            held |= {s.case.id: s.reply for s in await stored.replies(firsts) if s.reply.error is None}
        except RegressError as error:
            if route not in live:
                raise
            notes.append(f"No stored reply could be looked up on {route}. {error}")
    originals, bare = [], []
    for case in sources.cases:
        source: Source = "store" if case.route in live else "recorded"
        if case.id not in held or (case.id not in on_record and case.id in sources.sides.on_record):
            source = "production"
        elif case.provider_output is not None:
            source = "case"
        elif case.id in on_record:
            source = "record"
        reply = _lean(held.get(case.id) or Reply(production_answer(case)))
        if reply.output.strip() or reply.tool_calls:
            originals.append(IntactReply(case, reply, source, parsers.get(case.route)))
        else:
            bare.append(case.id)
    if not originals:
        raise RegressError(
            f"No case of {version} has a reply to damage. Run `regress compare` once, so that the "
            "baseline's replies are stored, or give the cases an `expect`."
        )
    if bare:
        notes.append(f"Left out, with no reply or an empty one: {plural(len(bare), 'case')} ({some(bare)}).")
    return originals, notes


def _lean(reply: Reply) -> Reply:
    """As its calls and its last text, without what an earlier parser made of that."""
    return replace(reply.with_calls(reply.tool_calls), promoted_text=None, promoted_fault=None)
