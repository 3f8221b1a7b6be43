"""Checks that a reply is or holds JSON, and that it fits a schema."""

import re
from collections.abc import Iterator
from typing import Any

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text, no_json
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import show
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply

_SIGN = re.compile(r'\\[\\"]|["{}]')


class IsJson(PythonCheck, OnText):
    """The raw output is JSON by RFC 8259. DuckDB's `json_valid` would let NaN and trailing commas through."""

    type_name = "is-json"
    reads_raw_text = True

    value: WrittenSchema | None = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        try:
            found = jsontext.loads(reply.output)
        except jsontext.JsonError as error:
            text = reply.output.strip()
            if not text:
                yield no_json(reply)
            elif reply.json is not NO_JSON:
                wrapping = "a code fence" if text.startswith("```") else "other text"
                yield in_text("wrapped-json", f"the JSON is wrapped in {wrapping}", reply)
            else:
                yield in_text("invalid-json", f"not JSON: {error}", reply)
        else:
            yield from self.value.violations(found) if self.value else ()


class FitsSchema(PythonCheck, OnText):
    """The output's JSON fits the schema in `value`."""

    type_name = "json-schema"

    value: WrittenSchema

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        yield from [no_json(reply)] if reply.json is NO_JSON else self.value.violations(reply.json)


class ContainsJson(PythonCheck, OnText):
    """Somewhere in the output stands a JSON object, and one that fits the schema in `value` if given."""

    type_name = "contains-json"

    value: WrittenSchema | None = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        first: list[Finding] = []
        for found, _ in objects_in(reply.output):
            if self.value is None or not (faults := self.value.violations(found)):
                return
            first = first or faults
        yield from first or [in_text("no-json", f"no JSON object in {show(reply.output)}", reply)]


def objects_in(text: str) -> Iterator[tuple[dict[str, Any], str]]:
    """The outermost ones, each with its text. No character is parsed over twice for each level of nesting."""
    taken = 0
    for start, end in sorted(_spans(text)):
        if start >= taken:
            try:
                yield jsontext.loads(text[start:end]), text[start:end]
            except jsontext.JsonError:
                continue
            taken = end


def _spans(text: str) -> Iterator[tuple[int, int]]:
    """Pairs of braces with an even number of quotes between, so a stray quote in the prose hides none."""
    opened: list[int] = []
    quoted: list[int] = []
    for sign in _SIGN.finditer(text):
        if sign[0] == '"':
            opened, quoted = quoted, opened
        elif sign[0] == "{":
            opened.append(sign.start())
            del opened[: -jsontext.MAX_DEPTH]
        elif sign[0] == "}" and opened:
            yield opened.pop(), sign.end()
