"""From logs to regress.yaml and a draft golden set."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from pydantic import ValidationError

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.entries import LoggedRequests
from regress_pipeline.comparison.project import catalog_problems
from regress_pipeline.config.project import CONFIG_NAME, DataFolder, Project, data_folder
from regress_pipeline.config.schema import Config
from regress_pipeline.config.writing import all_or_none, require_absent
from regress_pipeline.datasets.sampling import drawing
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.manifest import Draw
from regress_pipeline.errors import LogSettingsError, NameModelError, RegressError, plural, some, with_fix
from regress_pipeline.formats.commented import Commented
from regress_pipeline.formats.validation import explain
from regress_pipeline.formats.yaml_writing import comment, yaml_text
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.logs.sources import find_logs
from regress_pipeline.logs.turn import SCHEMA
from regress_pipeline.model.attachments import attachments_of
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.reference import notes_on_invented
from regress_pipeline.progress import Progress
from regress_pipeline.storage.files import write_text
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline.workflows.init.log_settings import (
    log_patterns,
    mapped_columns,
    notes_on_columns,
    table_columns,
    usual_record,
)
from regress_pipeline.workflows.init.models import model_sections
from regress_pipeline.workflows.init.routes import InferredRoute, infer_route, route_warnings, routes_to_do
from regress_pipeline.workflows.init.starter_files import extra_files

VERSION = "v1.0.0"

_HEADING = (
    "Written by `regress init`, and yours to edit. The checks were inferred from the scrubbed cases in "
    "data/datasets/. Each contract was inferred from two thirds of the turns and tried on the third that was "
    "held out. `regress audit` shows what the checks catch."
)
_AS_FLAGS = "With `regress init`, these settings are --format, --column FIELD=COLUMN and --max-rejected."
_HAS_CONVERSATIONS = (
    "The logs hold conversations of several turns, and each case is one turn. To test whole conversations "
    "with a simulated user, run `regress init --conversations` in another folder."
)
_NO_MODELS_YET = {"baseline": "unknown", "models": {"unknown": {"provider": "openai"}}}


class InitOptions(Struct, frozen=True):
    logs: Sequence[str]
    baseline: str | None
    candidate: str | None
    names: bool
    ci: bool
    per_route: int
    columns: Sequence[str]
    log_keys: dict[str, Any]
    """Further keys of the `logs` section."""
    judge: str | bool = True
    """The referee's model, or whether to choose one."""
    conversations: bool = False


class InitResult(Struct, frozen=True):
    draw: Draw
    routes: list[InferredRoute]
    written: list[str]
    notes: list[str]
    to_do: list[str]


def start_project(root: Path, options: InitOptions, progress: Progress) -> InitResult:
    require_absent(root / CONFIG_NAME)
    if options.conversations:
        _require_a_user_and_a_baseline(options)
    logs: dict[str, Any] = {"paths": log_patterns(options.logs, root), **options.log_keys}
    sections: dict[str, Any] = {"logs": logs}
    if not options.names:
        sections["pii"] = Commented({"names": False}, "people's names are left in the cases")
    draws = {"per_route": options.per_route} | ({"conversations": True} if options.conversations else {})
    sections["datasets"] = {VERSION: Commented(draws, "the most cases to draw on a route")}
    project = project_of(root, yaml_text(sections | _NO_MODELS_YET))
    extras, remarks = extra_files(root, ci=options.ci)
    own = [root / CONFIG_NAME, project.golden_file(VERSION), project.manifest_file(VERSION)]
    for path in own:
        require_absent(path)
    assert project.config.logs is not None
    file, mapped = find_logs(project).files[0], mapped_columns(options.columns)
    columns = table_columns(file, project.config.logs, mapped)
    if not columns and (record := usual_record(file, project.config.logs)):
        logs["record"] = Commented(record, "where each record stands in what was logged")
    if columns:
        logs["columns"] = columns
        told = ", ".join(f"{field} from {column}" for field, column in columns.items())
        remarks.insert(0, f"Read as a table: {told}.")
    scratch = [project.data / "work", project.key_file().parent, project.attachments.folder]
    with all_or_none([*own, *scratch, *(root / name for name in extras)]):
        draw, cases = _draw(project_of(root, yaml_text(sections | _NO_MODELS_YET)), progress)
        literals = SafeLiterals(names_scrubbed=options.names)
        routes = inferred_routes(cases, draw, literals, refereed=bool(options.judge))
        requests = logged_requests([draw], [route.name for route in routes])
        models = model_sections(
            options.baseline, options.candidate, draw.models, requests, judge=options.judge
        )
        sections |= models.sections | {"routes": {route.name: route.entry for route in routes}}
        text = "\n".join(comment(_HEADING)) + "\n\n" + yaml_text(sections)
        project = project_of(root, text)
        require_absent(root / CONFIG_NAME)  # Scrubbing may have taken minutes.
        build_suite(project, build_golden(project, VERSION))
        for name, content in (extras | {CONFIG_NAME: text}).items():
            write_text(root / name, content)
    written = [CONFIG_NAME, project.shown(own[1]), *extras]
    invented = notes_on_invented(cases, project.config)
    assert project.config.logs is not None
    unused = notes_on_columns(find_logs(project).files, project.config.logs)
    notes = [*draw.notes, *unused, *route_warnings(draw, routes), *invented, *models.notes, *remarks]
    if not options.conversations and any(message.role == "user" for c in cases for message in c.history):
        notes.append(_HAS_CONVERSATIONS)
    if count := sum(bool(attachments_of(case)) for case in cases):
        notes.append(
            f"{plural(count, 'case has', 'cases have')} images or PDFs, which cannot be scrubbed. "
            "The models and the referee get them. "
            f"They are in {project.shown(project.attachments.folder)}/, which Git ignores."
        )
    return InitResult(draw, routes, written, notes, [*routes_to_do(routes), *models.to_do])


