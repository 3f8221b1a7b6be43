from collections.abc import Iterator

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import no_json
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class FitsSchema(PythonCheck, OnText):
    """The output's JSON fits the schema in `value`."""

    type_name = "json-schema"

    value: WrittenSchema

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        yield from [no_json(reply)] if reply.json is NO_JSON else self.value.violations(reply.json)
