"""JSON Schemas in checks: refused at load when wrong, and never resolved over the network."""

from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from regress_pipeline.storage.differences import clip, show


class Schema:
    def __init__(self, source: Any) -> None:
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry

        if not isinstance(source, dict):
            raise ValueError("should be a JSON Schema, such as {type: object}.")
        dialect = validators.validator_for(source, default=Draft202012Validator)
        try:
            dialect.check_schema(source)
        except SchemaError as error:
            raise ValueError(f"is not a valid JSON Schema at {error.json_path}: {error.message}.") from None
        self.source = source
        self._validator = dialect(source, registry=Registry(), format_checker=dialect.FORMAT_CHECKER)

    def violations(self, value: Any, path: str = "") -> list[str]:
        found = []
        for error in self._validator.iter_errors(value):
            where = (path + error.json_path.removeprefix("$")).removeprefix(".")
            cause = clip(error.message.replace(repr(error.instance), show(error.instance), 1), 240)
            if error.validator == "pattern":  # Its message doubles every backslash.
                cause = f"{show(error.instance)} does not match {error.validator_value}"
            found.append(f"{where}: {cause}" if where else cause)
        return found


JsonSchema = Annotated[Schema, PlainValidator(Schema), PlainSerializer(lambda schema: schema.source)]
