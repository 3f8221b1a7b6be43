"""A route's checks, inferred from its cases: for tool calls, JSON, labels or prose."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from regress_pipeline.checks.catalog import parse_check
from regress_pipeline.checks.patterns import pattern
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.commented import Commented
from regress_pipeline.formats.json_extraction import NO_JSON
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
_AS_DECLARED = "Each argument has the form that its tool's schema declares"
_GROUNDED = "Every fact in the output is supported by the retrieval_context, or else the output says so."

_MOSTLY = 0.8
_WHY_NOT = {
    "prose": "prose",
    "generated": "made up anew each time",
    "estimate": "a number that the input does not give",
}

_MOST_COPIED_RULES = 30
"""Up to so many of a route's rules are copied from its tools' schemas, where they can be edited."""


class InferredChecks(Struct, frozen=True):
    kind: str
    checks: list[Commented]

    @property
    def rows(self) -> list[str]:
        entries = (check.value for check in self.checks if not check.suggested)
        return list(dict.fromkeys(entry.get("name", entry["type"]) for entry in entries))


def infer_checks(cases: Sequence[Case], literals: SafeLiterals, *, refereed: bool = False) -> InferredChecks:
    """The checks for one route, from its logged `cases`. If `refereed`, there is a judge."""
    if any(case.logged_turns for case in cases):
        return InferredChecks(
            "conversations", list(_Route(turns_of(cases), literals, refereed).conversations())
        )
    trusted = [case for case in cases if reference_of(case).is_trusted]
    return _Route(trusted or cases, literals, refereed).single_turns()


class _Route:
    def __init__(self, cases: Sequence[Case], literals: SafeLiterals, refereed: bool) -> None:
        self.cases, self.literals, self.refereed = cases, literals, refereed
        self.uses_tools = any(case.expect.tools or case.tools for case in cases)
        self.replies = Evidence.of(cases, lambda case: [case.expect.output or ""])
        self.json = Evidence.of(cases, lambda case: [] if case.expect.json_ is None else [case.expect.json_])
        self.fields = dict(_fields(self.json, literals))

    def conversations(self) -> Iterator[Commented]:
        """A conversation goes its own way, so only what holds for any call and any text is asked of it."""
        if self.uses_tools:
            check: Any = parse_check(entry := {"type": "arg-format", "declared": True})
            calling = Evidence.of(self.cases, lambda turn: [turn] if turn.expect.tools else [])
            fit = calling.fit(lambda turn: check.assess(turn, Reply.of("", turn.expect.tools)).passed)
            if fit.holds(1) and any(turn.tools for turn in self.cases):
                yield Commented(entry, f"{_AS_DECLARED}, as in {fit.describe('turn')}.")
            yield from self._no_written_call()
        yield from no_debris(self.replies)

    def single_turns(self) -> InferredChecks:
        cases, replies, refereed, uses_tools = self.cases, self.replies, self.refereed, self.uses_tools
        written = [case for case in cases if _ends_in_text(case)]
        checks = list(self._tool_checks()) if uses_tools else []
        if uses_tools and written:
            checks += self._no_written_call()
        if self.json.turns >= _MOSTLY * len(cases):
            checks += self._json_checks()
            if any(role_of(plain) == "prose" for _, plain in leaves(self.json)):
                checks += never_written(replies, refereed=refereed, in_json=True)
                checks += [*always_written(written, self.literals), *floors(written)]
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
            note = f"Equals production's reply: {_variety(replies, 'label')}."
            return InferredChecks("labels", [*checks, Commented({"type": "equals"}, note)])
        if self.json.turns > 1 and not (comparison := self._field_comparison()).suggested:
            checks.append(comparison)
        if written and sum(map(bool, replies.values)) >= FOR_A_LOOSE_CONTRACT:
            checks += [*length_check(replies, refereed=refereed), *never_written(replies, refereed=refereed)]
        checks += [*always_written(written, self.literals), *floors(written)]
        if not refereed:
            checks += self._for_a_judge()
        return InferredChecks("tools" if uses_tools else "text", checks)

    def _tool_checks(self) -> Iterator[Commented]:
        calls, calling = calls_by_tool(self.cases), sum(bool(case.expect.tools) for case in self.cases)
        share = f"{calling} of {plural(len(self.cases), 'turn')}"
        yield Commented(
            {"type": "tool-set"}, f"Calls the same tools as production, which used some in {share}."
        )
        if not calls:
            return
        free: list[Commented] = []
        rules: dict[str, Commented] = {}
        copied: set[str] = set()
        for tool, arguments in calls.items():
            declared = declared_arguments(tool, self.cases, self.literals)
            paths = {keys_of(path) for call in arguments.values for path, _ in walk(call)}
            nested = {dotted(path) for path in paths if len(path) > 1}  # A rule on `a.b` also names b in a.
            for name, values in arguments.fields().items():
                if not self.literals.may_quote([name]):
                    continue
                free += self._free_text(f"{tool}.{name}", values, declared.get(name, {}))
                if name not in nested and (rule := self._rule(values, declared.get(name, {}))):
                    rules[f"{tool}.{name}"] = rule
                    copied |= {f"{tool}.{name}"} if rule.value == declared.get(name) else set()
        count = plural(sum(len(arguments.observations) for arguments in calls.values()), "call")
        yield Commented(
            {"type": "tool-args"} | ({"free_text": free} if free else {}),
            f"Passes the arguments that production did in {count}."
            + f" Those in free_text may differ{_READ * self.refereed}." * bool(free),
        )
        if len(copied) > _MOST_COPIED_RULES:
            own = {name: rule for name, rule in rules.items() if name not in copied}
            entry = {"type": "arg-format", "declared": True} | ({"rules": own} if own else {})
            yield Commented(entry, f"{_AS_DECLARED}.")
        elif rules:
            yield Commented({"type": "arg-format", "rules": rules}, "Each argument has its form.")

    def _no_written_call(self) -> Iterator[Commented]:
        if not any(map(pattern(WRITTEN_CALL).found_in, self.replies.values)):
            entry = {"type": "not-regex", "name": "formatting", "value": WRITTEN_CALL}
            yield Commented(entry, "No tool call is written as text, where it would run nothing.")

    def _free_text(self, name: str, values: Evidence, declared: dict[str, Any]) -> list[Commented]:
        """The parts of an argument that may differ."""
        free, fewest = {}, FOR_A_TYPE if self.refereed else 1
        named = dict(leaves(values, self.literals.fields))
        for path, plain in leaves(values):
            rule, role = declared, role_of(plain)
            for key in path:
                rule = rule.get("items", rule).get("properties", {}).get(key, {})
            if role not in _WHY_FREE or plain.turns < fewest or (role == "prose" and fixes_the_form(rule)):
                continue
            if path and path not in named:
                path = ()  # Its keys are data, so the argument is named as a whole.
            distinct = plural(len(set(plain.values)), "different value")
            free[dotted((name, *path))] = f"{_WHY_FREE[role]}: {distinct} in {plural(plain.turns, 'turn')}"
        return [Commented(path, why) for path, why in free.items()]

    def _rule(self, values: Evidence, declared: dict[str, Any]) -> Commented | None:
        if declared and (fit := schema_fit(declared, values)).matched >= 0.9 * fit.total:
            texts = values.only(str)
            is_open = not fixes_the_form(declared) and role_of(texts) != "prose"
            if is_open and (form := form_of(texts, self.literals, may_be_enum=False)):
                rule = declared | form
                return Commented(rule, f"its schema, and {schema_fit(rule, values).describe('call')}")
            return Commented(declared, f"its schema; fits {fit.matched} of {plural(fit.total, 'call')}")
        inferred = schema_of(values, self.literals)
        return Commented(inferred, schema_fit(inferred, values).describe("call")) if inferred else None

    def _json_checks(self) -> Iterator[Commented]:
        strict = self.replies.fit(lambda text: jsontext.loads_or(text, NO_JSON) is not NO_JSON)
        summary = strict.describe("reply", "replies")
        if strict.matched >= _MOSTLY * strict.total:
            yield Commented({"type": "is-json"}, f"Bare JSON, with no code fence, as in {summary}.")
        else:
            why = f"Only {summary} were bare JSON, so your app seems to unwrap it. If not, remove `advisory`."
            yield Commented({"type": "is-json", "advisory": True}, why)
        # A check on a field fails a reply that lacks it, so the schema bounds the prose that is optional.
        prose = {
            path: texts
            for path, field in self.fields.items()
            if (texts := field.only(str)).turns == self.json.turns and role_of(texts) == "prose"
        }
        if schema := schema_of(
            self.json, self.literals, lambda path: not self.refereed and path not in prose
        ):
            note = f"Has the shape of {schema_fit(schema, self.json).describe('JSON reply', 'JSON replies')}."
        else:
            kinds, turns = sorted(set(map(type_name, self.json.values))), self.json.turns
            few = f": {plural(turns, 'reply', 'replies')} cannot show more" * (turns < FOR_A_TYPE)
            schema, note = {"type": kinds[0] if len(kinds) == 1 else kinds}, f"Only the outer type{few}."
        yield Commented({"type": "json-schema", "value": schema}, note)
        yield self._field_comparison()
        for path, texts in prose.items():
            yield from length_check(texts, dotted(path), refereed=self.refereed)

    def _field_comparison(self) -> Commented:
        """The check that fields equal production's. It suits a route that gives JSON only sometimes, too."""
        compared, left_out = [], []
        for path, field in self.fields.items():
            if why := _why_not_compared(field):
                left_out.append(f"{dotted(path)} ({why})")
            else:
                compared.append(Commented(dotted(path), _variety(field, "value")))
        others = f" These are not compared{_READ * self.refereed}: {', '.join(left_out)}." if left_out else ""
        if compared:
            return Commented(
                {"type": "fields", "value": compared}, f"These fields equal production's.{others}"
            )
        note = f"No field has one right value, so none has to equal production's.{others}"
        return Commented({"type": "fields", "value": ["FIELD"]}, note, suggested=True)

    def _for_a_judge(self) -> Iterator[Commented]:
        if count := sum(bool(case.variables.get("retrieval_context")) for case in self.cases):
            entry = {"type": "llm-rubric", "name": "grounded", "value": _GROUNDED}
            note = "logged what was retrieved. A judge can check that replies keep to it."
            yield Commented(entry, f"{plural(count, 'turn')} {note}", suggested=True)
        if not self.uses_tools:
            note = "No check above reads what a reply says. This does, given a judge under `judges`."
            yield Commented({"type": "pairwise", "advisory": False}, note, suggested=True)


def _ends_in_text(case: Case) -> bool:
    """Production wrote text, and a replay can get that far, as each of its calls has a result."""
    return bool((case.expect.output or "").strip()) and all(c.has_result for c in case.expect.tools or [])


def calls_by_tool(cases: Sequence[Case]) -> dict[str, Evidence]:
    """The arguments of each tool that was called."""

    def arguments(tool: str) -> Evidence:
        return Evidence.of(cases, lambda case: [c.args for c in case.expect.tools or [] if c.name == tool])

    return {tool: arguments(tool) for tool in sorted({c.name for x in cases for c in x.expect.tools or []})}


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


def _is_label_route(replies: Evidence) -> bool:
    texts = replies.values
    one_word = all(words(text) == 1 for text in texts) and role_of(replies) == "exact"
    return any(texts) and (one_word or are_labels(texts))


def _variety(values: Evidence, noun: str) -> str:
    distinct = plural(len(set(map(jsontext.dumps, values.values))), f"different {noun}")
    return f"{distinct} in {plural(values.turns, 'reply', 'replies')}"
