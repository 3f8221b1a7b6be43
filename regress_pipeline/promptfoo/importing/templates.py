"""Fitting promptfoo's prompts to a route, whose system prompt is fixed and whose cases hold the history."""

import re
from collections.abc import Sequence
from dataclasses import replace

from regress_pipeline.errors import RegressError
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import RawMessage
from regress_pipeline.model.templates import is_template, render
from regress_pipeline.promptfoo.importing.prompts import Prompt
from regress_pipeline.promptfoo.importing.source import Source

_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")


def fitted(source: Source, prompts: Sequence[Prompt], cases: Sequence[Case]) -> list[Prompt]:
    """Prompts whose lead is at most a fixed system prompt. Any other lead moves into the cases."""
    prompts = [prompt if prompt.obstacle else _tried(source, prompt, cases) for prompt in prompts]
    first = next((prompt for prompt in prompts if not prompt.obstacle), None)
    moved = first.lead if first and not _is_fixed(first.lead) else None
    for case in cases if moved else []:
        texts = [(message["role"], render(message["content"], case.variables)) for message in moved or []]
        case.history = [RawMessage(role=role, content=text) for role, text in texts]

    def fit(prompt: Prompt) -> Prompt:
        if prompt.obstacle or (moved is None and _is_fixed(prompt.lead)):
            return prompt
        if prompt.lead == moved:
            return replace(prompt, lead=[])
        cause = "differs from the first prompt in earlier messages, or in a system prompt with variables"
        return replace(prompt, obstacle=cause)

    return list(map(fit, prompts))


def _is_fixed(lead: list[dict[str, str]]) -> bool:
    return not lead or (len(lead) == 1 and lead[0]["role"] == "system" and not is_template(lead))


def _tried(source: Source, prompt: Prompt, cases: Sequence[Case]) -> Prompt:
    texts = [prompt.message, *(message["content"] for message in prompt.lead)]
    names = dict.fromkeys(name for text in texts if "{%" not in text for name in _VARIABLE.findall(text))
    for case in cases:
        for name in [name for name in names if name not in case.variables]:
            case.vars = case.vars | {name: ""}
            source.changed.add(
                prompt.place, f"not every test sets `{name}`. It is empty there, as in promptfoo."
            )
        if case.input and not case.vars and not is_template(prompt.message):
            case.vars = {"input": case.input}  # A route refuses a prompt that ignores a case's only input.
        try:
            for text in texts:
                render(text, case.variables)
        except RegressError as error:
            return replace(prompt, obstacle=f"does not work as a Jinja template: {str(error).split('. ')[0]}")
    return prompt
