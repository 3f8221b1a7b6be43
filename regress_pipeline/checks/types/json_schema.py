from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.reasons import joined, no_json
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.golden.case import Case
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage.lenient import NO_JSON


class FitsSchema(PythonCheck, OnText):
    """The output's JSON fits the schema in `value`."""

    type_name = "json-schema"

    value: WrittenSchema

    def failure(self, case: Case, reply: Reply) -> str | None:
        return no_json(reply) if reply.json is NO_JSON else joined(self.value.violations(reply.json))
