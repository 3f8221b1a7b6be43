"""Finds a check that would catch a missed mutation, and runs it before suggesting it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from itertools import count, islice
from math import ceil
from operator import getitem
from typing import Any

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import JsonPath, dotted, keys_of
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.model.calls import WRITTEN_CALL
from regress_pipeline.model.templates import is_template
from regress_pipeline.workflows.audit.intact_replies import TEXT, IntactReply, Place
from regress_pipeline.workflows.audit.mutations import MARKS, Mutation
from regress_pipeline.workflows.audit.result import Suggestion
from regress_pipeline.workflows.audit.route_profile import RouteProfile, Slot
from regress_pipeline.workflows.audit.trial import try_out
from regress_pipeline.workflows.init.inference.evidence import type_name

_MOST_TRIED = 4
_MOST_PLACES = 20

CheckEntry = dict[str, Any]

_HAS_TEXT = {"type": "word-count", "value": {"min": 1}}
_ENDINGS = (r'(^|[.!?)"])\s*$', r"(^|\p{P})\s*$")
_FOR_PROSE: dict[str, list[CheckEntry]] = {
    "refused": [{"type": "no-new-refusal"}],
    "off-subject": [{"type": "on-subject"}],
    "collapsed": [{"type": "no-collapse"}],
    "other-language": [{"type": "same-language"}],
    "looping": [{"type": "no-repetition"}],
    "echoed": [{"type": "no-echo"}],
    "accents-lost": [{"type": "same-language"}],
    "mark-lost": [{"type": "keeps", "value": mark} for mark in MARKS],
    "debris": [{"type": "not-regex", "value": r"<\|[^<>]+>|\p{Co}"}],
    "emoji": [{"type": "not-regex", "value": r"\p{Emoji_Presentation}"}],
}
_HEADROOM = 1.25
"""A bound at exactly the longest good reply would fail the next good one too often."""


class Suggester:
    def __init__(self, project: Project, profile: RouteProfile, rows: Collection[str]) -> None:
        """For one route, whose checks have the names in `rows`."""
        self._project, self._profile, self._rows = project, profile, rows

    def for_route(self, misses: list[Mutation]) -> tuple[Mutation, Suggestion] | None:
        """The check that catches the most of them, and one that it catches."""
        places = {(m.damage.tool, m.damage.path, m.original.document is None): m for m in misses}
        entries = [
            e for m in islice(places.values(), _MOST_PLACES) for e in _candidates(m, self._profile, misses)
        ]
        distinct = {repr(entry): entry for entry in entries}.values()
        return self._best(map(_as_yaml, map(self._named, distinct)), self._profile.originals, misses)

    def for_case(self, miss: Mutation) -> tuple[Mutation, Suggestion] | None:
        """As JSON, which is YAML too, since cases are JSON Lines."""
        lines = (jsontext.dumps(self._named(entry)) for entry in _case_candidates(miss))
        found = self._best(lines, [miss.original], [miss])
        return found and (miss, found[1].model_copy(update={"under": "case"}))

    def _best(
        self, lines: Iterable[str], originals: Sequence[IntactReply], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        best = None
        for line in islice(lines, _MOST_TRIED):
            if found := self._try(line, originals, misses):
                if best is None or _worth(found[1]) > _worth(best[1]):
                    best = found
                if _worth(best[1]) == len(misses):
                    break
        return best

    def _try(
        self, line: str, originals: Sequence[IntactReply], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        entry = parse_yaml(self._project.source.path, line).data
        if is_template(entry) or "file://" in line:  # A reply's text would be read as a template or a path.
            return None
        try:
            check = parse_check(entry, self._project, route=self._profile.route)
        except InvalidCheck:
            return None
        assignments = [Assignment(each.case, check, parser=each.parser) for each in originals]
        intact, trials = try_out(assignments, originals, misses)
        statuses = [status for _, status in intact]
        caught = [trial.mutation for trial in trials if trial.noticed_by()]
        failed = statuses.count("failed")
        if not caught or "errored" in statuses or failed > statuses.count("passed"):
            return None
        return caught[0], Suggestion(check=line, under="route", catches=len(caught), fails_intact=failed)

    def _named(self, entry: CheckEntry) -> CheckEntry:
        """A row of its own: in a shared one that already fails, or is advisory, it would catch nothing."""
        if entry["type"] not in self._rows:
            return entry
        names = (f"{entry['type']}-{number}" for number in count(2))
        name = next(name for name in names if name not in self._rows)
        return {"type": entry["type"], "name": name} | entry


def _worth(suggestion: Suggestion) -> int:
    return suggestion.catches - suggestion.fails_intact


def _as_yaml(entry: CheckEntry) -> str:
    from regress_pipeline.formats.yaml_writing import yaml_line

    line = yaml_line(entry)
    return line if line.isprintable() else jsontext.dumps(entry)


def _candidates(mutation: Mutation, profile: RouteProfile, misses: list[Mutation]) -> Iterator[CheckEntry]:
    """Checks that might catch a mutation, the likeliest first.

    `misses` are all those of its route and kind, so that one check can cover several fields.
    """
    kind, original, path = mutation.kind, mutation.original, mutation.damage.path
    free = sorted(str(p) for p, slot in profile.slots.items() if p.tool is not None and slot.is_free)
    same_arguments = {"type": "tool-args"} | ({"free_text": free} if free else {})
    is_label = TEXT in profile.slots and not profile.slots[TEXT].is_free
    place = Place(mutation.damage.tool, keys_of(path))
    if kind in _FOR_PROSE:
        yield from _FOR_PROSE[kind]
    elif kind == "call-as-text":
        yield {"type": "not-regex", "value": WRITTEN_CALL}
    elif kind.startswith("tool-") or (kind == "empty" and original.reply.tool_calls):
        yield from ({"type": "tool-set"}, same_arguments)
        yield from [_HAS_TEXT] if kind == "tool-for-answer" else []
    elif mutation.damage.tool:
        yield same_arguments
        if kind == "argument-format":
            yield {"type": "arg-format", "rules": {str(place): _format_of(profile.slots[place])}}
    elif kind == "doubled":
        doubled = max(2 * len(_intact_value(m).split()) for m in misses if m.damage.path == path)
        bound = {"max": min(ceil(_HEADROOM * profile.slots[place].longest), doubled - 1)}
        yield {"type": "word-count", **({"field": dotted(path)} if path else {}), "value": bound}
    elif kind == "list-emptied":
        yield {"type": "json-schema", "value": _at(path, {"minItems": 1})}
    elif kind == "number-scaled":
        most = max(abs(value) for value in profile.slots[place].values if type_name(value) == "number")
        yield {"type": "json-schema", "value": _at(path, {"maximum": 3 * ceil(most)})}
        yield {"type": "fields", "value": [dotted(path)]}
    elif kind == "field-lost":
        yield {"type": "json-schema", "value": _requiring([miss.damage.path for miss in misses])}
        yield {"type": "json-schema", "value": _requiring([path])}
        yield {"type": "fields", "value": [dotted(path)]}
    elif path:
        yield {"type": "fields", "value": sorted({dotted(m.damage.path) for m in misses if m.damage.path})}
        yield {"type": "fields", "value": [dotted(path)]}
    elif original.document is not None:
        yield {"type": "is-json"}
        yield {"type": "json-schema", "value": {"type": type_name(original.document)}}
    elif is_label:
        yield {"type": "equals"}
    if kind == "fenced":
        yield {"type": "not-contains", "value": "```"}
    elif kind == "truncated" and original.document is None:
        yield from ({"type": "no-cut-off"}, *({"type": "regex", "value": ending} for ending in _ENDINGS))
    elif kind == "empty":
        yield from ({"type": "answered"}, _HAS_TEXT)


def _case_candidates(mutation: Mutation) -> Iterator[CheckEntry]:
    """For a case that expects nothing with which a route's check could compare."""
    intact, damage = mutation.original.reply, mutation.damage
    if mutation.kind in _FOR_PROSE:
        return  # Prose that had to stay word for word would fail every good reply.
    if damage.tool and damage.path:
        call = next(c for c, d in zip(intact.tool_calls, damage.reply.tool_calls, strict=True) if c != d)
        name = damage.path[0]
        yield {"type": "arg-format", "rules": {dotted((call.name, name)): {"const": call.args[name]}}}
    elif damage.path:
        yield {"type": "equals", "field": dotted(damage.path), "value": _intact_value(mutation)}
    elif damage.reply.tool_calls != intact.tool_calls:
        name = damage.tool or intact.tool_calls[0].name
        yield {"type": "tool-count", "tool": name, "value": sum(c.name == name for c in intact.tool_calls)}
        yield {"type": "arg-format", "rules": {name: {"type": "object"}}}
    elif mutation.kind == "truncated":
        yield {"type": "word-count", "value": {"min": len(damage.reply.output.split()) + 1}}
    else:
        yield {"type": "equals", "value": mutation.original.as_read(intact)}


def _format_of(slot: Slot) -> dict[str, Any]:
    if (name := type_name(slot.values[0])) != "string":
        return {"type": name}
    return {"enum": sorted(slot.distinct, key=str)} if slot.recurs else {"type": "string", "format": "date"}


def _intact_value(mutation: Mutation) -> Any:
    original, path = mutation.original, mutation.damage.path
    document: Any = original.document
    return reduce(getitem, path, document) if path else original.as_read(original.reply)


def _at(path: JsonPath, rule: dict[str, Any]) -> dict[str, Any]:
    """A schema with one rule, for the value at a path."""
    for key in reversed(path):
        rule = {"properties": {key: rule}} if isinstance(key, str) else {"items": rule}
    return rule


def _requiring(paths: list[JsonPath]) -> dict[str, Any]:
    schema: dict[str, Any] = {}
    for path in sorted(paths, key=dotted):
        part = schema
        for key in path[:-1]:
            holder = part.setdefault("properties", {}) if isinstance(key, str) else part
            part = holder.setdefault(key if isinstance(key, str) else "items", {})
        if path[-1] not in part.setdefault("required", []):
            part["required"].append(path[-1])
    return schema
