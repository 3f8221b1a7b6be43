"""The result of a comparison, as `diff.json` holds it."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, PlainSerializer

from regress_pipeline.model.conversation import Attachment
from regress_pipeline.model.finding import Finding
from regress_pipeline.model.reply import Reply, Side
from regress_pipeline.model.rulings import RulingKind, Unruled
from regress_pipeline.model.run import ReportedRun, Verdict

FORMAT = 1
ALL_COMPARISONS = "all comparisons"
"""The row in which a route's comparison checks are netted, if it has a referee."""
WORDS, PREFERENCE = "words", "preference"
"""The referee's rows on replies that are no change: whether one is at fault, and which it prefers."""
CONTROL = "referee-control"
"""The outcome of a question to the referee whose answer is known. It is no row."""
COMPLETED = "completed"
"""The built-in row of every live route."""
TOOL_OFFERED = "tool-offered"
"""The built-in row of a case on which production's answer is no guide."""

Status = Literal["regressed", "improved", "unchanged", "noise", "error", "unscored", "undecided"]
CaseStatus = Literal["regressed", "fixed", "flaky", "error", "unscored", "unchanged"]
Interval = tuple[float, float]
Findings = list[Annotated[Finding, PlainSerializer(Finding._asdict)]]

_EXIT_CODES: dict[Verdict, int] = {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}


class _OnRoute(BaseModel, defer_build=True):
    route: str
    tag: str | None = None
    """For a slice."""

    @property
    def place(self) -> str:
        return self.route if self.tag is None else f"{self.route} [{self.tag}]"


class Rate(_OnRoute):
    check: str
    n: int
    baseline: float | None = None
    candidate: float | None = None
    """Null, like `baseline` and the intervals, when no case could be scored."""
    status: Status
    confirmed: bool = False
    """The regression held on fresh samples, or was too large to need them."""
    baseline_interval: Interval | None = None
    candidate_interval: Interval | None = None
    difference_interval: Interval | None = None
    thin: bool
    advisory: bool
    netted: bool = False
    """It gates as part of its route's row `all comparisons`, and has no `max_drop` of its own."""
    max_drop: float | None
    tolerated: int | None
    """How many more cases may fail before the drop is beyond `max_drop`."""
    min_pass_rate: float | None
    below_floor: bool = False
    regressed: int
    """Cases whose pass share fell. With `fixed`, it shows the swaps that equal rates would hide."""
    fixed: int
    errored: int
    unscored: int


class Ratio(_OnRoute):
    """The share of cases that pass every gating check."""

    n: int
    baseline: float
    candidate: float
    ratio: float | None
    threshold: float
    floors_aside: bool = False
    """The figures count floors, but `threshold` is applied without them."""
    passed: bool
    hidden_by: list[str] = Field(default_factory=list)
    """The rows without which it falls short, where it does not over all of them."""


class RouteShare(BaseModel, defer_build=True):
    """The share of one route's cases that pass every gating check."""

    route: str
    n: int
    baseline: float
    candidate: float
    errored: int


class Metric(_OnRoute):
    metric: str
    baseline: float | None
    candidate: float | None
    measured_apart: bool = False
    budget: Literal["kept", "exceeded", "unknown"] | None = None
    limit: float | None = None


class Preference(_OnRoute):
    """A row of preferences, for the candidate. A win or a loss holds in each order that was asked."""

    check: str
    advisory: bool
    standing: Literal["behind", "not behind", "open"]
    cases: int
    """That could be judged. Fewer are, once the standing is clear."""
    wins: int
    ties: int
    losses: int
    win_rate: float | None
    """With ties as half."""
    interval: Interval
    asked: int
    order_mattered: int
    longer_won: int
    shorter_won: int
    length_could_explain: bool
    ruled: int
    """Pairs on which both a person and the judge have spoken."""
    agreed: int


class Path(BaseModel, defer_build=True):
    """The tool calls and the rounds that one side took, as means for each turn."""

    route: str
    side: Side
    calls: float
    rounds: float


