"""Numbers and lists as a table's cells spell them."""

import ast
import re
import warnings
from contextlib import suppress
from typing import Any

from regress_pipeline.formats import jsontext

_NOTHING = frozenset(
    {"", "-", "null", "none", "nan", "inf", "infinity", "nat", "na", "n/a", "#n/a", "<na>", "\\n"}
)
_MAX_LITERAL_CHARACTERS = 200_000  # Python's parser needs far more memory than the text does.


def is_empty(value: Any) -> bool:
    """For a cell that holds no free text, where `NULL` can only be an export's word for nothing."""
    return value is None or (isinstance(value, str) and value.strip().lower() in _NOTHING)


def structure(text: str) -> Any:
    """JSON, or a list as pandas writes one. Anything else stays text."""
    with suppress(jsontext.JsonError):
        return jsontext.loads(text, nan_as_null=True)
    if text.lstrip().startswith("[") and len(text) <= _MAX_LITERAL_CHARACTERS:
        faults = (ValueError, SyntaxError, TypeError, MemoryError, RecursionError)
        with suppress(*faults), warnings.catch_warnings(action="ignore"):  # A warning would quote the cell.
            return jsontext.loads(jsontext.dumps(ast.literal_eval(text.strip())))
    return text


def tags(text: str) -> Any:
    if text.lstrip().startswith("["):
        return found if isinstance(found := structure(text), list) else {}  # Malformed, rather than one tag.
    return [tag.strip() for tag in re.split(r"[,;|\n]", text) if tag.strip()]


def number(text: str) -> float | str:
    """With a decimal point or comma, and grouped or not. `1,234` could be either, and stays text."""
    plain = re.sub(r"[\s'’]", "", text).removesuffix("ms")
    if re.fullmatch(r"\d{1,3}(,\d{3})+\.\d+|\d{1,3}(,\d{3}){2,}", plain):
        plain = plain.replace(",", "")
    elif re.fullmatch(r"\d{1,3}(\.\d{3})+,\d+|\d+,\d+", plain) and not re.fullmatch(
        r"[1-9]\d?\d?,\d{3}", plain
    ):
        plain = plain.replace(".", "").replace(",", ".")
    return float(plain) if re.fullmatch(r"\d{1,20}(\.\d*)?([eE][+-]?\d\d?)?", plain) else text
