from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.reasons import joined, no_json
from regress_pipeline.checks.schemas import JsonSchema
from regress_pipeline.golden.case import Case
from regress_pipeline.replay.reply import Reply
from regress_pipeline.storage.lenient import NO_JSON


class FitsSchema(PythonCheck):
    """The output's JSON fits the schema in `value`."""

    type_name = "json-schema"

    value: JsonSchema

    def failure(self, case: Case, reply: Reply) -> str | None:
        return no_json(reply) if reply.json is NO_JSON else joined(self.value.violations(reply.json))