class Habit(BaseModel, defer_build=True):
    """For each turn: characters for `length`, a count for `calls`, and otherwise the share that has it."""

    route: str
    habit: str
    baseline: float
    candidate: float
    example: str = Field(default="", exclude=True)
    """A case's id. `diff.json` has it in `habit_examples`."""


class Excused(BaseModel, defer_build=True):
    answer: str
    """The key of the changed answer, or of the pair of replies."""
    referee: RulingKind
    person: RulingKind | None = None

    @property
    def is_overruled(self) -> bool:
        return self.person in ("worse", "neither") and self.person != self.referee


class RefereeUse(BaseModel, defer_build=True):
    """What the referee made of the first samples that differ only in their words, and of its controls."""

    words: dict[RulingKind, int]
    controls: int
    slips: int
    """Controls on which it accepted a reply to another case."""
    excused: int = 0
    """Cases whose first sample it let pass, as a change or by its words."""
    sample: dict[str, Excused] = Field(default_factory=dict)
    """By case, a random few of those, for people to check."""


class ModelUse(BaseModel, defer_build=True):
    side: str
    route: str
    params: dict[str, Any]
    answered_by: list[str] = Field(default_factory=list)


class Tally(BaseModel, defer_build=True):
    passed: int
    samples: int
    reason: str | None
    findings: Findings = Field(default_factory=list)
    """Of the sample that `reason` is about. Results from before findings were stored have none."""


class CheckChange(BaseModel, defer_build=True):
    check: str
    change: Literal["regressed", "fixed"]
    advisory: bool
    flaky: bool
    baseline: Tally
    candidate: Tally


class ShownReply(BaseModel, defer_build=True):
    sample: int
    output: str
    tool_calls: list[dict[str, Any]]
    rounds: list[dict[str, Any]] = Field(default_factory=list)
    """Of a tool loop: the `text` and `tool_calls` of each round, with the results that were served."""
    stopped: str | None = None
    unfinished: str | None = None
    error: str | None = None

    @classmethod
    def of(cls, reply: Reply, sample: int = 0) -> Self:
        transcript = reply.transcript
        return cls(
            sample=sample,
            output=transcript.output,
            tool_calls=[call.bare.as_json() for call in transcript.tool_calls],
            rounds=[each.as_json() for each in transcript.rounds] if transcript.has_results else [],
            stopped=transcript.stopped,
            unfinished=transcript.unfinished,
            error=reply.error,
        )


class CaseError(BaseModel, defer_build=True):
    side: Side
    check: str | None
    """None if there was no reply to check."""
    message: str


class ChangedCase(BaseModel, defer_build=True):
    id: str
    route: str
    input: str
    input_attachments: list[Attachment] = Field(default_factory=list)
    history: list[dict[str, Any]]
    tags: list[str]
    checks: list[CheckChange]
    baseline: ShownReply
    candidate: ShownReply
    production: ShownReply | None = None
    """What the case expects, if it expects anything."""
    accepted: bool = False
    can_accept: bool = False
    """It regressed only where it differs from what it expects, and in most samples."""
    errors: list[CaseError] = Field(default_factory=list)
    pair: str | None = None
    """The key of its two replies, if the referee or `pairwise` compares them."""


class RuledChange(BaseModel, defer_build=True):
    """An answer that differs from production's, or a pair of replies, and its ruling if it has one."""

    route: str
    answer: str
    """Its key."""
    difference: str
    ruling: RulingKind | None = None
    by: str | None = None
    """A person's name, or `referee`."""
    by_referee: bool = False
    reason: str | None = None
    """That of the ruling, or why the referee gave none."""
    unruled: Unruled | None = None
    sheet_key: str = ""
    """For the `answer` column of a sheet. It covers the other samples that differ in just the same way."""
    reply: ShownReply | None = None
    findings: dict[str, Findings] = Field(default_factory=dict)
    """By check."""
    tools: list[str] = Field(default_factory=list)
    """Those that a right answer may call."""


