"""A route's checks, inferred from its cases: for tool calls, JSON, labels or prose."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.patterns import pattern
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.commented import Commented
from regress_pipeline.formats.paths import dotted, keys_of, walk
from regress_pipeline.model.calls import WRITTEN_CALL
from regress_pipeline.model.case import Case
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply
from regress_pipeline.workflows.init.inference.evidence import (
    FOR_A_LOOSE_CONTRACT,
    FOR_A_TYPE,
    Evidence,
    FieldPath,
    are_labels,
    leaves,
    role_of,
    turns_of,
    type_name,
    words,
)
from regress_pipeline.workflows.init.inference.prose import (
    always_written,
    floors,
    length_check,
    never_written,
    no_debris,
)
from regress_pipeline.workflows.init.inference.safe_literals import SafeLiterals
from regress_pipeline.workflows.init.inference.schemas import (
    declared_arguments,
    fixes_the_form,
    form_of,
    schema_fit,
    schema_of,
)

_WHY_FREE = {"prose": "worded by the model", "generated": "made up anew for each call"}

_READ = ", and the referee reads them"

_MOSTLY = 0.8
_WHY_NOT = {
    "prose": "prose",
    "generated": "made up anew each time",
    "estimate": "a number that the input does not give",
}

_MOST_COPIED_RULES = 30
"""Up to so many of a route's rules are copied from its tools' schemas, where they can be edited."""


@dataclass(frozen=True)
class InferredChecks:
    kind: str
    checks: list[Commented]

    @property
    def rows(self) -> list[str]:
        entries = (check.value for check in self.checks if not check.suggested)
        return list(dict.fromkeys(entry.get("name", entry["type"]) for entry in entries))


def infer_checks(cases: Sequence[Case], literals: SafeLiterals, *, refereed: bool = False) -> InferredChecks:
    """The checks for one route, from its logged `cases`. If `refereed`, there is a judge."""
    if any(case.logged_turns for case in cases):
        return InferredChecks("conversations", list(_conversation_checks(turns_of(cases))))
    cases = [case for case in cases if reference_of(case).is_trusted] or cases
    replies = Evidence.of(cases, lambda case: [case.expect.output or ""])
    uses_tools = any(case.expect.tools or case.tools for case in cases)
    written = [case for case in cases if _ends_in_text(case)]
    checks = list(_tool_checks(cases, literals, refereed)) if uses_tools else []
    if uses_tools and written:
        checks += _no_written_call(replies)
    if _is_json_route(cases):
        checks += _json_checks(cases, replies, literals, refereed)
        if any(role_of(plain) == "prose" for _, plain in leaves(_json_of(cases))):
            checks += never_written(replies, refereed=refereed, in_json=True)
            checks += [*always_written(written, literals), *floors(written)]
        return InferredChecks("tools, JSON" if uses_tools else "JSON", checks)
    if not (uses_tools or any(text.strip() for text in replies.values)):
        note = "The logs hold no reply on this route, so this check is a guess."
        return InferredChecks("no replies", [Commented({"type": "answered"}, note)])
    if toolless := [case for case in cases if not case.expect.tools]:
        answered = sum(bool((case.expect.output or "").strip()) for case in toolless)
        where = " where production called no tool" * uses_tools
        note = f"Replies with text{where}, as in {answered} of {plural(len(toolless), 'turn')}."
        checks.append(Commented({"type": "answered"}, note))
    if not uses_tools and _is_label_route(replies):
        return InferredChecks("labels", [*checks, _label_check(replies)])
    if (values := _json_of(cases)).turns > 1:
        checks += [check for check in _field_comparison(values, literals, refereed) if not check.suggested]
    if written and sum(map(bool, replies.values)) >= FOR_A_LOOSE_CONTRACT:
        checks += [*length_check(replies, refereed=refereed), *never_written(replies, refereed=refereed)]
    checks += [*always_written(written, literals), *floors(written)]
    if not refereed:
        checks += [*_grounding(cases), *[_preference()] * (not uses_tools)]
    return InferredChecks("tools" if uses_tools else "text", checks)


def _conversation_checks(turns: Sequence[Case]) -> Iterator[Commented]:
    """A conversation goes its own way, so only what holds for any call and any text can be asked of it."""
    replies = Evidence.of(turns, lambda turn: [turn.expect.output or ""])
    if any(turn.tools or turn.expect.tools for turn in turns):
        check: Any = parse_check({"type": "arg-format", "declared": True})
        fit = Evidence.of(turns, lambda turn: [turn] if turn.expect.tools else []).fit(
            lambda turn: check.assess(turn, Reply.of("", turn.expect.tools)).passed
        )
        if fit.holds(1) and any(turn.tools for turn in turns):
            note = (
                f"Each argument has the form that its tool's schema declares, as in {fit.describe('turn')}."
            )
            yield Commented({"type": "arg-format", "declared": True}, note)
        yield from _no_written_call(replies)
    yield from no_debris(replies)


def _ends_in_text(case: Case) -> bool:
    """Production wrote text, and a replay can get that far, as each of its calls has a result."""
    return bool((case.expect.output or "").strip()) and all(c.has_result for c in case.expect.tools or [])


def calls_by_tool(cases: Sequence[Case]) -> dict[str, Evidence]:
    """The arguments of each tool that was called."""

    def arguments(tool: str) -> Evidence:
        return Evidence.of(cases, lambda case: [c.args for c in case.expect.tools or [] if c.name == tool])

    return {tool: arguments(tool) for tool in sorted({c.name for x in cases for c in x.expect.tools or []})}


def _tool_checks(cases: Sequence[Case], literals: SafeLiterals, refereed: bool) -> Iterator[Commented]:
    calls, calling = calls_by_tool(cases), sum(bool(case.expect.tools) for case in cases)
    yield Commented(
        {"type": "tool-set"},
        f"Calls the same tools as production, which used some in {calling} of {plural(len(cases), 'turn')}.",
    )
    if not calls:
        return
    free: list[Commented] = []
    rules: dict[str, Commented] = {}
    copied: set[str] = set()
    fewest = FOR_A_TYPE if refereed else 1
    for tool, arguments in calls.items():
        declared = declared_arguments(tool, cases, literals)
        paths = {keys_of(path) for call in arguments.values for path, _ in walk(call)}
        nested = {dotted(path) for path in paths if len(path) > 1}  # A rule on `a.b` also names b inside a.
        for name, values in arguments.fields().items():
            if not literals.may_quote([name]):
                continue
            free += _free_text(f"{tool}.{name}", values, declared.get(name, {}), literals, fewest)
            if name not in nested and (rule := _rule(values, declared.get(name, {}), literals)):
                rules[f"{tool}.{name}"] = rule
                copied |= {f"{tool}.{name}"} if rule.value == declared.get(name) else set()
    count = plural(sum(len(arguments.observations) for arguments in calls.values()), "call")
    yield Commented(
        {"type": "tool-args"} | ({"free_text": free} if free else {}),
        f"Passes the arguments that production did in {count}."
        + f" Those in free_text may differ{_READ * refereed}." * bool(free),
    )
    if len(copied) > _MOST_COPIED_RULES:
        own = {name: rule for name, rule in rules.items() if name not in copied}
        entry = {"type": "arg-format", "declared": True} | ({"rules": own} if own else {})
        yield Commented(entry, "Each argument has the form that its tool's schema declares.")
    elif rules:
        yield Commented({"type": "arg-format", "rules": rules}, "Each argument has its form.")


def _no_written_call(replies: Evidence) -> Iterator[Commented]:
    if not any(map(pattern(WRITTEN_CALL).found_in, replies.values)):
        entry = {"type": "not-regex", "name": "formatting", "value": WRITTEN_CALL}
        yield Commented(entry, "No tool call is written as text, where it would run nothing.")


def _free_text(
    name: str, values: Evidence, declared: dict[str, Any], literals: SafeLiterals, fewest: int
) -> list[Commented]:
    """The parts of an argument that may differ, each on the evidence of at least `fewest` turns."""
    free = {}
    for path, plain in leaves(values):
        rule, role = declared, role_of(plain)
        for key in path:
            rule = rule.get("items", rule).get("properties", {}).get(key, {})
        if role not in _WHY_FREE or plain.turns < fewest or (role == "prose" and fixes_the_form(rule)):
            continue
        if path and not _are_fields(values, path, literals):
            path = ()  # Its keys are data, so the argument is named as a whole.
        distinct = plural(len(set(plain.values)), "different value")
        free[".".join([name, *path])] = f"{_WHY_FREE[role]}: {distinct} in {plural(plain.turns, 'turn')}"
    return [Commented(path, why) for path, why in free.items()]


def _are_fields(values: Evidence, path: Sequence[str], literals: SafeLiterals) -> bool:
    for key in path:
        while not values.fields() and values.items().observations:
            values = values.items()
        if key not in (fields := literals.fields(values)):
            return False
        values = fields[key]
    return True


def _rule(values: Evidence, declared: dict[str, Any], literals: SafeLiterals) -> Commented | None:
    if declared and (fit := schema_fit(declared, values)).matched >= 0.9 * fit.total:
        texts = values.only(str)
        is_open = not fixes_the_form(declared) and role_of(texts) != "prose"
        if is_open and (form := form_of(texts, literals, may_be_enum=False)):
            return Commented(
                declared | form, f"its schema, and {schema_fit(declared | form, values).describe('call')}"
            )
        return Commented(declared, f"its schema; fits {fit.matched} of {plural(fit.total, 'call')}")
    inferred = schema_of(values, literals)
    return Commented(inferred, schema_fit(inferred, values).describe("call")) if inferred else None


def _json_of(cases: Sequence[Case]) -> Evidence:
    return Evidence.of(cases, lambda case: [] if case.expect.json_ is None else [case.expect.json_])


def _is_json_route(cases: Sequence[Case]) -> bool:
    return _json_of(cases).turns >= _MOSTLY * len(cases)


def _json_checks(
    cases: Sequence[Case], replies: Evidence, literals: SafeLiterals, refereed: bool
) -> Iterator[Commented]:
    values, strict = _json_of(cases), replies.fit(_is_strict)
    summary = strict.describe("reply", "replies")
    if strict.matched >= _MOSTLY * strict.total:
        yield Commented({"type": "is-json"}, f"Bare JSON, with no code fence, as in {summary}.")
    else:
        why = f"Only {summary} were bare JSON, so your app seems to unwrap it. If not, remove `advisory`."
        yield Commented({"type": "is-json", "advisory": True}, why)
    # A check on a field fails a reply that lacks it, so the schema bounds the prose that is optional.
    prose = {
        path: texts
        for path, field in _fields(values, literals)
        if (texts := field.only(str)).turns == values.turns and role_of(texts) == "prose"
    }
    yield _schema(values, literals, lambda path: not refereed and path not in prose)
    yield from _field_comparison(values, literals, refereed)
    for path, texts in prose.items():
        yield from length_check(texts, ".".join(path), refereed=refereed)


def _field_comparison(values: Evidence, literals: SafeLiterals, refereed: bool) -> Iterator[Commented]:
    """The check that fields equal production's. It suits a route that gives JSON only sometimes, too."""
    compared, left_out = [], []
    for path, field in _fields(values, literals):
        if why := _why_not_compared(field):
            left_out.append(f"{'.'.join(path)} ({why})")
        else:
            distinct = plural(len(set(map(jsontext.dumps, field.values))), "different value")
            compared.append(
                Commented(".".join(path), f"{distinct} in {plural(field.turns, 'reply', 'replies')}")
            )
    others = f" These are not compared{_READ * refereed}: {', '.join(left_out)}." if left_out else ""
    if compared:
        yield Commented({"type": "fields", "value": compared}, f"These fields equal production's.{others}")
    else:
        yield Commented(
            {"type": "fields", "value": ["FIELD"]},
            f"No field has one right value, so none has to equal production's.{others}",
            suggested=True,
        )


