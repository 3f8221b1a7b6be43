import operator
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from pydantic import Field

from regress_pipeline.checks.check import OnText, PythonCheck
from regress_pipeline.checks.findings import in_text
from regress_pipeline.formats.differences import show
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply

_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,4})?")
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Number(PythonCheck, OnText):
    """The output is a number that compares with `value`. In decimals, so 1.1 is within 0.1 of 1."""

    type_name = "number"

    value: Decimal
    op: Literal["==", "<", "<=", ">", ">="] = "=="
    tolerance: Decimal = Field(default=Decimal(0), ge=0)
    relative_tolerance: Decimal = Field(default=Decimal(0), ge=0)

    def findings(self, case: Case, reply: Reply) -> Iterator[Finding]:
        text = reply.output.strip()
        if not _NUMBER.fullmatch(text):
            yield in_text("not-a-number", f"not a number: {show(reply.output)}", reply)
            return
        gap = Decimal(text) - self.value
        slack = max(self.tolerance, self.relative_tolerance * abs(self.value))
        if self.op == "==":
            passed = abs(gap) <= slack
        else:
            passed = _ORDERS[self.op](gap, slack if self.op.startswith("<") else -slack)
        wanted = f"{self.op} {self.value}".removeprefix("== ") + (
            f" ± {slack.normalize():f}" if slack else ""
        )
        if not passed:
            yield in_text("out-of-range", f"{text[:80]} is not {wanted}", reply, wanted)
