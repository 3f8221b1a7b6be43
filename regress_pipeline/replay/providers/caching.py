"""Which start of a request other requests share, so that it pays to mark it for the vendor's cache."""

from collections import defaultdict
from typing import Any

from regress_pipeline.formats import jsontext

_CHARACTERS_A_TOKEN = 3
"""Fewer than is usual, as a mark on too short a prefix costs nothing."""


class Prefixes:
    """A prefix is a model and its tools, and perhaps its system prompt after them."""

    def __init__(self, fewest_tokens: int) -> None:
        self._shortest = fewest_tokens * _CHARACTERS_A_TOKEN
        self._calls: dict[int, set[str]] = defaultdict(set)

    def expect(self, call: str, model: str, tools: Any, system: Any) -> None:
        for prefix in self._of(model, tools, system).values():
            if len(self._calls[prefix]) < 2:
                self._calls[prefix].add(call)

    def shared(self, model: str, tools: Any, system: Any) -> str | None:
        """Where the longest shared prefix ends: at `system`, or at `tools`. To write one alone costs more."""
        found = self._of(model, tools, system)
        return next((end for end, prefix in found.items() if len(self._calls.get(prefix, ())) > 1), None)

    def _of(self, model: str, tools: Any, system: Any) -> dict[str, int]:
        offered, prompt = (jsontext.as_text(part) if part else "" for part in (tools, system))
        found = {}
        if prompt and len(offered) + len(prompt) >= self._shortest:
            found["system"] = hash((model, offered, prompt))
        if len(offered) >= self._shortest:
            found["tools"] = hash((model, offered))
        return found


def marked(content: Any, kind: str, mark: dict[str, Any]) -> list[Any]:
    """A text or a list of blocks, with the mark on its last block."""
    *earlier, last = [{"type": kind, "text": content}] if isinstance(content, str) else content
    return [*earlier, last | mark]


OPENAI_MARK = {"prompt_cache_breakpoint": {"mode": "explicit"}}


def openai_options(system: Any) -> dict[str, Any]:
    """Without `explicit`, each case would pay to write a prefix that ends in its own question."""
    return {"prompt_cache_options": {"mode": "explicit"}, "prompt_cache_key": jsontext.digest(system)[:32]}
