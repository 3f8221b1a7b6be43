"""A logged conversation in no vendor's shape, with each tool call holding its result."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from pydantic import ValidationError

from regress_pipeline.model.conversation import ToolCall
from regress_pipeline.replay.api import Request
from regress_pipeline.replay.providers import content
from regress_pipeline.replay.providers.content import Part, label, untranslatable

_ROLES = {
    **{role: role for role in ("system", "user", "assistant")},
    **{"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"},
}
_CALLS = ("tool_use", "function_call")
_RESULTS = ("tool_result", "function_call_output")


@dataclass
class Use:
    id: str
    """Our own, which every API accepts and which keeps logged ids out of the reply store's key."""
    logged_id: Any
    name: str
    args: Any
    result: list[Part] | None = None
    failed: bool = False


@dataclass
class Said:
    role: str
    parts: list[Part] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)


def conversation(request: Request) -> list[Said]:
    """The history and the user's message. The route's system prompt is left for each API to place."""
    reader = _Reader()
    for message in request.history:
        reader.read(message.model_dump())
    if reader.waiting:
        raise untranslatable("a tool call with no result")
    repeated = Said("system", [request.system or ""])
    return [*(said for said in reader.said if said != repeated), Said("user", [request.message])]


class _Reader:
    def __init__(self) -> None:
        self.said: list[Said] = []
        self.waiting: list[Use] = []
        self._count = 0

    def read(self, message: dict[str, Any]) -> None:
        if message.get("type") in (*_CALLS, *_RESULTS, *content.REASONING):
            return self._blocks("assistant", [message])
        if message["role"] in ("tool", "function"):
            return self._result(message)
        if (role := _ROLES.get(message["role"].lower())) is None:
            raise untranslatable(f"a message whose role is {label(message['role'])}")
        calls = message.get("tool_calls") or message.get("function_call") or []
        calls = calls if isinstance(calls, list) else [calls]
        if not all(isinstance(call, dict) for call in calls):
            raise untranslatable("a tool call that is not an object")
        blocks = content.blocks(message["content"]) + content.blocks(message.get("refusal"))
        if message.get("audio") or (message["content"] is None and not calls and _has_more(message)):
            raise untranslatable("a message whose content is not under `content`")

        if any("result" in call for call in calls):  # Our own shape, whose text follows the results.
            for _, together in groupby(calls, key=lambda call: call.get("round")):
                self._calls(list(together))
            self._blocks(role, blocks)
        else:
            self._blocks(role, blocks)
            self._calls(calls, joined=any(block.get("text") for block in blocks))

    def _blocks(self, role: str, blocks: list[dict[str, Any]]) -> None:
        joined = False
        for block in blocks:
            if block["type"] in _CALLS:
                self._calls([block], joined=joined)
            elif block["type"] in _RESULTS:
                self._result(block)
                joined = False
            elif block["type"] == "message":
                self._blocks(role, content.blocks(block.get("content")))
            elif block["type"] not in content.REASONING and (part := content.part(block)):
                self._open(role, joined).parts.append(part)
                joined = True

    def _open(self, role: str, joined: bool) -> Said:
        """Calls made together may be logged apart, but nothing may stand between them and their results."""
        last = self.said[-1] if self.said else None
        if (
            last
            and last.role == role
            and (joined or (last.uses and all(u.result is None for u in last.uses)))
        ):
            return last
        self.said.append(Said(role))
        return self.said[-1]

    def _calls(self, calls: list[dict[str, Any]], joined: bool = False) -> None:
        for index, logged in enumerate(calls):
            try:
                call = ToolCall.model_validate(logged.get("function") or logged)
            except ValidationError:
                raise untranslatable("a tool call that is not a named function's") from None
            self._count += 1
            use = Use(
                f"call{self._count:05}", logged.get("call_id") or logged.get("id"), call.name, call.args
            )
            self._open("assistant", joined or index > 0).uses.append(use)
            if "result" in logged:
                use.result = [content.result_text(logged["result"])]
            else:
                self.waiting.append(use)

    def _result(self, logged: dict[str, Any]) -> None:
        key = logged.get("tool_call_id") or logged.get("tool_use_id") or logged.get("call_id")
        named = [use for use in self.waiting if logged.get("name") in (None, use.name)]
        matches = [use for use in self.waiting if key and use.logged_id == key]
        matches = matches or [use for use in named if not key or not use.logged_id]
        if not matches:
            raise untranslatable("a tool result with no call")
        use = matches[0]
        self.waiting.remove(use)
        use.result = content.result_parts(logged.get("output", logged.get("content", "")))
        use.failed = logged.get("is_error") is True


def _has_more(message: dict[str, Any]) -> bool:
    return any(message.get(key) for key in ("parts", "text", "message", "output", "action", "arguments"))
