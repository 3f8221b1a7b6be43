"""The check that would catch what was missed. It is read back from its YAML and run before it is offered."""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from itertools import count, islice
from pathlib import Path

from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.model.templates import is_template
from regress_pipeline.workflows.audit import remedies
from regress_pipeline.workflows.audit.intact_replies import IntactReply
from regress_pipeline.workflows.audit.mutation import Mutation
from regress_pipeline.workflows.audit.remedies import CheckEntry
from regress_pipeline.workflows.audit.result import Suggestion
from regress_pipeline.workflows.audit.route_profile import RouteProfile
from regress_pipeline.workflows.audit.trial import Trial

_MOST_TRIED = 4
_MOST_PLACES = 20


class Adviser:
    def __init__(
        self, project: Project, originals: Sequence[IntactReply], profile: RouteProfile, rows: Collection[str]
    ) -> None:
        """For one route, whose checks have the names in `rows`."""
        self._project, self._originals, self._profile, self._rows = project, originals, profile, rows

    def for_route(self, misses: list[Mutation]) -> tuple[Mutation, Suggestion] | None:
        """The check that catches the most of them, and one that it catches."""
        places = {(m.damage.tool, m.damage.path, m.original.document is None): m for m in misses}
        entries = (
            e
            for m in islice(places.values(), _MOST_PLACES)
            for e in remedies.for_route(m, self._profile, misses)
        )
        return self._best(map(_as_yaml, map(self._named, entries)), self._originals, misses)

    def for_case(self, miss: Mutation) -> tuple[Mutation, Suggestion] | None:
        """As JSON, which is YAML too, since cases are JSON Lines."""
        lines = (jsontext.dumps(self._named(entry)) for entry in remedies.for_case(miss))
        found = self._best(lines, [miss.original], [miss])
        return found and (miss, found[1].model_copy(update={"under": "case"}))

    def _best(
        self, lines: Iterable[str], originals: Sequence[IntactReply], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        best = None
        tried: set[str] = set()
        for line in lines:
            if line in tried:
                continue
            if len(tried) == _MOST_TRIED:
                break
            tried.add(line)
            if found := self._try(line, originals, misses):
                if best is None or _worth(found[1]) > _worth(best[1]):
                    best = found
                if _worth(best[1]) == len(misses):
                    break
        return best

    def _try(
        self, line: str, originals: Sequence[IntactReply], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        entry = parse_yaml(Path("suggestion"), line).data
        if is_template(entry) or "file://" in line:  # A reply's text would be read as a template or a path.
            return None
        try:
            check = parse_check(entry, self._project)
        except InvalidCheck:
            return None
        assignments = [Assignment(s.case, check, check.applies(s.case), s.parser) for s in originals]
        trial = Trial(
            lambda replies: asyncio.run(evaluate(assignments, replies)), assignments, originals, misses
        )
        statuses = [status for original in originals for _, status in trial.intact(original)]
        caught = [miss for miss in misses if trial.noticed_by(miss)]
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
