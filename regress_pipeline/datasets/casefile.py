"""The cases of a file. Its name says whether it is a table, and its keys say whose format it has."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from regress_pipeline.config.project import Project
from regress_pipeline.config.schema import DatasetConfig
from regress_pipeline.datasets.files import deepeval, promptfoo_tests, review_csv, sheets
from regress_pipeline.datasets.files.attached import with_attachments
from regress_pipeline.datasets.files.columns import with_columns
from regress_pipeline.datasets.files.documents import Draft, Node, identified, read_document
from regress_pipeline.datasets.files.promptfoo_tests import CaseReader, Folders, Warn
from regress_pipeline.datasets.files.sheets import SHEETS, SheetRow, read_sheet
from regress_pipeline.errors import FileError, RegressError
from regress_pipeline.formats.csv_reading import require_no_workbook
from regress_pipeline.formats.jsonl import as_lines, read_objects
from regress_pipeline.logs.formats.bodies import may_be_a_body
from regress_pipeline.logs.rejects import UnusableError
from regress_pipeline.model.case import Case
from regress_pipeline.model.templates import names_in

_OUR_KEYS = Case.model_fields.keys() - {"vars"}
_OF_A_REQUEST = ("input", "input_attachments", "history", "system", "tools")


def read_dataset(project: Project, dataset: DatasetConfig, warn: Warn = lambda _: None) -> list[Case]:
    """The cases of a version's `file`."""
    assert dataset.file is not None
    path, columns = project.resolve(dataset.file), {str(k): v for k, v in (dataset.columns or {}).items()}
    folders = (project.root, path.parent)
    drafts = _drafts(path, CaseReader(warn, attaches=True), folders)
    cases = []
    for draft in with_columns(list(drafts), columns, prompted=_takes_variables(project)):
        if dataset.route is not None and not draft.fields.get("route"):
            draft = draft.updated({"route": dataset.route})
        cases.append(with_attachments(_without_bodies(draft), folders, project.attachments))
    return _at_least_one(path, cases)


def _takes_variables(project: Project) -> bool:
    """Whether a prompt names any, or a model may take any, as a service does."""
    models = project.config.models.values()
    if any(model.provider in ("recorded", "http") for model in models):
        return True
    prompts = [*project.config.routes.values(), *(own for model in models for own in model.routes.values())]
    return any(name != "input" for each in prompts for name in names_in(each.prompt or ""))


def read_cases(path: Path, root: Path | None = None, warn: Warn = lambda _: None) -> list[Case]:
    """A user's file, with no dataset's settings. Paths in it start at `root` or beside it."""
    drafts = _drafts(path, CaseReader(warn, attaches=False), (root or path.parent, path.parent))
    return _at_least_one(path, map(_without_bodies, drafts))


def read_golden(path: Path) -> list[Case]:
    """A version's own copy. Nothing in it is translated, as frozen manifests hold its hashes."""
    return _at_least_one(path, (Draft(f"{path}:{line}", row) for line, row in read_objects(path)))


def cases_text(cases: Iterable[Case]) -> str:
    return as_lines(case.as_json() for case in cases)


def _at_least_one(path: Path, drafts: Iterable[Draft]) -> list[Case]:
    if not (cases := identified(drafts)):
        raise FileError(f"{path}: the dataset is empty, and no cases can prove nothing.", "Add a case.")
    return cases


def _drafts(path: Path, reader: CaseReader, folders: Folders) -> Iterator[Draft]:
    require_no_workbook(path)
    if path.suffix.lower() in SHEETS:
        return _sheet_drafts(read_sheet(path), reader, folders)
    return _document_drafts(read_document(path), reader, folders)


