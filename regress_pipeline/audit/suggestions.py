"""The check that would catch what was missed. It is read back from its YAML and run before it is offered."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import count, islice
from pathlib import Path

from regress_pipeline.audit import remedies
from regress_pipeline.audit.habits import Habits
from regress_pipeline.audit.mutation import Mutation
from regress_pipeline.audit.remedies import CheckEntry
from regress_pipeline.audit.result import Suggestion
from regress_pipeline.audit.specimens import Specimen
from regress_pipeline.audit.trial import Trial
from regress_pipeline.checks.catalog import InvalidCheck, parse_check
from regress_pipeline.checks.engine import evaluate
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.config.project import Project
from regress_pipeline.config.yaml_writing import yaml_line
from regress_pipeline.config.yamlfile import parse_yaml
from regress_pipeline.golden.templates import is_template
from regress_pipeline.storage import jsontext

_MOST_TRIED = 4
_MOST_PLACES = 20


class Adviser:
    def __init__(
        self, project: Project, specimens: Sequence[Specimen], habits: Habits, rows: Collection[str]
    ) -> None:
        """For one route, whose checks have the names in `rows`."""
        self._project, self._specimens, self._habits, self._rows = project, specimens, habits, rows

    def for_route(self, misses: list[Mutation]) -> tuple[Mutation, Suggestion] | None:
        """The check that catches the most of them, and one that it catches."""
        places = {(m.damage.tool, m.damage.path, m.specimen.document is None): m for m in misses}
        entries = (
            e
            for m in islice(places.values(), _MOST_PLACES)
            for e in remedies.for_route(m, self._habits, misses)
        )
        return self._best(map(_as_yaml, map(self._named, entries)), self._specimens, misses)

    def for_case(self, miss: Mutation) -> tuple[Mutation, Suggestion] | None:
        """As JSON, which is YAML too, since cases are JSON Lines."""
        lines = (jsontext.dumps(self._named(entry)) for entry in remedies.for_case(miss))
        found = self._best(lines, [miss.specimen], [miss])
        return found and (miss, found[1].model_copy(update={"under": "case"}))

    def _best(
        self, lines: Iterable[str], specimens: Sequence[Specimen], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        best = None
        tried: set[str] = set()
        for line in lines:
            if line in tried:
                continue
            if len(tried) == _MOST_TRIED:
                break
            tried.add(line)
            if found := self._try(line, specimens, misses):
                if best is None or _worth(found[1]) > _worth(best[1]):
                    best = found
                if _worth(best[1]) == len(misses):
                    break
        return best

    def _try(
        self, line: str, specimens: Sequence[Specimen], misses: list[Mutation]
    ) -> tuple[Mutation, Suggestion] | None:
        entry = parse_yaml(Path("suggestion"), line).data
        if is_template(entry) or "file://" in line:  # A reply's text would be read as a template or a path.
            return None
        try:
            check = parse_check(entry, self._project)
        except InvalidCheck:
            return None
        assignments = [Assignment(s.case, check, check.applies(s.case), s.parser) for s in specimens]
        trial = Trial(partial(evaluate, assignments), assignments, specimens, misses)
        statuses = [status for specimen in specimens for _, status in trial.intact(specimen)]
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
    line = yaml_line(entry)
    return line if line.isprintable() else jsontext.dumps(entry)
