"""Today's parsers, set against what the parsers gave when the baseline of record was promoted."""

from collections.abc import Iterator

from msgspec import Struct

from regress_pipeline.checks.parser import Parser, route_parsers
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.baseline import Line
from regress_pipeline.replay.sources.routing import ReplySources


class ParserChanged(RegressError):
    """The baseline cannot be checked as it was promoted, so an edit to the parser could hide a fault."""


class ParserChange(Struct, frozen=True):
    """How today's parser of one route does on the record's replies."""

    route: str
    replies: int
    differs: int
    """Replies on which it gives something else than the record has."""
    unsaved: int
    """Replies of which the record does not say what it gave."""
    faults: int
    """Those of them that it cannot use."""
    is_suspect: bool
    """It fails on most of them, or on more than it did at first."""

    @property
    def changed(self) -> bool:
        return bool(self.differs) or self.is_suspect


def with_parsed(line: Line, route: str, parser: Parser | None) -> Line:
    """The line, with what today's parser gives."""
    replies = []
    for reply in line.replies:
        text, fault = parser.today(reply.as_reply()) if parser else (None, None)
        replies.append(reply.model_copy(update={"promoted_text": text, "promoted_fault": fault}))
    return line.model_copy(update={"replies": replies, "route": parser and route})


def parser_changes(sources: ReplySources) -> Iterator[ParserChange]:
    if (record := sources.record) is None:
        return
    held = sources.on_record
    routes = {case.id: case.route for case in sources.cases if case.id in held}
    for route, parser in route_parsers(sources.project).items():
        lines = (line for line in record.lines.values() if (line.route or routes.get(line.id)) == route)
        if route not in sources.routes or not (replies := [r for line in lines for r in line.replies]):
            continue
        differs = unsaved = faults = 0
        for reply in replies:
            text, fault = parser.today(reply.as_reply())
            if reply.promoted_text is None:
                unsaved, faults = unsaved + 1, faults + bool(fault)
            else:
                differs += (text, bool(fault)) != (reply.promoted_text, bool(reply.promoted_fault))
        suspect = 2 * faults > unsaved
        if unsaved and not suspect:
            key = jsontext.digest([record.hash, route, sorted(routes)])[:32]
            first = sources.clients.store.first_seen(key, str(faults))
            suspect = first.isdecimal() and faults > int(first)
        yield ParserChange(route, len(replies), differs, unsaved, faults, suspect)


def parser_notes(sources: ReplySources) -> Iterator[str]:
    """What the report should say. Where the comparison would prove nothing, it raises."""
    held, model = sources.on_record, sources.models["baseline"]
    for change in parser_changes(sources):
        assert sources.record is not None
        route, dataset = change.route, sources.record.header.dataset
        on_record = [case.id in held for case in sources.cases if case.route == route]
        if change.is_suspect:
            raise ParserChanged(
                f"The parser of {route} fails on {change.faults} of the baseline of record's "
                f"{plural(change.unsaved, 'reply', 'replies')}, and the record does not say whether it did "
                f"when it was promoted. Mend the parser, or if it is right, run "
                f'`regress promote {model} --force --reason "why"`.'
            )
        if change.differs and not any(on_record) and sources.is_whole:
            raise ParserChanged(
                f"The parser of {route} has changed since {model} was promoted, and the baseline of record "
                "has no case of that route in this version, so both sides would get the change. "
                f"Compare and promote {model} with --dataset {dataset} first."
            )
        if change.differs:
            but = "" if all(on_record) else ", but for the cases that the record lacks"
            yield (
                f"The parser of {route} now gives something else for {change.differs} of the baseline of "
                f"record's {plural(change.replies, 'reply', 'replies')}. The baseline was checked on what it "
                f"gave then{but}. After a pass, `regress promote` puts today's on record."
            )
        if change.unsaved:
            yield (
                f"The baseline of record does not say what the parser of {route} gave, so both sides got "
                f"today's. `regress promote {model}` saves it."
            )
