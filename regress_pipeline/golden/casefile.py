"""Cases in a JSON Lines file."""

from collections.abc import Iterable
from pathlib import Path

from regress_pipeline.errors import RegressError
from regress_pipeline.golden.case import Case
from regress_pipeline.storage.jsonl import as_lines, read_records


def read_cases(path: Path) -> list[Case]:
    """Every case of a file, which must hold at least one, each under an id of its own."""
    lines: dict[str, int] = {}
    cases = []
    for line, case in read_records(path, Case):
        if case.id in lines:
            raise RegressError(
                f"{path}:{line}: duplicate case id {case.id!r}, first used on line {lines[case.id]}. "
                "Give each case an `id` of its own; "
                "cases with none are told apart by route, history and input."
            )
        lines[case.id] = line
        cases.append(case)
    if not cases:
        raise RegressError(f"{path}: the dataset is empty, and no cases can prove nothing. Add a case.")
    return cases


def cases_text(cases: Iterable[Case]) -> str:
    return as_lines(case.as_json() for case in cases)
