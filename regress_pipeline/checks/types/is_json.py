from collections.abc import Iterator

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text, no_json
from regress_pipeline.checks.schemas import WrittenSchema
from regress_pipeline.formats import jsontext
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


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
