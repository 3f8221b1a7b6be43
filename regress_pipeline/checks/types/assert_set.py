from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Annotated, Any, Self

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo, model_validator

from regress_pipeline.checks.catalog import InvalidCheck, dependencies, parse_check
from regress_pipeline.checks.check import Check, Score
from regress_pipeline.checks.findings import joined
from regress_pipeline.config.project import Project
from regress_pipeline.config.section import Share
from regress_pipeline.formats.paths import listed
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding


def _member(entry: Any, info: ValidationInfo) -> Check:
    if not isinstance(entry, dict):
        raise ValueError("should be a check, such as {type: is-json}.")
    if entry.keys() & {"advisory", "gate"}:
        raise ValueError("takes no `advisory` or `gate`: the set is one row. Put them on the set.")
    try:
        return parse_check(entry, **(info.context or {}))
    except InvalidCheck as invalid:
        raise ValueError(str(invalid.problems[0])) from None


Member = Annotated[Check, PlainValidator(_member), PlainSerializer(lambda member: member.row)]


class AssertSet(Check):
    """The weighted mean of its members' scores reaches `threshold`. With none, they must all pass."""

    type_name = "assert-set"
    reads_raw_text = True  # Each member decides for itself.

    members: list[Member] = Field(alias="assert", min_length=1)
    threshold: Share | None = None

    @model_validator(mode="after")
    def _weighs_something(self) -> Self:
        if not any(member.weight for member in self.members):
            raise ValueError("has only members of weight 0, so it could not fail. Give one a weight.")
        return self

    @property
    def needs_text(self) -> bool:
        return any(member.needs_text for member in self.members)

    @property
    def uses_expected_output(self) -> bool:
        return any(member.weight and member.uses_expected_output for member in self.members)

    def counting(self, case: Case) -> list[Check]:
        """The members that count on a case."""
        return [member for member in self.members if member.weight and _applies(member, case)]

    def applies(self, case: Case) -> bool:
        return bool(self.counting(case))

    def reads(self, case: Case) -> bool:
        return any(member.reads(case) for member in self.counting(case))

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        return (f"{member.row}: {doubt}" for member in self.members for doubt in member.doubts(cases))

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        entries = [member for member in listed(entry.get("assert")) if isinstance(member, dict)]
        return list(dependencies(entries, project)) or None

    def outcome(self, members: Sequence[tuple[Check, Score]]) -> Score:
        """From the members that count. One that could not run leaves the set without a result."""
        weighted = [(Fraction(str(check.weight)), check, found) for check, found in members]
        for _, check, found in weighted:
            if found.passed is None:
                return Score(None, f"{check.row}: {found.reason}")
        share = Fraction(sum(w * _score(found) for w, _, found in weighted), sum(w for w, _, _ in weighted))
        failed = [(check.row, found) for _, check, found in weighted if not found.passed]
        faults = joined(f"{row}: {found.reason}" for row, found in failed)
        findings = [
            f._replace(sentence=f"{row}: {f.sentence}") for row, found in failed for f in found.findings
        ]
        if self.threshold is None:
            return Score(not failed, faults or None, findings, float(share))
        reason = f"scored {float(share):.4g}, below {self.threshold:g}" + (f"; {faults}" if faults else "")
        findings = findings or [Finding("low-score", reason, self.threshold, float(share))]
        return Score(share >= Fraction(str(self.threshold)), reason, findings, float(share))


def _applies(member: Check, case: Case) -> bool:
    """One that sees only actions has nothing to compare where production only looked things up."""
    compared = member.on_actions(case)
    return member.applies(case) and (compared is None or member.applies(compared.acted))


def _score(found: Score) -> Fraction:
    """As a fraction, so that 0.7 and 0.1 reach 0.8."""
    return Fraction(bool(found.passed) if found.value is None else found.value).limit_denominator()
