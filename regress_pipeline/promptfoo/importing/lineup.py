"""Each column of promptfoo's table, a provider with a prompt, as one of our models."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from regress_pipeline.config.routes import DEFAULT_ROUTE
from regress_pipeline.config.writing.naming import unique
from regress_pipeline.errors import RegressError
from regress_pipeline.model.templates import is_template
from regress_pipeline.promptfoo.importing.prompts import Prompt
from regress_pipeline.promptfoo.importing.providers import Provider
from regress_pipeline.promptfoo.importing.settings import live_entry
from regress_pipeline.promptfoo.importing.source import FILE, NotCarried, Source, listed
from regress_pipeline.promptfoo.results.rows import headings_of, read_rows

RESULTS_NAME = "promptfoo-results.json"


@dataclass
class Lineup:
    models: dict[str, dict[str, Any]] = field(default_factory=dict)
    route: dict[str, Any] = field(default_factory=dict)
    firsts: list[str] = field(default_factory=list)
    """The first model of each provider or results file."""

    def add(self, name: str, entry: dict[str, Any], *, first: bool) -> None:
        self.models[name := unique(name, self.models)] = entry
        self.firsts += [name] * first

    @property
    def pair(self) -> dict[str, str]:
        """Two models that differ in one thing, and that can be asked from here if there are such."""
        names = list(dict.fromkeys([*self.firsts, *self.models]))
        live = [name for name in names if self.models[name]["provider"] != "recorded"]
        return dict(zip(("baseline", "candidate"), live if len(live) > 1 else names, strict=False))


def from_providers(source: Source, providers: Sequence[Provider], prompts: Sequence[Prompt]) -> Lineup:
    lineup = Lineup()
    for provider in providers:
        own = [(number, prompt) for number, prompt in enumerate(prompts, 1) if _takes(provider, prompt)]
        if not own:
            raise source.error(provider.place, "its `prompts` match no prompt's label. Correct them.")
        for number, prompt in own:
            name = provider.name + (f"+{prompt.label or f'prompt-{number}'}" if len(own) > 1 else "")
            try:
                entry = _live(source, lineup.route, provider, prompt)
            except NotCarried as cause:
                entry = {"provider": "recorded", "path": RESULTS_NAME, "column": len(lineup.models) + 1}
                source.lost.add(
                    prompt.place if prompt.obstacle else f"{provider.place} ({provider.name})",
                    f"{cause}, so replies are read from `promptfoo eval -o {RESULTS_NAME}`.",
                )
            lineup.add(name, entry, first=number == own[0][0])
    return lineup


def from_results(source: Source, files: Sequence[Path]) -> Lineup:
    lineup = Lineup()
    for path in files:
        if (rows := read_rows(path)) is None:
            raise RegressError(f"{path}: is not promptfoo's results. Write them with `promptfoo eval -o`.")
        headings = headings_of(path, rows)
        for heading in headings:
            entry: dict[str, Any] = {"provider": "recorded", "path": source.from_root(path.resolve())}
            name = path.stem
            if len(headings) > 1:
                entry["column"] = heading.number
                name += f"-{heading.number}-{Provider('', heading.provider_id, heading.provider_label).name}"
            lineup.add(name, entry, first=heading == headings[0])
    return lineup


def _takes(provider: Provider, prompt: Prompt) -> bool:
    label, wanted = prompt.label or prompt.message, list(map(str, listed(provider.others.get("prompts"))))
    return not wanted or any(label == w or fnmatchcase(label, w) or label.startswith(f"{w}:") for w in wanted)


def _with_instructions(provider: Provider, prompt: Prompt) -> tuple[Provider, Prompt]:
    """`instructions` is the system prompt of the Responses API."""
    config = provider.config | prompt.config
    text = config.pop("instructions", None)
    is_fixed = isinstance(text, str) and not (is_template(text) or text.startswith(FILE))
    if prompt.lead or not (is_fixed and provider.id.startswith("openai:responses:")):
        return provider, prompt
    lead = [{"role": "system", "content": text}]
    return replace(provider, config=config), replace(prompt, config={}, lead=lead)


def _live(source: Source, route: dict[str, Any], provider: Provider, prompt: Prompt) -> dict[str, Any]:
    """The first live model's prompt and tools become the route's."""
    if prompt.obstacle:
        raise NotCarried(prompt.obstacle)
    provider, prompt = _with_instructions(provider, prompt)
    entry, tools = live_entry(source, provider, prompt.config)
    if entry.get("api") == "embeddings":
        raise NotCarried("gives embeddings")
    texts = {"system": prompt.lead[0]["content"] if prompt.lead else "", "prompt": prompt.message}
    if not route:
        route |= {key: value for key, value in (texts | {"tools": tools}).items() if value or key == "prompt"}
    if tools != route.get("tools", []):
        raise NotCarried("has other tools than the first model, and a route has one set")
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
