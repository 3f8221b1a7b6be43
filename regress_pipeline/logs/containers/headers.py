"""A CSV header in another letter case, under the names that the trace formats look for."""

import re
from collections.abc import Collection

from regress_pipeline.formats.csv_reading import folded

# `TRACEID` no longer shows where its words part, and lower case alone does not give `startTime`.
_COMPOUND = (
    *("trace_id", "trace_name", "trace_tags", "prompt_name", "parent_observation_id", "provided_model_name"),
    *("tool_definitions", "startTime", "endTime", "request_body", "response_body"),
)


def aliases(header: Collection[str]) -> dict[str, str]:
    """Further names for columns. The typed ones stay too, since `route_field` may use them."""
    found = {}
    for typed in header:
        plain = re.sub(r"[\s-]+", "_", typed).lower()
        for name in (plain, *(known for known in _COMPOUND if folded(known) == folded(typed))):
            if name not in header:
                found[name] = typed
    return found
