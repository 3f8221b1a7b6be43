"""Each column of promptfoo's table, a provider with a prompt, as one of our models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.config.writing import unique_name
from regress_pipeline.errors import RegressError
from regress_pipeline.model.templates import is_template
from regress_pipeline.promptfoo.cases.files import FILE
from regress_pipeline.promptfoo.importing.prompts import Prompt
from regress_pipeline.promptfoo.importing.providers import PromptfooProvider, live_entry
from regress_pipeline.promptfoo.importing.source import PromptfooConfig, Unsupported, listed
from regress_pipeline.promptfoo.results import headings_of, read_rows

RESULTS_NAME = "promptfoo-results.json"


@dataclass
class ImportedModels:
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    route: dict[str, Any] = field(default_factory=dict)
    firsts: list[str] = field(default_factory=list)
    """The first model of each provider or results file."""

    def add(self, name: str, entry: dict[str, Any], *, first: bool) -> None:
        self.models[name := unique_name(name, self.models)] = entry
        self.firsts += [name] * first

    @property
    def pair(self) -> dict[str, str]:
        """Two models that differ in one thing, and that can be asked from here if there are such."""
        names = list(dict.fromkeys([*self.firsts, *self.models]))
        live = [name for name in names if self.models[name]["provider"] != "recorded"]
        return dict(zip(("baseline", "candidate"), live if len(live) > 1 else names, strict=False))


def from_providers(
    source: PromptfooConfig, providers: Sequence[PromptfooProvider], prompts: Sequence[Prompt]
) -> ImportedModels:
    imported = ImportedModels()
    for provider in providers:
        own = [(number, prompt) for number, prompt in enumerate(prompts, 1) if _takes(provider, prompt)]
        if not own:
            raise source.error(provider.place, "its `prompts` match no prompt's label. Correct them.")
        for number, prompt in own:
            name = provider.name + (f"+{prompt.label or f'prompt-{number}'}" if len(own) > 1 else "")
            try:
                entry = _live(source, imported.route, provider, prompt)
            except Unsupported as cause:
                entry = {"provider": "recorded", "path": RESULTS_NAME, "column": len(imported.models) + 1}
                source.lost.add(
                    prompt.place if prompt.obstacle else f"{provider.place} ({provider.name})",
                    f"{cause}, so replies are read from `promptfoo eval -o {RESULTS_NAME}`.",
                )
            imported.add(name, entry, first=number == own[0][0])
    return imported


def from_results(source: PromptfooConfig, files: Sequence[Path]) -> ImportedModels:
    imported = ImportedModels()
    for path in files:
        if (rows := read_rows(path)) is None:
            raise RegressError(f"{path}: is not promptfoo's results. Write them with `promptfoo eval -o`.")
        headings = headings_of(path, rows)
        for heading in headings:
            entry: dict[str, Any] = {"provider": "recorded", "path": source.from_root(path.resolve())}
            name = path.stem
            if len(headings) > 1:
                entry["column"] = heading.number
                provider = PromptfooProvider("", heading.provider_id, heading.provider_label)
                name += f"-{heading.number}-{provider.name}"
            imported.add(name, entry, first=heading == headings[0])
    return imported


def _takes(provider: PromptfooProvider, prompt: Prompt) -> bool:
    label, wanted = prompt.label or prompt.message, list(map(str, listed(provider.others.get("prompts"))))
    return not wanted or any(label == w or fnmatchcase(label, w) or label.startswith(f"{w}:") for w in wanted)


def _with_instructions(provider: PromptfooProvider, prompt: Prompt) -> tuple[PromptfooProvider, Prompt]:
    """`instructions` is the system prompt of the Responses API."""
    config = provider.config | prompt.config
    text = config.pop("instructions", None)
    is_fixed = isinstance(text, str) and not (is_template(text) or text.startswith(FILE))
    if prompt.lead or not (is_fixed and provider.id.startswith("openai:responses:")):
        return provider, prompt
    lead = [{"role": "system", "content": text}]
    return replace(provider, config=config), replace(prompt, config={}, lead=lead)


def _live(
    source: PromptfooConfig, route: dict[str, Any], provider: PromptfooProvider, prompt: Prompt
) -> dict[str, Any]:
    """The first live model's prompt and tools become the route's."""
    if prompt.obstacle:
        raise Unsupported(prompt.obstacle)
    provider, prompt = _with_instructions(provider, prompt)
    entry, tools = live_entry(source, provider, prompt.config)
    if entry.get("api") == "embeddings":
        raise Unsupported("gives embeddings")
    texts = {"system": prompt.lead[0]["content"] if prompt.lead else "", "prompt": prompt.message}
    if not route:
        route |= {key: value for key, value in (texts | {"tools": tools}).items() if value or key == "prompt"}
    if tools != route.get("tools", []):
        raise Unsupported("has other tools than the first model, and a route has one set")
    if tools:
        source.changed.add(
            provider.place, "text checks do not see tool calls here. Add tool checks for them."
        )
    if not entry.get("params", {}).keys() >= {"temperature"}:
        source.changed.add(
            provider.place,
            "promptfoo adds temperature 0 and a token limit for most models. Here only `params` are sent.",
        )
    own = {key: text for key, text in texts.items() if text != route.get(key, "")}
    return entry | ({"routes": {DEFAULT_ROUTE: own}} if own else {})
