"""What a reply did, apart from the path that it took and the words that it chose."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

from msgspec import Struct

from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.config.schema import Config
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.equality import ANYTHING
from regress_pipeline.formats.paths import ABSENT, JsonPath, at_path, dotted, walk, with_value
from regress_pipeline.model.calls import CallMatcher, named_arguments
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.model.transcript import Transcript


class Compared(Struct, frozen=True, dict=True):
    """The parts of a reply to one case that its comparison checks hold to production's."""

    case: Case
    route: RouteConfig
    is_refereed: bool

    @classmethod
    def of(cls, case: Case, config: Config) -> Self:
        return cls(case, config.route(case.route), config.referee_of(case.route) is not None)

    @property
    def frees_the_path(self) -> bool:
        """Whether only writes are compared. The referee reads the rest, once the turn has been played out."""
        return self.is_refereed and not self.case.stops_at_the_call

    def actions(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Where the path is free, these are the writes, but for one that failed and was made again."""
        look_ups = self.route.read_only if self.frees_the_path else []
        return [call for call in self.without_retried(calls) if call.name not in look_ups]

    @property
    def acted(self) -> Case:
        """A twin of the case that expects only production's actions, under an id of its own."""
        expect = self.case.expect.model_copy(update={"tools": self.actions(self.case.expect.tools or [])})
        return self.case.model_copy(update={"id": f"{self.case.id}\0actions", "expect": expect})

    def without_retried(self, calls: Sequence[ToolCall]) -> list[ToolCall]:
        """Where the path is free, a call that failed and was made again does not count."""
        last = {call.name: place for place, call in enumerate(calls)} if self.frees_the_path else {}
        return [c for place, c in enumerate(calls) if not (place < last.get(c.name, 0) and c.has_failed)]

    def answer(self, reply: Transcript, *, in_text: bool) -> Transcript:
        """The reply without what may differ freely. It is what a person's ruling holds for."""
        calls = [self._with_words(call, None) for call in self.actions(reply.tool_calls)]
        calls = [call.model_copy(update={"round": 0}) for call in calls] if self.frees_the_path else calls
        output = reply.output
        if in_text and self._fields and isinstance(reply.json, dict | list):
            values = {name: at_path(reply.json, name) for name in self._fields}
            output = jsontext.dumps({name: value for name, value in values.items() if value is not ABSENT})
        return Transcript.of(output, calls, reply.stop)

    def has_words(self, reply: Transcript) -> bool:
        """Whether there is more to it than its `answer`, which without an action or a field is its text."""
        return bool(self.actions(reply.tool_calls) or self._fields)

    def words(self, reply: Transcript, other: Transcript) -> Transcript:
        """The reply's words, around the other's calls and compared fields."""
        pairs, _ = self._matcher.pairs(other.tool_calls, reply.tool_calls)
        calls = [self._with_words(theirs, ours) if ours else theirs for theirs, ours in pairs]
        if not (self._fields and isinstance(document := reply.json, dict | list)):
            return Transcript.of(reply.text, calls)
        for path in [path for path, _ in walk(document) if dotted(path) in self._fields]:
            if ABSENT not in (theirs := at_path(other.json, dotted(path)), at_path(document, dotted(path))):
                document = with_value(document, path, theirs)
        return Transcript.of(jsontext.dumps(document), calls)

    @cached_property
    def _fields(self) -> list[str]:
        return compared_fields([*self.route.checks, *self.case.checks])

    @cached_property
    def _matcher(self) -> CallMatcher:
        return CallMatcher.of(self.case, self.route)

    def _with_words(self, call: ToolCall, source: ToolCall | None) -> ToolCall:
        """The call with the `free_text` arguments of another, or with those blank."""
        args, theirs = call.args, dict(self._worded(source)) if source else {}
        for path, own in sorted(self._worded(call), key=lambda found: -len(found[0])):
            args = with_value(args, path, theirs.get(path, own) if source else None)
        return call if args is call.args else call.model_copy(update={"args": args})

    def _worded(self, call: ToolCall) -> Iterator[tuple[JsonPath, Any]]:
        for name, allowances in self._matcher.loosened.items():
            yield from named_arguments(call, name) if ANYTHING in allowances else ()


def compared_fields(checks: Sequence[dict[str, Any]]) -> list[str]:
    """The JSON fields that `checks` compare with production's. There are none if it is all compared."""
    fields: list[str] = []
    for check in checks:
        if check.get("type") == "fields":
            fields += [check["value"]] if isinstance(check["value"], str) else check["value"]
        elif check.get("type") == "equals" and check.get("value") is None:
            if check.get("field") is None:
                return []
            fields.append(check["field"])
    return fields
