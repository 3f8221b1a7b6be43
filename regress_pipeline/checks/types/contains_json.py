import re
from collections.abc import Iterator
from typing import Any

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.differences import show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply

_SIGN = re.compile(r'\\[\\"]|["{}]')


class ContainsJson(PythonCheck, OnText):
    """Somewhere in the output stands a JSON object, and one that fits the schema in `value` if given."""

    type_name = "contains-json"

    value: WrittenSchema | None = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        first: list[Finding] = []
        for found in _objects(reply.output):
            if self.value is None or not (faults := self.value.violations(found)):
                return
            first = first or faults
        yield from first or [in_text("no-json", f"no JSON object in {show(reply.output)}", reply)]


def _objects(text: str) -> Iterator[Any]:
    """The outermost objects. No character is parsed more than twice for each level of nesting allowed."""
    taken = 0
    for start, end in sorted(_spans(text)):
        if start >= taken:
            try:
                yield jsontext.loads(text[start:end])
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
