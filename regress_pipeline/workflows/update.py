"""The next dataset version, drawn from what is new in the logs, with checks for new routes and tools."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from msgspec import Struct

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.comparison.entries import LoggedRequests
from regress_pipeline.comparison.inputs import Inputs
from regress_pipeline.config.project import Project
from regress_pipeline.config.writing import all_or_none
from regress_pipeline.datasets.sampling import drawing
from regress_pipeline.datasets.versions.accepted import next_version
from regress_pipeline.datasets.versions.building import build_golden
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.datasets.versions.manifest import Draw, draws_of
from regress_pipeline.errors import some
from regress_pipeline.formats.commented import Commented, plain
from regress_pipeline.formats.yaml_writing import YamlEditor
from regress_pipeline.model.case import OUTDATED, Case, by_route
from regress_pipeline.workflows.init.inference.checks import infer_checks
from regress_pipeline.workflows.init.inference.evidence import turns_of
from regress_pipeline.workflows.init.inference.look_ups import tool_kinds
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline.workflows.init.models import left_out
from regress_pipeline.workflows.init.project import drawn, inferred_routes, logged_requests, project_of
from regress_pipeline.workflows.init.routes import route_warnings, routes_to_do
from regress_pipeline.workflows.traffic import Traffic, measure_traffic


class Update(Struct, frozen=True):
    traffic: Traffic
    version: str | None = None
    """None if there was nothing to add."""
    added: int = 0
    edits: Sequence[str] = ()


def draft_update(inputs: Inputs) -> Update:
    """regress.yaml is changed last, and only by adding to it."""
    project, old, traffic = inputs.project, inputs.build_golden(), measure_traffic(inputs)
    version, editor = next_version(project, old.version), YamlEditor(project.source.path)
    kept = drawing.draw_settings(project, old.version).model_dump(
        include={"per_route", "conversations"}, exclude_none=True
    )
    editor.set(("datasets", version), {"extends": old.version, **kept, "only_new": True})
    if project.config.dataset:
        editor.set(("dataset",), version)
    draw, cases = drawn(project_of(project.root, editor.text, project.data), version, inputs.progress)
    if not (cases or traffic.changes):
        return Update(traffic)
    edits = _add_routes(editor, project, old, draw, cases)
    with all_or_none([project.golden_file(version), project.manifest_file(version)]):
        edited = project_of(project.root, editor.text, project.data)
        build_suite(edited, golden := build_golden(edited, version))
        editor.save()
    added = golden.cases[len(old.cases) :]
    return Update(traffic, version, len(added), [*edits, *_moved_on(added)])


def _add_routes(
    editor: YamlEditor, project: Project, old: GoldenSet, draw: Draw, cases: list[Case]
) -> list[str]:
    """A new route gets what `init` would give it. Gives what the user should know."""
    config, before, edits = project.config, by_route(old.cases), []
    literals = SafeLiterals(names_scrubbed=config.pii.names)
    unchecked = [case for case in cases if not config.route(case.route).checks]
    routes = inferred_routes(unchecked, draw, literals, refereed=config.referee is not None)
    for route in routes:
        if route.name in config.routes:
            for check in route.inferred.checks:
                _append(editor, route.name, check)
        else:
            editor.set(("routes", route.name), route.entry)
        edits.append(f"Inferred checks for {route.name}: {', '.join(route.inferred.rows)}.")
    for name, new in by_route(cases).items():
        if config.route(name).checks:
            edits += _add_tools(editor, project, name, before.get(name, []), new, literals)
            edits += _add_look_ups(editor, project, name, before.get(name, []), new, draw)
    edits += _allow_rounds(editor, project, draw)
    earlier = logged_requests(draws_of(project, old.version), before)
    requests = logged_requests([draw], [name for name in by_route(cases) if name not in before])
    for (model, entry), name in product(config.models.items(), requests.settings):
        if name not in entry.routes and (override := requests.override(model, entry, name, earlier)):
            editor.set(("models", model, "routes", name), Commented(override, "as logged"))
    for name, logged in logged_requests([draw], by_route(cases)).settings.items():
        then = earlier.settings.get(name)
        if then and (moved := sorted(key for key in {*logged, *then} if logged.get(key) != then.get(key))):
            edits.append(f"On {name}, the logged {some(moved)} changed. regress.yaml keeps what it had.")
    return [*edits, *route_warnings(draw, routes), *routes_to_do(routes), *left_out(requests)]


def _moved_on(cases: Sequence[Case]) -> Iterator[str]:
    for name in by_route(case for case in cases if (case.model_extra or {}).get(OUTDATED)):
        yield (
            f"Production's prompt or tools on {name} have changed. Each case is sent what was logged with "
            f"it, until you edit routes.{name}."
        )


def _append(editor: YamlEditor, route: str, check: Commented) -> None:
    if not check.suggested:
        editor.append(("routes", route, "checks"), check)


def _add_tools(
    editor: YamlEditor,
    project: Project,
    name: str,
    before: list[Case],
    new: list[Case],
    literals: SafeLiterals,
) -> list[str]:
    """What the new cases add to the inference is added. What the user removed or changed stays as it is."""
    route, refereed = project.config.route(name), project.config.referee_of(name) is not None
    old_tools, tools = (
        {call.name for c in turns_of(cases) for call in c.expect.tools or []} for cases in (before, new)
    )
    if not (tools := tools - old_tools):
        return []
    defined = {tool.name: tool for case in new for tool in case.tools or []}
    configured = {tool.name: tool for tool in route.tools or []}
    # Where a definition has changed too, the new cases keep their own tools, and the old ones need none.
    if route.tools is not None and all(
        defined.get(t.name, t) == t for case in before for t in case.tools or []
    ):
        for tool in sorted(tools & defined.keys() - configured.keys()):
            editor.append(("routes", name, "tools"), defined[tool].model_dump(exclude_none=True))
    inferred_before = infer_checks(before, literals, refereed=refereed).rows if before else []
    places = {entry.get("type"): place for place, entry in enumerate(route.checks)}
    for check in infer_checks([*before, *new], literals, refereed=refereed).checks:
        if (kind := check.value["type"]) not in ("tool-set", "tool-args", "arg-format"):
            continue
        if kind in places:
            _extend(editor, ("routes", name, "checks", places[kind]), plain(check.value), tools)
        elif kind not in inferred_before:
            _append(editor, name, check)
    lacking = sorted(tools - defined.keys() - configured.keys())
    to_do = f" The logs do not define {some(lacking)}: add that under routes.{name}.tools." * bool(lacking)
    return [f"Inferred checks on {name} for {some(sorted(tools))}.{to_do}"]


def _add_look_ups(
    editor: YamlEditor, project: Project, name: str, before: list[Case], new: list[Case], draw: Draw
) -> Iterator[str]:
    """Only tools that no earlier case knew, as the user may have taken another off the list."""
    known = {tool.name for case in before for tool in case.tools or []}
    known |= {call.name for case in turns_of(before) for call in case.expect.tools or []}
    known.update(project.config.route(name).read_only)
    found = [
        each for each in tool_kinds(turns_of(new), draw.annotated or {}).look_ups if each.value not in known
    ]
    if found and project.config.referee_of(name):
        for look_up in found:
            editor.append(("routes", name, "read_only"), look_up)
        yield f"Taken for look-ups on {name}, under `read_only`: {some([each.value for each in found])}."


def _allow_rounds(editor: YamlEditor, project: Project, draw: Draw) -> Iterator[str]:
    """Raises a `max_rounds` within which even production would not finish a new case."""
    needed = LoggedRequests({}, longest_turn=draw.longest_turn).max_rounds
    for name, model in project.config.models.items():
        if "max_rounds" in model.model_fields_set and model.max_rounds < (draw.longest_turn or 0):
            editor.set(("models", name, "max_rounds"), needed)
            yield f"Raised `max_rounds` of {name} to {needed}, for a turn of {draw.longest_turn} model calls."


def _extend(
    editor: YamlEditor, key: tuple[str | int, ...], inferred: dict[str, Any], tools: set[str]
) -> None:
    prefixes = tuple(f"{tool}." for tool in tools)
    for path in (path for path in inferred.get("free_text", []) if path.startswith(prefixes)):
        editor.append((*key, "free_text"), path)
    for path in (path for path in inferred.get("rules", {}) if path.startswith(prefixes)):
        editor.set((*key, "rules", path), inferred["rules"][path])
