from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.reasons import joined
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Reply


class IsJson(PythonCheck, OnText):
    """The raw output is JSON by RFC 8259. DuckDB's `json_valid` would let NaN and trailing commas through."""

    type_name = "is-json"
    reads_raw_text = True

    value: WrittenSchema | None = None

    def failure(self, case: Case, reply: Reply) -> str | None:
        try:
            found = jsontext.loads(reply.output)
        except jsontext.JsonError as error:
            text = reply.output.strip()
            if not text:
                return "the reply is empty"
            if reply.json is not NO_JSON:
                return f"the JSON is wrapped in {'a code fence' if text.startswith('```') else 'other text'}"
            return f"not JSON: {error}"
        return None if self.value is None else joined(self.value.violations(found))
