"""An entry of `routes`: its inferred checks, and as much of its request as was logged."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from msgspec import Struct

from regress_pipeline.datasets.versions.manifest import Draw
from regress_pipeline.errors import plural, some
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.commented import Commented
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.case import Case
from regress_pipeline.model.templates import names_in, values_in
from regress_pipeline.privacy.finder import enum_values
from regress_pipeline.workflows.init.inference.checks import InferredChecks, calls_by_tool, infer_checks
from regress_pipeline.workflows.init.inference.evidence import FOR_A_TIGHT_CONTRACT, turns_of
from regress_pipeline.workflows.init.inference.look_ups import read_only, tool_kinds
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline.workflows.init.inference.schemas import schema_of
from regress_pipeline.workflows.init.inference.templates import shared_template

_LONGEST_TOOLS = 4000
"""Characters of JSON, which come to about 100 lines of regress.yaml."""


class InferredRoute(Struct, frozen=True):
    name: str
    cases: int
    inferred: InferredChecks
    entry: dict[str, Any]
    lacks_system: bool
    lacks_tools: list[str]
    example: Case


def infer_route(
    name: str, drawn: Sequence[Case], literals: SafeLiterals, annotated: Mapping[str, bool], *, refereed: bool
) -> InferredRoute:
    inferred, cases = infer_checks(drawn, literals, refereed=refereed), turns_of(drawn)
    lacks_system = not any(
        c.system or any(m.role in ("system", "developer") for m in c.history) for c in cases
    )
    lacks_tools = sorted({tool for case in cases for tool in case.lacking_tools(case.tools or [])})
    entry: dict[str, Any] = {"checks": inferred.checks}
    if lacks_system:
        entry["system"] = Commented(
            "YOUR PROMPT", "The logs hold no system prompt. Add yours, or `system_file`.", True
        )
    else:
        systems = [case.system or "" for case in drawn]
        entry |= _templated("system", systems) or _shared(
            "system", [s or None for s in systems], "system prompt"
        )
    taken = names_in(entry["system"].value) if "system" in entry else set()
    prompt = _templated("prompt", [case.input for case in cases], taken)
    if prompt and "\n" in prompt["prompt"].value and not any(case.logged_turns for case in drawn):
        entry |= prompt  # People's own questions may be alike too, but then have one line.
    if lacks_tools:
        note = "The logs do not define these tools. Uncomment this sketch, and put in your own definitions."
        entry["tools"] = Commented(_sketches(cases, literals), note, suggested=True)
    else:
        offered = [[tool.model_dump(exclude_none=True) for tool in case.tools or []] for case in cases]
        if min(len(jsontext.dumps(tools)) for tools in offered) > _LONGEST_TOOLS:
            note = "The tools' definitions are long, so they stay with the cases. This would replace them."
            entry["tools"] = Commented([], note, suggested=True)
        elif not literals.has_stand_in(enum_values(offered)):
            entry |= _shared("tools", offered, "set of tools")
    entry |= read_only(tool_kinds(cases, annotated), refereed=refereed)
    example = max(drawn, key=lambda case: bool(case.expect.tools or case.logged_turns[1:]))
    return InferredRoute(name, len(drawn), inferred, entry, lacks_system, lacks_tools, example)


def routes_to_do(routes: Sequence[InferredRoute]) -> list[str]:
    to_do = [
        f"Define {some(route.lacks_tools)} under routes.{route.name}.tools. A sketch is there, commented out."
        for route in routes
        if route.lacks_tools
    ]
    if unsent := [route.name for route in routes if _lacks_its_sources(route.example)]:
        to_do.append(
            f"Only judges see the retrieved text on {some(unsent)}. For the models to get it too, give the "
            "route a `prompt` with {{retrieval_context}} and {{input}}, or make your service the model."
        )
    if bare := [f"routes.{route.name}.system" for route in routes if route.lacks_system]:
        to_do.insert(0, f"The logs hold no system prompt. If your app sends one, put it in {some(bare)}.")
    return to_do


def _lacks_its_sources(case: Case) -> bool:
    """Whether the text that was retrieved for it is in no part of its request."""
    sent = jsontext.dumps([case.system, case.input, [call.result for call in case.expect.tools or []]])
    passages = listed(case.variables.get("retrieval_context"))
    return bool(passages) and not any(jsontext.dumps(passage)[1:-1][:40] in sent for passage in passages)


def route_warnings(draw: Draw, routes: Sequence[InferredRoute]) -> list[str]:
    notes = []
    if thin := [route.name for route in routes if route.cases < FOR_A_TIGHT_CONTRACT]:
        notes.append(f"Under {FOR_A_TIGHT_CONTRACT} cases, so the contracts are loose, on: {some(thin)}.")
    unread = [r.name for r in routes if any(check.value["type"] == "pairwise" for check in r.inferred.checks)]
    if unread:
        notes.append(f"Only a judge can check what replies say on: {some(unread)}. One is suggested there.")
    if silent := [route.name for route in routes if route.inferred.kind == "no replies"]:
        notes.append(f"The logs hold no reply, so nothing could be inferred, on: {some(silent)}.")
    if len(draw.models) > 1:
        notes.append(
            f"The cases expect what {plural(len(draw.models), 'model')} did: {some(list(draw.models), 3)}. "
            "To keep one, set `logs.filter.models` and run `regress golden --redraw`."
        )
    return notes


def _templated(key: str, texts: Sequence[str], taken: Collection[str] = ()) -> dict[str, Commented]:
    if (template := shared_template(texts, taken)) is None:
        return {}
    fit = sum(bool(values_in(template, text)) for text in texts)
    note = f"With each case's `vars`, this gives what was logged in {fit} of {plural(len(texts), 'turn')}."
    return {key: Commented(template, note + " The others keep their own." * (fit < len(texts)))}


def _shared(key: str, logged: Sequence[Any], what: str) -> dict[str, Commented]:
    """A route's key for what every turn was sent, so that it can be edited. What varies stays with cases."""
    versions = {jsontext.digest(each) for each in logged}
    if not any(logged):
        return {}
    if len(versions) == 1:
        return {key: Commented(logged[0], f"As logged in {plural(len(logged), 'turn')}, and scrubbed.")}
    note = f"The {what} varies ({len(versions)} versions), so each case has its own. This would replace them."
    return {key: Commented([] if key == "tools" else "YOUR PROMPT", note, suggested=True)}


def _sketches(cases: Sequence[Case], literals: SafeLiterals) -> list[dict[str, Any]]:
    """Draft definitions of the tools. Logged ones are included, as a route's replace its cases' own."""
    tools = {tool.name: tool.model_dump(exclude_none=True) for case in cases for tool in case.tools or []}
    for name, arguments in calls_by_tool(cases).items():
        properties = {key: schema_of(each, literals) for key, each in literals.fields(arguments).items()}
        parameters = {"type": "object", "properties": properties}
        tools.setdefault(name, {"name": name, "description": "WHAT IT DOES", "parameters": parameters})
    return list(tools.values())
