"""Reads promptfoo's prompts (texts, files and chat messages), and fits them to a route."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.datasets.files.promptfoo_tests import FILE, JAVASCRIPT, is_reference, matches, suffix_of
from regress_pipeline.errors import PlacedError, RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.paths import listed
from regress_pipeline.formats.yamlfile import parse_yaml
from regress_pipeline.model.case import Case
from regress_pipeline.model.conversation import RawMessage
from regress_pipeline.model.templates import is_template, render
from regress_pipeline.storage.files import read_text
from regress_pipeline.workflows.importing.source import PromptfooConfig

_PATH = re.compile(r"[^\s{}]+\.(txt|md|j2|jsonl?|ya?ml|csv)", re.IGNORECASE)
_CODE = re.compile(r"(exec:.*|[^\s{}]+\.(py|[cm]?[jt]s|sh|rb)(:[\w.]+)?|[a-z]+://\S+)", re.IGNORECASE)
_SEPARATOR = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
_COMMENT = re.compile(r"\{#.*?#\}", re.DOTALL)
# In a JSON prompt, `{{ name | dump }}` stands where a quoted text would.
_DUMPED = re.compile(r'("(?:[^"\\]|\\.)*")|\{\{\s*([\w.]+)\s*\|\s*dump(?:\s*\|\s*safe)?\s*\}\}')
_OPENS_CHAT = re.compile(r'\s*\[.*"role"\s*:', re.DOTALL)

_VARIABLE = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")


class Prompt(Struct, frozen=True):
    place: str
    message: str = ""
    lead: list[dict[str, str]] = []
    """The messages before the last."""
    label: str | None = None
    config: dict[str, Any] = {}
    obstacle: str | None = None
    """Why only promptfoo can send it."""


def read_prompts(source: PromptfooConfig) -> list[Prompt]:
    given = source.data.get("prompts") or "{{prompt}}"
    if isinstance(given, dict) and not given.keys() & {"id", "raw"}:
        given = [{"id": name, "label": label} for name, label in given.items()]
    prompts = []
    for index, item in enumerate(listed(given)):
        place = f"prompts[{index}]"
        entry = {"raw": item} if isinstance(item, str) else item
        if not isinstance(entry, dict) or not isinstance(text := entry.get("raw") or entry.get("id"), str):
            raise PlacedError(place, "should be a text in quotes, a `file://` name, or have `raw` or `id`.")
        label = None if entry.get("label") is None else str(entry["label"])
        config = source.mapping(entry.get("config"), f"{place}.config")
        found = list(_named(source, text, place))
        if not found:
            raise PlacedError(place, "holds no prompt. Fill it in or remove it.")
        prompts += [replace(prompt, label=prompt.label or label, config=config) for prompt in found]
    return prompts


def _named(source: PromptfooConfig, text: str, place: str) -> Iterator[Prompt]:
    name = text.removeprefix(FILE)
    if _CODE.fullmatch(name) or (is_reference(text) and suffix_of(text) in (".py", *JAVASCRIPT)):
        yield Prompt(place, obstacle="is code, or is kept by a service")
    elif is_reference(text) or _PATH.fullmatch(text):
        for path in matches(name, [source.folder], place):
            yield from _in_file(source, path, place)
    else:
        yield _from_text(source, text, place)


def _in_file(source: PromptfooConfig, path: Path, place: str) -> Iterator[Prompt]:
    suffix = path.suffix.lower()
    if _CODE.fullmatch(path.name):
        yield from _named(source, path.name, place)
        return
    text = read_text(path).replace("\r\n", "\n")
    if suffix in (".yaml", ".yml"):
        yield _from_yaml(path, text, place)
    elif suffix == ".csv":
        rows = [row for row in csv.reader(io.StringIO(text)) if any(row)]
        header = [cell.strip().lower() for cell in rows[0]] if rows else []
        for row in rows["prompt" in header :]:
            cells = dict(zip(header, row, strict=False)) if "prompt" in header else {"prompt": ",".join(row)}
            yield replace(_from_text(source, cells.get("prompt", ""), place), label=cells.get("label"))
    elif suffix in (".txt", ".jsonl"):
        parts = _SEPARATOR.split(text) if suffix == ".txt" else text.split("\n")
        yield from (_from_text(source, part.strip(), place) for part in parts if part.strip())
    else:
        yield _from_text(source, text, place)


def _from_text(source: PromptfooConfig, text: str, place: str) -> Prompt:
    if text.lstrip().startswith("- role:"):
        return _from_yaml(source.path, text, place)
    if not _OPENS_CHAT.match(text):
        return Prompt(place, _COMMENT.sub("", text))
    try:
        return _from_messages(jsontext.loads(_DUMPED.sub(lambda m: m[1] or f'"{{{{{m[2]}}}}}"', text)), place)
    except jsontext.JsonError:
        return Prompt(place, obstacle="builds its list of messages with a template")


def _from_yaml(path: Path, text: str, place: str) -> Prompt:
    try:
        return _from_messages(parse_yaml(path, text).data, place)
    except RegressError:
        return Prompt(place, obstacle="is not YAML until its template is filled in")


def _from_messages(messages: Any, place: str) -> Prompt:
    def is_plain(message: Any) -> bool:
        return (
            isinstance(message, dict)
            and message.keys() == {"role", "content"}
            and all(isinstance(value, str) and not value.startswith(FILE) for value in message.values())
        )

    if not (isinstance(messages, list) and messages and all(map(is_plain, messages))):
        return Prompt(place, obstacle="holds more than messages of text")
    if messages[-1]["role"] != "user":
        return Prompt(place, obstacle="does not end with the user's message")
    *lead, last = ({"role": m["role"], "content": _COMMENT.sub("", m["content"])} for m in messages)
    return Prompt(place, last["content"], lead)


def fit_to_route(source: PromptfooConfig, prompts: Sequence[Prompt], cases: Sequence[Case]) -> list[Prompt]:
    """Leaves each prompt at most a fixed system prompt. Other earlier messages become the cases' history."""
    prompts = [prompt if prompt.obstacle else _with_variables(source, prompt, cases) for prompt in prompts]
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


def _with_variables(source: PromptfooConfig, prompt: Prompt, cases: Sequence[Case]) -> Prompt:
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
