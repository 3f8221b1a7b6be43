"""A repair: what a model is told on one route, in place of what it was told."""

import difflib
from typing import Any, Self

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.config.models import ModelConfig, RouteOverride
from regress_pipeline.config.routes import Tool
from regress_pipeline.formats import jsontext

SYSTEM, TOOL = "system", "tool "


class Repair(Struct, frozen=True):
    system: str
    tools: list[Tool] | None = None
    response_schema: dict[str, Any] | None = None
    examples: tuple[str, ...] = ()
    """They follow the system prompt, and are the only part that may quote a case."""

    @property
    def full_system(self) -> str:
        examples = ["Examples of good replies:", *self.examples] if self.examples else []
        return "\n\n".join(filter(None, [self.system.rstrip("\n") if examples else self.system, *examples]))

    @property
    def texts(self) -> dict[str, str]:
        """What a writer may edit."""
        return {SYSTEM: self.system} | {TOOL + tool.name: tool.description or "" for tool in self.tools or []}

    @property
    def whole(self) -> dict[str, str]:
        schema = {"response_schema": jsontext.dumps(self.response_schema, indent=1)}
        return self.texts | {SYSTEM: self.full_system} | (schema if self.response_schema else {})

    @property
    def key(self) -> str:
        return jsontext.digest(self.whole)[:16]

    def with_texts(self, texts: dict[str, str]) -> Self:
        tools = self.tools and [
            tool.model_copy(update={"description": texts.get(TOOL + tool.name) or tool.description})
            for tool in self.tools
        ]
        return replace(self, system=texts.get(SYSTEM, self.system), tools=tools)

    def instructed(self, instructions: list[str]) -> Self:
        parts = [self.system.rstrip("\n"), "\n".join(instructions)]
        return replace(self, system="\n\n".join(filter(None, parts))) if instructions else self

    def changes(self, original: "Repair") -> dict[str, Any]:
        """As the keys of a model's route."""
        now = {"system": self.full_system, "tools": self.tools, "response_schema": self.response_schema}
        was = {
            "system": original.system,
            "tools": original.tools,
            "response_schema": original.response_schema,
        }
        return {key: value for key, value in now.items() if value != was[key]}

    def applied(self, entry: ModelConfig, route: str, original: "Repair") -> ModelConfig:
        changes = self.changes(original)
        changes |= {"system_file": None} if "system" in changes else {}
        override = entry.routes.get(route, RouteOverride()).model_copy(update=changes)
        return entry.model_copy(update={"routes": entry.routes | {route: override}}) if changes else entry

    def edit_size(self, original: "Repair") -> int:
        """The characters of the words that were added or removed."""
        before, after = (" ".join(repair.whole.values()).split() for repair in (original, self))
        edits = difflib.SequenceMatcher(None, before, after).get_opcodes()
        return sum(len("".join(before[a:b] + after[c:d])) for how, a, b, c, d in edits if how != "equal")

    def diff(self, original: "Repair") -> list[str]:
        pairs = ((name, original.whole.get(name, ""), text) for name, text in self.whole.items())
        return [
            line
            for name, old, new in pairs
            for line in difflib.unified_diff(old.splitlines(), new.splitlines(), name, name, lineterm="", n=2)
        ]
