from typing import Any

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.reasons import joined, no_json
from regress_pipeline.errors import RegressError
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply


class Equals(PythonCheck, OnText):
    """The output equals `value`, or else the case's `expect.output`. A value that is not text is JSON."""

    type_name = "equals"

    value: Any = None

    def failure(self, case: Case, reply: Reply) -> str | None:
        expected = case.expected_text if self.value is None else self.value
        if expected is None:
            raise RegressError(
                "nothing to compare with. Give the check a `value`, or the case `expect.output`."
            )
        if isinstance(expected, str):
            return joined(differences(expected, reply.output))
        return no_json(reply) if reply.json is NO_JSON else joined(differences(expected, reply.json))
