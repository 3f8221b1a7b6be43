"""JSON Schemas in checks: refused at load when wrong, and never resolved over the network."""

import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from regress_pipeline.checks.patterns import pattern
from regress_pipeline.errors import RegressError, nearest, suggest
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import clip, show
from regress_pipeline.formats.paths import JsonPath, show_path
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.model.finding import Finding

_ALSO_KEYWORDS = {
    *("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary", "$comment"),
    *("$defs", "definitions", "components", "then", "else", "minContains", "maxContains", "nullable"),
    *("title", "description", "default", "example", "examples", "deprecated", "readOnly", "writeOnly"),
    *("contentEncoding", "contentMediaType", "contentSchema", "discriminator", "propertyOrdering"),
    *("exclusiveMinimum", "exclusiveMaximum"),
}
_BY_NAME = {"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
_FORMATS = {
    "email": r"[^\s@]++@(?:[^\s@.]++\.)++[^\s@.]++",
    "hostname": r"(?=.{1,253}\.?\Z)(?:[a-zA-Z0-9](?:[-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?(?:\.|\Z))++",
    "duration": r"P(?=.)(?:\d+W|(?:\d+Y)?(?:\d+M)?(?:\d+D)?(?:T(?=\d)(?:\d+H)?(?:\d+M)?(?:\d+S)?)?)",
}
_OPENAPI_LABELS = {"int32", "int64", "float", "double", "byte", "binary", "password"}
_DATA = {"const", "enum", "default", "example", "examples", "dependentRequired"}


class Schema:
    def __init__(self, source: Any) -> None:
        from jsonschema import Draft7Validator, Draft202012Validator, SchemaError, validators
        from referencing import Registry

        if not isinstance(source, dict):
            raise ValueError("should be a JSON Schema, such as {type: object}.")
        own = jsontext.loads(jsontext.dumps(source))
        parts = list(_parts(own))
        default = Draft7Validator if any(map(_is_draft_7, parts)) else Draft202012Validator
        named = isinstance(own.get("$schema"), str)
        dialect = _with_our_patterns(validators.validator_for(own, default=default) if named else default)
        try:
            dialect.check_schema(own, format_checker=dialect.FORMAT_CHECKER)
        except SchemaError as error:
            cause = f"{error.instance} {error.cause}" if error.cause else f"{error.message}."
            raise ValueError(f"is not a valid JSON Schema at {error.json_path}: {cause}") from None
        if {"unevaluatedProperties", "patternProperties"} <= {key for part in parts for key in part}:
            raise ValueError(
                "has `unevaluatedProperties` with `patternProperties`, which cannot be run within a time "
                "limit. Use `additionalProperties`."
            )
        for part in parts:
            part.pop("$schema", None)  # It would bring the stock validator back.
            if part.get("nullable") is True and isinstance(part.get("type"), str):
                part["type"] = [part["type"], "null"]
        _refuse_what_checks_nothing(own, dialect)
        self.source = source
        self._validator = dialect(own, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def violations(self, value: Any, path: JsonPath = (), tool: str | None = None) -> list[Finding]:
        """`path` and `tool` say where the value stands, if it is an argument."""
        found = []
        for error in self._validator.iter_errors(value):
            start = "" if tool is None else show_path((tool, *path))
            where = (start + error.json_path.removeprefix("$")).removeprefix(".")
            cause = clip(error.message.replace(repr(error.instance), show(error.instance), 1), 240)
            kind, rule = "schema", {error.validator: error.validator_value} if error.validator else False
            if error.validator == "pattern":
                kind, rule = "pattern", error.validator_value
            actual = None if isinstance(error.instance, dict | list) else error.instance
            sentence = f"{where}: {cause}" if where else cause
            found.append(Finding(kind, sentence, rule, actual, (*path, *error.absolute_path), tool))
        return found


def _parts(value: Any) -> Iterator[dict[str, Any]]:
    """Every mapping that may be a schema, also under a key that only a `$ref` gives meaning to."""
    if isinstance(value, list):
        for inner in value:
            yield from _parts(inner)
    elif isinstance(value, dict):
        yield value
        for key, inner in value.items():
            if key not in _DATA:
                yield from _parts(
                    list(inner.values()) if key in _BY_NAME and isinstance(inner, dict) else inner
                )


def _is_draft_7(part: dict[str, Any]) -> bool:
    """Which is what promptfoo assumes where no dialect is named."""
    return isinstance(part.get("items"), list) or bool(part.keys() & {"dependencies", "additionalItems"})


def _refuse_what_checks_nothing(schema: dict[str, Any], dialect: Any) -> None:
    """A validator passes over a misspelt keyword, and meets a broken `$ref` only after the calls are paid."""
    from jsonschema_specifications import REGISTRY  # type: ignore[import-untyped]
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    keywords, formats = _ALSO_KEYWORDS | set(dialect.VALIDATORS), dialect.FORMAT_CHECKER.checkers
    root = specification_with(dialect.META_SCHEMA["$schema"]).create_resource(schema)
    waiting = [(root, REGISTRY.resolver_with_root(root))]
    while waiting:
        resource, resolver = waiting.pop()
        if not isinstance(part := resource.contents, dict):
            continue
        for key in part:
            if key not in keywords and not key.startswith("x-"):
                close = nearest(key, keywords)
                fix = f"Did you mean {close!r}?" if close else "A field goes under `properties`."
                raise ValueError(f"has {key!r}, which is not a keyword of this JSON Schema draft. {fix}")
        if "format" in part and (name := part["format"]) not in {*formats, *_OPENAPI_LABELS}:
            raise ValueError(f"has the format {name!r}, which cannot be checked. {suggest(name, formats)}")
        try:
            resolver.lookup(part.get("$ref", "#"))
        except Unresolvable:
            raise ValueError(
                f"has a `$ref` to {show(part['$ref'])}, which is not in the schema. "
                "Nothing is fetched: copy it under `$defs`."
            ) from None
        waiting += [(inner, resolver.in_subresource(inner)) for inner in resource.subresources()]


def _has_format(source: str, value: Any) -> bool:
    return not isinstance(value, str) or re.fullmatch(source, value) is not None


@cache
def _with_our_patterns(dialect: Any) -> Any:
    """The stock validator uses `re`, which has no time limit and lets `$` match before a final newline."""
    from jsonschema import FormatChecker, ValidationError, validators

    def text(validator: Any, source: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not pattern(source).found_in(value):
            yield ValidationError(f"{show(value)} does not match {source}")

    def keys(validator: Any, rules: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        for source, rule in rules.items():
            for key in filter(pattern(source).found_in, value if isinstance(value, dict) else ()):
                yield from validator.descend(value[key], rule, path=key, schema_path=source)

    def others(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, dict):
            known = set(schema.get("properties", ()))
            for source in schema.get("patternProperties", ()):
                known.update(filter(pattern(source).found_in, value))
            yield from dialect.VALIDATORS["additionalProperties"](
                validator, rule, value, {"properties": known}
            )

    def reference(validator: Any, ref: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        try:  # Python's own limit can strike inside the resolver's Rust code, which then panics.
            sys._getframe(sys.getrecursionlimit() * 3 // 4)
        except ValueError:
            yield from dialect.VALIDATORS["$ref"](validator, ref, value, schema)
        else:
            raise RegressError(f"the `$ref` to {ref} goes too deep. See that it does not lead to itself.")

    formats = FormatChecker(())
    formats.checkers.update(validators.Draft202012Validator.FORMAT_CHECKER.checkers)
    for name, source in _FORMATS.items():
        formats.checks(name)(partial(_has_format, source))
    formats.checks("regex", ValueError)(lambda source: not isinstance(source, str) or bool(pattern(source)))
    keywords = {"pattern": text, "patternProperties": keys, "additionalProperties": others, "$ref": reference}
    return validators.extend(dialect, keywords, format_checker=formats)  # type: ignore[no-untyped-call]


def _written(value: Any) -> Schema:
    """A schema as a mapping, or as JSON or YAML in a text."""
    if isinstance(value, str):
        try:
            read = jsontext.loads_or(value, None)
            value = parse_yaml(Path("value"), value).data if read is None else read
        except RegressError:
            raise ValueError("is neither JSON nor YAML. Write a schema, such as {type: object}.") from None
    return Schema(value)


_AS_SOURCE = PlainSerializer(lambda schema: schema.source)
JsonSchema = Annotated[Schema, PlainValidator(Schema), _AS_SOURCE]
WrittenSchema = Annotated[Schema, PlainValidator(_written), _AS_SOURCE]
