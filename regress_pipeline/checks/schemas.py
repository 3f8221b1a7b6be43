"""JSON Schemas in checks: refused at load when wrong, and never resolved over the network."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.patterns import pattern
from regress_pipeline.checks.references import FILE, file_hash, project_root
from regress_pipeline.config.project import Project
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.differences import clip, show


class Schema:
    def __init__(self, source: Any) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        if not isinstance(source, dict):
            raise ValueError("should be a JSON Schema, such as {type: object}.")
        # A list under `items` is draft 7, which is what promptfoo assumes where no dialect is named.
        tuples = any(isinstance(part.get("items"), list) for part in _parts(source))
        default = validators.Draft7Validator if tuples else Draft202012Validator
        dialect = _with_our_patterns(validators.validator_for(source, default=default))
        try:
            dialect.check_schema(source, format_checker=dialect.FORMAT_CHECKER)
        except SchemaError as error:
            cause = f"{error.instance} {error.cause}" if error.cause else f"{error.message}."
            raise ValueError(f"is not a valid JSON Schema at {error.json_path}: {cause}") from None
        if {"unevaluatedProperties", "patternProperties"} <= {key for part in _parts(source) for key in part}:
            raise ValueError(
                "has `unevaluatedProperties` with `patternProperties`, which cannot be run within a time "
                "limit. Use `additionalProperties`."
            )
        self.source = source
        own = jsontext.loads(jsontext.dumps(source))
        for part in _parts(own):
            if isinstance(part.get("$schema"), str):  # It would bring the stock validator back.
                del part["$schema"]
        self._validator = dialect(own, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def violations(self, value: Any, path: str = "") -> list[str]:
        found = []
        for error in self._validator.iter_errors(value):
            where = (path + error.json_path.removeprefix("$")).removeprefix(".")
            cause = clip(error.message.replace(repr(error.instance), show(error.instance), 1), 240)
            found.append(f"{where}: {cause}" if where else cause)
        return found


def _parts(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in ("const", "enum")]
    if isinstance(value, list):
        for inner in value:
            yield from _parts(inner)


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

    formats = FormatChecker(())
    formats.checkers.update(dialect.FORMAT_CHECKER.checkers)
    formats.checks("regex", ValueError)(lambda source: not isinstance(source, str) or bool(pattern(source)))
    keywords = {"pattern": text, "patternProperties": keys, "additionalProperties": others}
    return validators.extend(dialect, keywords, format_checker=formats)  # type: ignore[no-untyped-call]


def _written(value: Any, info: ValidationInfo) -> Schema:
    """A schema as a mapping, as JSON or YAML in a text, or in the file that `file://` names."""
    import yaml

    if isinstance(value, str) and value.startswith(FILE):
        path = project_root(info) / value.removeprefix(FILE)
        try:
            value = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeError):
            raise ValueError(f"names {path}, which is not a file of UTF-8 text. Check the path.") from None
    if isinstance(value, str):
        try:
            value = jsontext.loads(value) if value.lstrip().startswith('{"') else yaml.safe_load(value)
        except (jsontext.JsonError, yaml.YAMLError, RecursionError):
            raise ValueError("is neither JSON nor YAML. Write a schema, such as {type: object}.") from None
    return Schema(value)


_AS_SOURCE = PlainSerializer(lambda schema: schema.source)
JsonSchema = Annotated[Schema, PlainValidator(Schema), _AS_SOURCE]
WrittenSchema = Annotated[Schema, PlainValidator(_written), _AS_SOURCE]


class SchemaCheck(PythonCheck, OnText):
    """A check whose `value` is a `WrittenSchema`."""

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        value = entry.get("value")
        named = isinstance(value, str) and value.startswith(FILE)
        return file_hash(project.root / str(value).removeprefix(FILE)) if named else None
