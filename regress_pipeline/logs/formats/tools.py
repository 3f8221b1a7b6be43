"""The tools that a call offered, in any vendor's shape."""

from typing import Any

from regress_pipeline.config.routes import Tool
from regress_pipeline.logs.formats.values import decoded, first, listed, mapping, name


def read_tools(logged: Any) -> list[Tool] | None:
    """The app's own functions. A provider's hosted tools have no schema to offer to another model."""
    tools: dict[str, Tool] = {}
    for group in map(mapping, listed(logged)):
        for entry in first(group, "function_declarations", "functionDeclarations") or [group]:
            body = mapping(entry.get("function")) or entry
            schema = decoded(
                first(body, "parameters", "input_schema", "inputSchema", "parameters_json_schema")
            )
            if (tool := name(body, "name")) and (schema or entry.get("type") in (None, "function")):
                known = {
                    "description": body.get("description"),
                    "parameters": schema,
                    "strict": body.get("strict"),
                }
                tools[tool] = Tool(name=tool, **{k: v for k, v in known.items() if v is not None})
    return list(tools.values()) or None
