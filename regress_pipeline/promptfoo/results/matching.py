"""Which rows of promptfoo's results answer which case. They have no ids, so their variables decide."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from regress_pipeline.datasets.files.documents import YAML
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.model.case import Case
from regress_pipeline.model.templates import is_template, render
from regress_pipeline.promptfoo.cases.files import content, is_reference, one_file
from regress_pipeline.promptfoo.results.rows import Row
from regress_pipeline.storage.files import read_text

Variables = frozenset[tuple[str, str]]


def rows_by_case(rows: Sequence[Row], cases: Sequence[Case], folders: Sequence[Path]) -> dict[str, list[Row]]:
    """A row may have more variables than its case, since `defaultTest` adds some, if that leaves no doubt."""
    held: dict[Variables, list[Row]] = defaultdict(list)
    asked = {
        case.id: _comparable(({"input": case.input} if case.input else {}) | case.vars) for case in cases
    }
    known = set(asked.values())
    for row in rows:
        held[_spelling(row.vars, known, folders)].append(row)
    found = {variables: held.pop(variables) for variables in known if variables in held}
    shapes = {frozenset(name for name, _ in variables) for variables in known - set(found)}
    for names in sorted(shapes, key=lambda names: (-len(names), sorted(names))):
        wider = defaultdict(list)
        for variables in held:
            wider[frozenset(pair for pair in variables if pair[0] in names)].append(variables)
        for own in known - set(found):
            if own and len(own) == len(names) and len(wider[own]) == 1:
                found[own] = held.pop(wider[own][0])
    return {case.id: _with_its_affixes(found.get(asked[case.id], []), case) for case in cases}


def _spelling(variables: dict[str, Any], known: set[Variables], folders: Sequence[Path]) -> Variables:
    """A row keeps a file's name where its case has the text, and one variable's use of another unfilled."""
    if (as_kept := _comparable(variables)) in known:
        return as_kept
    variables = dict(variables)
    for name, value in variables.items():
        if is_reference(value):
            with suppress(RegressError):
                variables[name] = _text_of(one_file(value, folders, name))
    if (loaded := _comparable(variables)) in known:
        return loaded
    for name, value in variables.items():
        if isinstance(value, str) and is_template(value):
            with suppress(RegressError):
                variables[name] = render(value, variables)
    return filled if (filled := _comparable(variables)) in known else loaded


def _text_of(path: Path) -> str:
    return jsontext.as_text(content(path)) if path.suffix.lower() in YAML else read_text(path)


def _with_its_affixes(rows: list[Row], case: Case) -> list[Row]:
    """Tests that differ only in their prefix or suffix ask different things."""
    if len({row.affixes for row in rows}) < 2:
        return rows
    return [row for row in rows if row.affixes == (case.prefix, case.suffix)]


def _comparable(variables: dict[str, Any]) -> Variables:
    """promptfoo trims cells and files, a CSV cell is text where YAML has a number, and empty is as unset."""
    return frozenset((name.strip(), text) for name, value in variables.items() if (text := _plain(value)))


def _plain(value: Any) -> str:
    whole = int(value) if isinstance(value, float) and value.is_integer() else value
    return jsontext.as_text(whole).replace("\r\n", "\n").strip()
