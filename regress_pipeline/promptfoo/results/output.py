"""promptfoo keeps tool calls inside a reply's `output`, each vendor's in that vendor's shape."""

import json
from typing import Any

from regress_pipeline.formats import jsontext
from regress_pipeline.model.conversation import ToolCall


def text_and_calls(output: Any) -> tuple[str, list[ToolCall]]:
    if isinstance(output, str):
        # Anthropic's blocks and the items of Responses each stand on a line, as JSON.
        lines = [(line, _call_in(line)) for line in output.split("\n")]
        if calls := [call for _, call in lines if call]:
            return "\n".join(line for line, call in lines if not call).strip(), calls
        return output, []
    text, items = "", output if isinstance(output, list) else [output]
    if isinstance(output, dict) and output.get("role") == "assistant":
        text = jsontext.as_text(output.get("content"))
        items = output.get("tool_calls") or [output.get("function_call")]
    found = [_call(item) for item in items] if isinstance(items, list) else []
    if found and all(found):
        return text, [call for call in found if call]
    # As JavaScript writes it, since that is the text which promptfoo's assertions saw.
    return json.dumps(output, ensure_ascii=False, separators=(",", ":")), []


def _call_in(line: str) -> ToolCall | None:
    if not line.startswith("{"):
        return None
    try:
        item = jsontext.loads(line)
    except jsontext.JsonError:
        return None
    return _call(item) if item.get("type") in ("tool_use", "function_call") else None


def _call(item: Any) -> ToolCall | None:
    if not isinstance(item, dict):
        return None
    legacy = item.keys() == {"name", "arguments"} and isinstance(item["arguments"], str)
    if legacy or item.get("type") in ("tool_use", "function_call"):
        call: Any = item
    else:
        call = item.get("function") or item.get("functionCall")
    if not (isinstance(call, dict) and isinstance(call.get("name"), str) and call["name"]):
        return None
    arguments: Any = next((call[key] for key in ("arguments", "input", "args") if key in call), {})
    return ToolCall(name=call["name"], args=arguments)