def _schema(values: Evidence, literals: SafeLiterals, is_limited: Callable[[FieldPath], bool]) -> Commented:
    schema = schema_of(values, literals, is_limited)
    if not schema:
        kinds = sorted(set(map(type_name, values.values)))
        few = f": {plural(values.turns, 'reply', 'replies')} cannot show more" * (values.turns < FOR_A_TYPE)
        schema = {"type": kinds[0] if len(kinds) == 1 else kinds}
        return Commented({"type": "json-schema", "value": schema}, f"Only the outer type{few}.")
    summary = schema_fit(schema, values).describe("JSON reply", "JSON replies")
    return Commented({"type": "json-schema", "value": schema}, f"Has the shape of {summary}.")


def _fields(
    values: Evidence, literals: SafeLiterals, path: FieldPath = ()
) -> Iterator[tuple[FieldPath, Evidence]]:
    """The fields that a dotted path can name, down to plain values and lists."""
    for key, inner in literals.fields(values).items():
        if inner.only(dict).observations and "." not in key:
            yield from _fields(inner, literals, (*path, key))
        elif not (path and "." in key):
            yield (*path, key), inner


def _why_not_compared(field: Evidence) -> str | None:
    found = [plain for _, plain in leaves(field)]
    if all(value == "" for plain in found for value in plain.values):
        return "always empty"
    if why := next((_WHY_NOT[role] for role in map(role_of, found) if role != "exact"), None):
        return why
    several = any(len(each) > 1 for each in field.only(list).values)
    # What is taken from the input comes in the input's order.
    if several and not any(plain.share(lambda each: each.copied) >= _MOSTLY for plain in found):
        return "a list in no fixed order"
    return None


def _is_strict(text: str) -> bool:
    try:
        jsontext.loads(text)
    except jsontext.JsonError:
        return False
    return True


def _is_label_route(replies: Evidence) -> bool:
    texts = replies.values
    one_word = all(words(text) == 1 for text in texts) and role_of(replies) == "exact"
    return any(texts) and (one_word or are_labels(texts))


def _label_check(replies: Evidence) -> Commented:
    labels = plural(len(set(replies.values)), "different label")
    return Commented(
        {"type": "equals"},
        f"Equals production's reply: {labels} in {plural(replies.turns, 'reply', 'replies')}.",
    )


def _grounding(cases: Sequence[Case]) -> Iterator[Commented]:
    if count := sum(bool(case.variables.get("retrieval_context")) for case in cases):
        rubric = "Every fact in the output is supported by the retrieval_context, or else the output says so."
        note = (
            f"{plural(count, 'turn')} logged what was retrieved. A judge can check that replies keep to it."
        )
        yield Commented({"type": "llm-rubric", "name": "grounded", "value": rubric}, note, suggested=True)


def _preference() -> Commented:
    note = "No check above reads what a reply says. This does, given a judge under `judges`."
    return Commented({"type": "pairwise", "advisory": False}, note, suggested=True)
