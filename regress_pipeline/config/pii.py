"""The `pii` section: what is scrubbed from logs."""

from typing import Annotated, Any

import regex
from pydantic import AfterValidator, BeforeValidator, Field

from regress_pipeline.config.section import Section


def _searchable(source: str) -> str:
    try:
        compiled = regex.compile(source)
    except regex.error as error:
        raise ValueError(f"is not a regular expression ({error}). Write it in single quotes.") from None
    if "\b" in source:
        raise ValueError(r"holds a backspace, which is what \b means in double quotes. Use single quotes.")
    if compiled.fullmatch(""):
        raise ValueError("matches empty text. Make it require at least one character.")
    return source


def _named(patterns: Any) -> Any:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return {f"pattern_{n}": each for n, each in enumerate(listed, 1)} if isinstance(listed, list) else listed


def _as_texts(values: Any) -> Any:
    """YAML reads an unquoted phone or card as a number."""
    listed = [values] if isinstance(values, str | int) else values
    return (
        [str(each) if type(each) is int else each for each in listed] if isinstance(listed, list) else listed
    )


class PiiConfig(Section):
    names: bool = True
    model: Annotated[str, Field(min_length=1)] = "dslim/bert-base-NER"
    patterns: Annotated[dict[str, Annotated[str, AfterValidator(_searchable)]], BeforeValidator(_named)] = (
        Field(default_factory=dict)
    )
    allow: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_as_texts)] = Field(
        default_factory=list
    )
