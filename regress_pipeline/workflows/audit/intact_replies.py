"""The intact reply of each case, found without calling a model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

from regress_pipeline.checks.parser import Parser, route_parsers
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.errors import RegressError, plural, some
from regress_pipeline.formats.json_extraction import extract_json
from regress_pipeline.model.answers import production_answer
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply
from regress_pipeline.model.sample import SampleRequest

Source = Literal["record", "recorded", "store", "case", "production"]


@dataclass(frozen=True)
class IntactReply:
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


async def find_intact_replies(stored: Sampler) -> tuple[list[IntactReply], list[str]]:
    """The baseline's first sample of each case, or else what production did. With notes for the report."""
    sources, version = stored.sources, stored.inputs.version
    parsers, live = route_parsers(sources.project), sources.live_routes("baseline")
    held: dict[str, Reply] = {}
    on_record, notes = sources.on_record, []
    for route in sources.routes:
        try:
            held |= await _held(stored, [case for case in sources.cases if case.route == route])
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
        reply = held.get(case.id) or _lean(Reply(production_answer(case)))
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


async def _held(stored: Sampler, cases: Sequence[Case]) -> dict[str, Reply]:
    samples = await stored.replies([SampleRequest("baseline", case, 0) for case in cases])
    return {sample.case.id: _lean(sample.reply) for sample in samples if sample.reply.error is None}


def _lean(reply: Reply) -> Reply:
    """As its calls and its last text, without what an earlier parser made of that."""
    return replace(reply.with_calls(reply.tool_calls), promoted_text=None, promoted_fault=None)
