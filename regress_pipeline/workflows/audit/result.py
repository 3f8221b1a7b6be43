"""An audit's result, as `--json` prints it."""

from typing import Any, Literal

from pydantic import BaseModel

FORMAT = 1
LIMIT = 2000

Source = Literal["record", "recorded", "store", "case", "production"]
CannotFailReason = Literal["applies_to_no_case", "never_passed", "no_mutation_failed_it"]


class ExampleReply(BaseModel):
    output: str
    tool_calls: list[dict[str, Any]]


class Miss(BaseModel):
    case: str
    change: str
    intact: ExampleReply
    damaged: ExampleReply
    already_failing: list[str]
    """Gating checks that the intact reply does not pass, so that they can catch nothing on this case."""
    advisory: list[str]
    """Advisory checks that did notice."""


class Suggestion(BaseModel):
    check: str
    """One line of YAML: an entry for `checks`."""
    under: Literal["route", "case"]
    """Whose `checks`: the route's, or the missed example's own."""
    catches: int
    """Of the missed mutations of this route and kind. The example is always one."""
    fails_intact: int
    """How many of the intact replies would not pass it."""


class KindResult(BaseModel):
    """The result for one kind of damage on one route."""

    route: str
    kind: str
    caught: int
    total: int
    caught_by: dict[str, int]
    missed: Miss | None = None
    suggestion: Suggestion | None = None


class RouteTotal(BaseModel):
    route: str
    caught: int
    total: int
    free_text: list[str]
    """The arguments and fields in which another value was taken to be no damage."""


class CheckThatCannotFail(BaseModel):
    route: str
    check: str
    type: str
    field: str | None
    why: CannotFailReason
    tried: int
    """The damaged replies that it was run on, of cases where it passed the intact one."""


class SuiteAudit(BaseModel):
    format: int = FORMAT
    dataset: str
    baseline: str
    caught: int
    total: int
    replies: dict[Source, int]
    """How many of the intact replies came from each source."""
    judges: Literal["none", "left_out", "asked"]
    routes: list[RouteTotal]
    entries: list[KindResult]
    cannot_fail: list[CheckThatCannotFail]
    notes: list[str]
