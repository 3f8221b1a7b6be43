from collections.abc import Iterator
from typing import Any

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import changed, no_json
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class Equals(PythonCheck, OnText):
    """The output equals `value`, or else the case's `expect.output`. A value that is not text is JSON."""

    type_name = "equals"

    value: Any = None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        expected = case.expected_text if self.value is None else self.value
        if expected is None:
            raise RegressError(
                "nothing to compare with. Give the check a `value`, or the case `expect.output`."
            )
        actual = reply.output if isinstance(expected, str) else reply.json
        yield from [no_json(reply)] if actual is NO_JSON else map(changed, differences(expected, actual))