def _sheet_drafts(rows: list[SheetRow], reader: CaseReader, folders: Folders) -> Iterator[Draft]:
    if not rows:
        return
    deepeval.refuse_conversation(rows[0].cells, rows[0].where)
    if review_csv.is_review(rows[0]):
        yield from (Draft(row.where, review_csv.from_review(row)) for row in rows)
    elif promptfoo_tests.is_promptfoo(rows[0]) or sheets.only_variables(rows[0]):
        yield from _promptfoo_rows(rows, reader, folders)
    elif deepeval.is_golden(rows[0].cells) and "input" in sheets.own_columns(rows[0]):
        for row in rows:
            filled = {name: cell for name, cell in row.cells.items() if cell.strip()}
            yield deepeval.from_golden(filled, row.where).updated(sheets.labels(row))
    else:
        for row in rows:
            fields = sheets.from_row(row)
            yield Draft(row.where, fields, may_repeat="input" not in fields)


def _promptfoo_rows(rows: list[SheetRow], reader: CaseReader, folders: Folders) -> Iterator[Draft]:
    """promptfoo's rows as drafts. To it `id` is just a variable, so that names the cases only if it can."""
    labels = list(map(sheets.labels, rows))
    ids = [label["id"] for label in labels if "id" in label]
    repeated = len(set(ids)) < len(ids)
    for row, label in zip(rows, labels, strict=True):
        drafts = list(reader.drafts(promptfoo_tests.row_as_test(row, reader.warn), folders))
        if repeated or len(drafts) > 1:
            label.pop("id", None)
        for draft in drafts:
            tags = [*draft.fields.get("tags", []), *label.get("tags", [])]
            yield draft.updated(label | ({"tags": tags} if tags else {}))


def _document_drafts(document: Node, reader: CaseReader, folders: Folders) -> Iterator[Draft]:
    top = document.value
    if isinstance(top, dict) and "input" not in top:
        if "scenarios" in top:
            where = document.child("scenarios").where
            raise RegressError(f"{where}: `scenarios` are not supported. Write them out as `tests`.")
        if "tests" in top:
            yield from reader.drafts(document.child("tests"), folders, document.child("defaultTest"))
            return
        document = document.child("goldens") if "goldens" in top else document
    for node in document.items():
        if _is_promptfoo(node.value):
            yield from reader.drafts(node, folders)
            continue
        node.mapping("a case")
        if "assert" in (row := node.value or {}):
            raise RegressError(
                f"{node.where}: mixes promptfoo's `assert` with our keys. Rename it `checks`, "
                "or move what is asked under `vars`."
            )
        deepeval.refuse_conversation(row, node.where)
        golden = deepeval.is_golden(row)
        yield deepeval.from_golden(row, node.where) if golden else Draft(node.where, row)


def _is_promptfoo(row: Any) -> bool:
    if not isinstance(row, dict):
        return promptfoo_tests.is_reference(row)
    ours = row.keys() & _OUR_KEYS
    if "assert" in row:
        return ours <= set(promptfoo_tests.LABELS)
    return not ours and not row.keys().isdisjoint(promptfoo_tests.KEYS)


def _without_bodies(draft: Draft) -> Draft:
    """A draft with any API body or messages read: the last user message is its input, the rest history."""
    asked, answered = draft.fields.get("input"), draft.fields.get("expected_output")
    if not (may_be_a_body(asked) or may_be_a_body(answered)):
        return draft
    from regress_pipeline.logs.formats.traces import read_bodies  # It brings pyarrow, which is slow to load.

    try:
        read = read_bodies(asked, answered)
    except UnusableError as cause:
        raise RegressError(
            f"{draft.where}: holds messages or an API's body, but {cause}. "
            "Write the question as `input`, and the messages before it as `history`."
        ) from None
    fields = {key: value for key, value in read.items() if key in _OF_A_REQUEST}
    if "output" in read:
        fields["expected_output"] = read["output"]
    if read.get("tool_calls") and isinstance(expect := draft.fields.get("expect") or {}, dict):
        fields["expect"] = {"tools": read["tool_calls"]} | expect
    return draft.updated(fields)