class Diff(BaseModel, defer_build=True):
    format: int = FORMAT
    verdict: Verdict
    reasons: list[str]
    dataset: str | None = None
    baseline: str | None = None
    candidate: str | None = None
    baseline_of_record: str | None = None
    """The dataset version whose record is the baseline side, if one is."""
    refresh: bool = False
    """The candidate is the model of record, as it answers today."""
    report_only: bool = False
    draft: bool | None = None
    rates: list[Rate] = Field(default_factory=list)
    min_ratio: Ratio | None = None
    preferences: list[Preference] = Field(default_factory=list)
    routes: list[RouteShare] = Field(default_factory=list)
    slices: list[Rate] = Field(default_factory=list)
    slice_ratios: list[Ratio] = Field(default_factory=list)
    regressed_cases: dict[str, list[str]] = Field(default_factory=dict)
    fixed_cases: dict[str, list[str]] = Field(default_factory=dict)
    flaky_cases: dict[str, list[str]] = Field(default_factory=dict)
    rulings: dict[str, RuledChange] = Field(default_factory=dict)
    """By case, where the candidate's answer differs both from production's and from the baseline's."""
    pairs: dict[str, RuledChange] = Field(default_factory=dict)
    """For the other cases that are shown, where a judge compared the two models' replies."""
    critical_cases: list[str] = Field(default_factory=list)
    unread_routes: list[str] = Field(default_factory=list)
    """Those on which no gating check read what the replies say."""
    unread_parts: dict[str, list[str]] = Field(default_factory=dict)
    """By route, what no check or referee read, where other parts of the replies were."""
    referee: RefereeUse | None = None
    metrics: list[Metric] = Field(default_factory=list)
    slice_metrics: list[Metric] = Field(default_factory=list)
    paths: list[Path] = Field(default_factory=list)
    habits: list[Habit] = Field(default_factory=list)
    habit_examples: list[str] = Field(default_factory=list)
    """A case for each of `habits`."""
    monthly_cases: dict[str, float] = Field(default_factory=dict)
    """By route, how many would come in 30 days at the logs' rate."""
    read_only: dict[str, list[str]] = Field(default_factory=dict)
    judged_checks: list[str] = Field(default_factory=list)
    """The gating checks that ask a model."""
    made_up_results: int = 0
    """The cases in which a stand-in gave a tool's result."""
    errors: dict[str, int] = Field(default_factory=lambda: {"baseline": 0, "candidate": 0})
    models: list[ModelUse] = Field(default_factory=list)
    notes: list[str] = Field(default_factory=list)
    policy: dict[str, Any] = Field(default_factory=dict)
    cases: list[ChangedCase] = Field(default_factory=list)
    other_cases: list[ChangedCase] = Field(default_factory=list)
    """Those that neither regressed nor were fixed, but are there to be ruled on or read."""
    run: ReportedRun | None = Field(default=None, exclude=True)
    """Of a published diff. It is in `run.json`, so that the same replies always give the same `diff.json`."""
    case_statuses: dict[str, CaseStatus] = Field(default_factory=dict, exclude=True)
    """Of every case. The history keeps them, and `diff.json` does not."""
    remarks: list[str] = Field(default_factory=list, exclude=True)
    """The notes that leave the user nothing to do."""

    def remark(self, note: str) -> None:
        self.notes.append(note)
        self.remarks.append(note)

    @property
    def reviewable(self) -> dict[str, RuledChange]:
        return self.rulings | self.pairs

    @property
    def shown_cases(self) -> dict[str, ChangedCase]:
        return {case.id: case for case in (*self.cases, *self.other_cases)}

    @property
    def exit_code(self) -> int:
        """`report_only` never hides an error."""
        return 0 if self.report_only and self.verdict != "error" else _EXIT_CODES[self.verdict]
