"""What a check is: its keys in regress.yaml, the cases it applies to, and how it judges a reply."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Self

from msgspec import Struct
from pydantic import Field, NonNegativeFloat, PrivateAttr, ValidationInfo, model_validator

from regress_pipeline.checks.findings import joined
from regress_pipeline.config.policy import CheckGate
from regress_pipeline.config.project import Project
from regress_pipeline.config.routes import RouteConfig
from regress_pipeline.config.section import Section
from regress_pipeline.formats.differences import show
from regress_pipeline.model.actions import Compared
from regress_pipeline.model.case import Case
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reference import reference_of
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.replay.api import Request

NOT = "not-"


class Score(NamedTuple):
    """What a check type says of a reply. The engine makes the sample's outcome of it."""

    passed: bool | None
    """None if the check could not run. Before `not-` is applied."""
    reason: str | None = None
    findings: Sequence[Finding] = ()
    """They are stored only if the check fails."""
    value: float | None = None
    """What it counts for in an `assert-set`, if not just 1 or 0."""

    @classmethod
    def of(cls, passed: bool, finding: Finding, value: float | None = None) -> Self:
        """For a check with one thing to say, whether it passes or not."""
        return cls(passed, finding.sentence, [finding], value)


_PASSED = Score(True)


class Check(Section):
    """A type says whether its own claim holds. The engine sees to `not-` and to `field`.

    Validators find the project in their context, as `info.context["project"]`, the case's "variables" and the
    settings of its "route".
    """

    type_name: ClassVar[str]
    reads_final_text: ClassVar[bool] = True
    """If so, it is unscored where a tool loop stopped before the model could write that text."""
    reads_raw_text: ClassVar[bool] = False
    """If so, the route's `parser` is not run for it."""
    reads_content: ClassVar[bool] = False
    """It tells a right answer from a wrong one of the same form. A verdict says where no check does."""
    usual_rate: ClassVar[float] = 0
    """For a floor: the share of cases on which even a good model may trip it. The gate allows for that."""
    names_code: ClassVar[bool] = False
    """If so, its `value` is taken as written: no file is read into it, and no variable filled in."""

    type: str
    name: str | None = Field(default=None, min_length=1)
    advisory: bool = False
    gate: CheckGate = CheckGate()
    weight: NonNegativeFloat = 1
    """Within an `assert-set`."""

    @property
    def row(self) -> str:
        return self.name or self.type

    @property
    def negated(self) -> bool:
        return self.type.startswith(NOT)

    @property
    def compares(self) -> bool:
        """Whether it asks for what production did, so that a ruling reaches it. If not, it is a contract."""
        return False

    @property
    def uses_expected_output(self) -> bool:
        """Whether it holds a reply to the case's expected output, which then needs no `equals`."""
        return False

    @property
    def needs_text(self) -> bool:
        return self.reads_final_text

    @property
    def held(self) -> str:
        """Why a reply fails under `not-`."""
        value = self.model_dump(mode="json").get("value")
        return f"passes {self.type_name}{'' if value is None else f' {show(value)}'}, and must not"

    def applies(self, case: Case) -> bool:
        return True

    def reads(self, case: Case) -> bool:
        """Whether it reads what the reply says. That a reply lacks something does not show that."""
        return self.reads_content and not self.negated

    def on_actions(self, case: Case) -> Compared | None:
        """Given if the check is to see only the calls that are actions, in the reply and in the case."""
        return None

    def warnings(self, cases: Sequence[Case]) -> Iterator[str]:
        """Signs that the check cannot fail on these cases, such as a name that none of them has."""
        return iter(())

    def doubts(self, cases: Sequence[Case]) -> list[str]:
        return list(self.warnings(cases)) if any(map(self.applies, cases)) else ["it applies to no case."]

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        """What decides results beside the entry itself, such as a module's hash."""
        return None


class RouteCheck(Check):
    """A check that goes by its route's `tools`, `read_only` and `response_schema`."""

    _route: RouteConfig = PrivateAttr()
    _is_refereed: bool = PrivateAttr()

    @model_validator(mode="after")
    def _on_route(self, info: ValidationInfo) -> Self:
        context = info.context or {}
        self._route, project = context.get("route") or RouteConfig(), context.get("project")
        self._is_refereed = bool(project and project.config.referee_of(self._route))
        return self

    @classmethod
    def depends_on(cls, entry: dict[str, Any], project: Project) -> Any:
        routes, keys = project.config.routes.items(), {"tools", "read_only", "response_schema"}
        declared = {name: route.model_dump(mode="json", include=keys) for name, route in routes}
        return {name: own for name, own in declared.items() if any(own.values())} or None

    def trusts(self, case: Case) -> bool:
        """Whether what the case expects is fit to compare with."""
        return reference_of(case, self._route).is_trusted


class OnText(Section):
    """For a check that can aim at one JSON field of the output. A reply without that field fails."""

    field: str | None = None


class SqlCheck(Check):
    """A check that is a query over `subjects` (see subjects.sql), giving `subject`, `passed` and `reason`."""

    sql: ClassVar[str]
    finding: ClassVar[str] = "null"
    """For a failed row: a struct of the query's columns, with `kind` and any of a Finding's other fields."""


class PythonCheck(Check):
    """A check that SQL cannot do exactly. DuckDB calls it as a function."""

    def findings(self, case: Case, reply: Reply) -> Iterable[Finding]:
        """The reply's faults. With none it passes. Raising makes the check errored, not failed."""
        raise NotImplementedError

    def assess(self, case: Case, reply: Reply) -> Score:
        """A type that has a score gives this in place of `findings`."""
        if not (found := list(self.findings(case, reply))):
            return _PASSED
        return Score(False, joined(finding.sentence for finding in found), found)


class Subject(Struct, frozen=True):
    case: Case
    check: Check
    side: Side
    reply: Reply
    """With `field`, its output is that field's text."""
    other: Reply | None
    """The other model's reply of the same sample number, or else its first."""
    request: Request | None = None
    """What the model was sent."""