def _require_a_user_and_a_baseline(options: InitOptions) -> None:
    if not options.judge:
        raise RegressError(
            "--conversations needs a referee, whose model plays the user and reads the conversations. "
            "Remove --no-judge, or --conversations to test single turns."
        )
    if options.baseline == "logged":
        raise RegressError(
            "--conversations needs a baseline that can be asked, as both models talk to one simulated user. "
            "Name a model with --baseline, or remove --conversations to test single turns."
        )


def project_of(root: Path, text: str, data: DataFolder | None = None) -> Project:
    """A project whose regress.yaml is not on disk yet."""
    source = parse_yaml(root / CONFIG_NAME, text)
    try:
        config = Config.model_validate(source.data)
    except ValidationError as error:
        raise RegressError(f"In {CONFIG_NAME}, {explain(error, Config)[0]}") from None
    if problem := next(catalog_problems(config), None):
        raise RegressError(f"In {CONFIG_NAME}, {problem}")
    return Project(root, config, source, data or data_folder(root))


def _draw(project: Project, progress: Progress) -> tuple[Draw, list[Case]]:
    try:
        drawing.index_logs(project)
        return drawn(project, VERSION, progress)
    except LogSettingsError as error:
        raise with_fix(error, _AS_FLAGS) from None
    except NameModelError as error:
        raise with_fix(error, "With `regress init`, that is --no-names.") from None


def drawn(project: Project, version: str, progress: Progress) -> tuple[Draw, list[Case]]:
    try:
        scrubbed = drawing.scrub_logs(project, version, progress)
    finally:
        progress.close()
    if scrubbed.leaks:
        raise RegressError(
            f"A second scan found {plural(len(scrubbed.leaks), 'leak')}, so nothing was written: "
            f"{some(scrubbed.leaks)}. Take those turns out of the logs, and run again."
        )
    return scrubbed.draw, drawing.drawn_cases(project, version)


def logged_requests(draws: Sequence[Draw], routes: Iterable[str]) -> LoggedRequests:
    """A later draw outranks an earlier one."""
    settings = {route: own for draw in draws for route, own in (draw.requests or {}).items()}
    models = (model for draw in reversed(draws) for model in draw.models)
    return LoggedRequests(
        {route: settings.get(route, {}) for route in routes},
        next(models, None),
        draws[-1].longest_turn if draws else None,
    )


def inferred_routes(
    cases: Sequence[Case], draw: Draw, literals: SafeLiterals, *, refereed: bool
) -> list[InferredRoute]:
    routes = [
        infer_route(name, own, literals, draw.annotated or {}, refereed=refereed)
        for name, own in by_route(cases).items()
    ]
    for route in routes:
        if schema := (draw.requests or {}).get(route.name, {}).get(SCHEMA):
            route.entry[SCHEMA] = Commented(schema, "As logged.")
    return routes
