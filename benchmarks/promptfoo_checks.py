"""The functions that the `python` pairs of promptfoo_pairs.yaml name. Both tools run them."""

import json
from typing import Any


def get_assert(output: str, context: dict[str, Any]) -> Any:
    return json.loads(output)


def names_city(output: str, context: dict[str, Any]) -> bool:
    return bool(output == context["vars"]["city"] + context["config"]["end"])
