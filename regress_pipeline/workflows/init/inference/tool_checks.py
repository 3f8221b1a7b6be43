"""The checks of a route on which production called tools, or was offered some."""

from collections.abc import Iterator, Sequence
from typing import Any

from regress_pipeline.errors import plural
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.declared import declared_arguments, fixes_the_form
from regress_pipeline.workflows.init.inference.evidence import Evidence
from regress_pipeline.workflows.init.inference.forms import form_of, tried
from regress_pipeline.workflows.init.inference.roles import leaves, role_of
from regress_pipeline.workflows.init.inference.safe_literals import Discretion
from regress_pipeline.workflows.init.inference.shapes import schema_of

_WHY_FREE = {"prose": "worded by the model", "generated": "made up anew for each call"}


def calls_by_tool(cases: Sequence[Case]) -> dict[str, Evidence]:
    """The arguments of each tool that was called."""

    def arguments(tool: str) -> Evidence:
        return Evidence.of(cases, lambda case: [c.args for c in case.expect.tools or [] if c.name == tool])

    return {tool: arguments(tool) for tool in sorted({c.name for x in cases for c in x.expect.tools or []})}


def tool_checks(cases: Sequence[Case], discretion: Discretion) -> Iterator[Commented]:
    calls, calling = calls_by_tool(cases), sum(bool(case.expect.tools) for case in cases)
    yield Commented(
        {"type": "tool-set"},
        f"Calls the same tools as production, which used some in {calling} of {plural(len(cases), 'turn')}.",
    )
    if not calls:
        return
    free: list[Commented] = []
    rules: dict[str, Commented] = {}
    for tool, arguments in calls.items():
        declared = declared_arguments(tool, cases, discretion)
        for name, values in arguments.fields().items():
            if not discretion.may_quote([name]):
                continue
            free += _free_text(f"{tool}.{name}", values, declared.get(name, {}), discretion)
            if rule := _rule(values, declared.get(name, {}), discretion):
                rules[f"{tool}.{name}"] = rule
    count = plural(sum(len(arguments.sightings) for arguments in calls.values()), "call")
    yield Commented(
        {"type": "tool-args"} | ({"free_text": free} if free else {}),
        f"Passes the arguments that production did in {count}."
        + " Those in free_text may differ." * bool(free),
    )
    if rules:
        yield Commented({"type": "arg-format", "rules": rules}, "Each argument has its form.")


def _free_text(
    name: str, values: Evidence, declared: dict[str, Any], discretion: Discretion
) -> list[Commented]:
    free = {}
    for path, plain in leaves(values):
        rule, role = declared, role_of(plain)
        for key in path:
            rule = rule.get("items", rule).get("properties", {}).get(key, {})
        if role not in _WHY_FREE or (role == "prose" and fixes_the_form(rule)):
            continue
        if path and not _are_fields(values, path, discretion):
            path = ()  # Its keys are data, so the argument is named as a whole.
        distinct = plural(len(set(plain.values)), "different value")
        free[".".join([name, *path])] = f"{_WHY_FREE[role]}: {distinct} in {plural(plain.turns, 'turn')}"
    return [Commented(path, why) for path, why in free.items()]


def _are_fields(values: Evidence, path: Sequence[str], discretion: Discretion) -> bool:
    for key in path:
        while not values.fields() and values.items().sightings:
            values = values.items()
        if key not in (fields := discretion.fields(values)):
            return False
        values = fields[key]
    return True


def _rule(values: Evidence, declared: dict[str, Any], discretion: Discretion) -> Commented | None:
    if declared and (trial := tried(declared, values)).fit >= 0.9 * trial.total:
        texts = values.only(str)
        is_open = not fixes_the_form(declared) and role_of(texts) != "prose"
        if is_open and (form := form_of(texts, discretion, may_be_enum=False)):
            return Commented(
                declared | form, f"its schema, and {tried(declared | form, values).told('call')}"
            )
        return Commented(declared, f"its schema; fits {trial.fit} of {plural(trial.total, 'call')}")
    inferred = schema_of(values, discretion)
    return Commented(inferred, tried(inferred, values).told("call")) if inferred else None
