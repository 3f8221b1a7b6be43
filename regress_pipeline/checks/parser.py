"""A route's `parser`: the app's own clean-up of a reply, which checks see in place of the raw text."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from regress_pipeline.checks.worker import worker
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.validation import Problem
from regress_pipeline.model.reply import Reply
from regress_pipeline.usercode import code_hash

SECONDS = 30

_FUNCTION = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class Parsed(NamedTuple):
    text: str
    fault: str | None = None
    """Why the app could not have used the reply. `text` is then the raw one."""


@dataclass(frozen=True)
class Parser:
    root: Path
    name: str
    version: str
    """The hash of its code."""
    _seen: dict[str, Parsed] = field(default_factory=dict, compare=False, repr=False)

    def __call__(self, reply: Reply) -> Parsed:
        """A baseline of record's reply keeps what the parser gave when it was promoted."""
        if reply.promoted_text is not None:
            return Parsed(reply.promoted_text, reply.promoted_fault)
        return self.today(reply)

    def today(self, reply: Reply) -> Parsed:
        only_calls = reply.tool_calls and not reply.output.strip()
        if reply.error is not None or only_calls:
            return Parsed(reply.output)
        if reply.output not in self._seen:
            self._seen[reply.output] = self._parse(reply.output)
        return self._seen[reply.output]

    def _parse(self, text: str) -> Parsed:
        process = worker(self.root, self.name, self.root, self.version)
        try:
            value = process.call([text], SECONDS)
        except RegressError as error:
            if process.given_up:  # That says nothing about the model.
                raise RegressError(f"The parser {error}".replace(", or raise `timeout`", "")) from None
            return Parsed(text, f"the parser {error}")
        if value is None:
            return Parsed(text, f"the parser {self.name} returned None")
        try:
            return Parsed(jsontext.as_text(value))
        except ValueError:
            return Parsed(text, f"the parser {self.name} returned NaN or infinity, which JSON lacks")


def route_parsers(project: Project) -> dict[str, Parser]:
    """By route. Their modules are found, but not run."""
    parsers, problems, root = {}, [], project.root.absolute()
    for route, settings in project.config.routes.items():
        if (name := settings.parser) is None:
            continue
        try:
            if not _FUNCTION.fullmatch(name):
                raise RegressError("should be `module:function`, such as `my_app:clean` for my_app.py.")
            parsers[route] = Parser(root, name, code_hash(root, name))
        except RegressError as error:
            problems.append(Problem(("routes", route, "parser"), str(error)))
    if problems:
        raise project.source.error(problems)
    return parsers
