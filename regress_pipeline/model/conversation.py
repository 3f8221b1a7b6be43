"""Messages and tool calls, as logs, cases and replies share them."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from regress_pipeline.formats import jsontext

Text = Annotated[str, BeforeValidator(jsontext.as_text)]
"""Text, or any other JSON value as its JSON text."""

Name = Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)]


class Record(BaseModel):
    """A line of a user's file. Other keys are allowed, and a null counts as absent unless null is a value."""

    model_config = ConfigDict(
        defer_build=True, extra="ignore", hide_input_in_errors=True, serialize_by_alias=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {k: v for k, v in data.items() if v is not None or k in ("output", "result", "content")}
        return data

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True)


def _decoded(args: Any) -> Any:
    if not isinstance(args, str):
        return args
    try:
        value = jsontext.loads(args or "{}")
    except jsontext.JsonError:
        return args
    return value if isinstance(value, dict) else args


class ToolCall(Record):
    name: Name
    args: Annotated[Any, BeforeValidator(_decoded)] = Field(default_factory=dict)
    """An object. Arguments that are not one are kept as they came, and count against the model."""
    result: Any = None
    round: int | None = None

    @model_validator(mode="before")
    @classmethod
    def _args_are_named_args(cls, data: Any) -> Any:
        """Ignoring these as other keys would compare no arguments with no arguments, and pass."""
        if isinstance(data, dict) and "args" not in data:
            for key in ("arguments", "input", "parameters"):
                if key in data:
                    return {**data, "args": data[key]}
        return data

    @property
    def has_result(self) -> bool:
        return "result" in self.model_fields_set


class Message(Record):
    """An earlier message of the conversation. Its other keys, such as tool calls, are kept."""

    model_config = ConfigDict(extra="allow")

    role: Name
    content: Any = None
