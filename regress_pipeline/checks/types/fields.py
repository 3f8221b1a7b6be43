from collections.abc import Iterator, Sequence

from pydantic import Field

from regress_pipeline.checks.check import PythonCheck
from regress_pipeline.checks.findings import changed, no_json
from regress_pipeline.config.section import Texts
from regress_pipeline.errors import RegressError, nearest
from regress_pipeline.formats.differences import differences
from regress_pipeline.formats.json_extraction import NO_JSON
from regress_pipeline.formats.paths import ABSENT, at_path, split_path
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply


class Fields(PythonCheck):
    """The fields listed in `value` equal production's."""

    type_name = "fields"

    value: Texts = Field(min_length=1)

    def applies(self, case: Case) -> bool:
        return case.expect.json_ is not None

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        if reply.json is NO_JSON:
            yield no_json(reply)
            return
        expected = case.expect.json_value
        for name in self.value:
            for difference in differences(
                at_path(expected, name), at_path(reply.json, name), split_path(name)
            ):
                yield changed(difference)

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        expected = [case.expect.json_value for case in cases]
        for name in self.value:
            if all(at_path(value, name) is ABSENT for value in expected):
                doubt = f"no case's `expect.json` has the field {name!r}."
                others = {key for value in expected if isinstance(value, dict) for key in value}
                if close := nearest(name, others - set(self.value)):  # A typo would pass every reply.
                    raise RegressError(f"{doubt} Did you mean {close!r}?")
                yield doubt
