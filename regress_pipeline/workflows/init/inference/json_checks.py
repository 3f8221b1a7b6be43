"""The checks of a route that replies in JSON."""

from collections.abc import Collection, Iterator, Sequence

from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.yaml_writing import Commented
from regress_pipeline.model.case import Case
from regress_pipeline.workflows.init.inference.evidence import FOR_A_TYPE, Evidence
from regress_pipeline.workflows.init.inference.forms import tried
from regress_pipeline.workflows.init.inference.lengths import length_check
from regress_pipeline.workflows.init.inference.roles import Path, leaves, role_of
from regress_pipeline.workflows.init.inference.safe_literals import Discretion
from regress_pipeline.workflows.init.inference.shapes import schema_of, type_name

_MOSTLY = 0.8
_WHY_NOT = {
    "prose": "prose",
    "generated": "made up anew each time",
    "estimate": "a number that the input does not give",
}


def json_of(cases: Sequence[Case]) -> Evidence:
    return Evidence.of(cases, lambda case: [] if case.expect.json_ is None else [case.expect.json_])


def is_json_route(cases: Sequence[Case]) -> bool:
    return json_of(cases).turns >= _MOSTLY * len(cases)


def json_checks(cases: Sequence[Case], replies: Evidence, discretion: Discretion) -> Iterator[Commented]:
    values, strict = json_of(cases), replies.trial(_is_strict)
    told = strict.told("reply", "replies")
    if strict.fit >= _MOSTLY * strict.total:
        yield Commented({"type": "is-json"}, f"Bare JSON, with no code fence, as in {told}.")
    else:
        why = f"Only {told} were bare JSON, so your app seems to unwrap it. If not, remove `advisory`."
        yield Commented({"type": "is-json", "advisory": True}, why)
    # A check on a field fails a reply that lacks it, so the schema bounds the prose that is optional.
    prose = {
        path: texts
        for path, field in _fields(values, discretion)
        if (texts := field.only(str)).turns == values.turns and role_of(texts) == "prose"
    }
    yield _schema(values, discretion, prose.keys())
    yield from field_comparison(values, discretion)
    for path, texts in prose.items():
        yield from length_check(texts, ".".join(path))


def field_comparison(values: Evidence, discretion: Discretion) -> Iterator[Commented]:
    """It applies only where production gave JSON, so a route that sometimes does can have it too."""
    compared, left_out = [], []
    for path, field in _fields(values, discretion):
        if why := _why_not_compared(field):
            left_out.append(f"{'.'.join(path)} ({why})")
        else:
            distinct = plural(len(set(map(jsontext.dumps, field.values))), "different value")
            compared.append(
                Commented(".".join(path), f"{distinct} in {plural(field.turns, 'reply', 'replies')}")
            )
    others = f" Not compared: {', '.join(left_out)}." if left_out else ""
    if compared:
        yield Commented({"type": "fields", "value": compared}, f"These fields equal production's.{others}")
    else:
        yield Commented(
            {"type": "fields", "value": ["FIELD"]},
            f"No field has one right value, so nothing compares the content with production's.{others}",
            suggested=True,
        )


def _schema(values: Evidence, discretion: Discretion, counted: Collection[Path]) -> Commented:
    schema = schema_of(values, discretion, lambda path: path not in counted)
    if not schema:
        kinds = sorted(set(map(type_name, values.values)))
        few = f": {plural(values.turns, 'reply', 'replies')} cannot show more" * (values.turns < FOR_A_TYPE)
        schema = {"type": kinds[0] if len(kinds) == 1 else kinds}
        return Commented({"type": "json-schema", "value": schema}, f"Only the outer type{few}.")
    told = tried(schema, values).told("JSON reply", "JSON replies")
    return Commented({"type": "json-schema", "value": schema}, f"Has the shape of {told}.")


def _fields(values: Evidence, discretion: Discretion, path: Path = ()) -> Iterator[tuple[Path, Evidence]]:
    """The fields that a dotted path can name, down to plain values and lists."""
    for key, inner in discretion.fields(values).items():
        if inner.only(dict).sightings and "." not in key:
            yield from _fields(inner, discretion, (*path, key))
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
