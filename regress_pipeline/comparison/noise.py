"""A model against itself: its flaky cases, and how often a fixed threshold would cry wolf."""

import random
from collections.abc import Sequence
from fractions import Fraction

from pydantic import BaseModel, Field

from regress_pipeline.comparison.plan import foresee
from regress_pipeline.comparison.run import Run
from regress_pipeline.config.project import Partition
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.gate.evidence import Passes, Row, read_rows
from regress_pipeline.gate.policy import exact
from regress_pipeline.gate.requirements import broken_checks, missing_replies
from regress_pipeline.model.reply import SIDES
from regress_pipeline.model.sample import NOISE, SampleRequest

FORMAT = 1
THRESHOLDS = (0, 0.01, 0.02, 0.05, 0.1)
_SPLITS = 1000


class FlakyCase(BaseModel):
    case: str
    route: str
    check: str
    passed: int
    samples: int


class CheckNoise(BaseModel):
    route: str
    check: str
    n: int
    rate: float
    flaky: int


class FalseAlarms(BaseModel):
    samples: int
    max_drop: float
    share: float


class Noise(BaseModel):
    format: int = FORMAT
    dataset: str
    model: str
    samples: int
    checks: list[CheckNoise]
    flaky_cases: list[FlakyCase]
    false_alarms: list[FalseAlarms]
    notes: list[str] = Field(default_factory=list)


async def measure_noise(run: Run, model: str | None, samples: int) -> Noise:
    """The samples are a generation of their own, so they are fresh, and no comparison ever reads them."""
    project, config = run.inputs.project, run.inputs.project.config
    cases = run.inputs.build_golden().cases
    if model is None and (record := run.inputs.record):
        model = record.header.model if record.header.model in config.models else None
    partition = project.partition(run.inputs.version, model or config.baseline)
    model = run.inputs.model = partition.model
    sampler = run.sampler(model, refresh=run.refresh, renew=True, purpose=NOISE)
    sources, requests = sampler.sources, []
    for case in cases:
        held = sources.of("candidate", case).samples_held(case)
        if held is not None and held < samples:
            raise RegressError(
                f"{model} is recorded, with {held} of the {samples} samples needed of case {case.id}. "
                "Name a live model, record more samples, or lower --samples."
            )
        requests += [SampleRequest(SIDES[number % 2], case, number) for number in range(samples)]
    foresee(sampler, requests)
    replies = await sampler.replies(requests)
    if errors := list(missing_replies(replies)):
        raise RegressError("\n".join(errors))
    sources.adopt_refresh()
    steady = [a for a in run.inputs.suite.assignments if not a.is_preference]  # That varies by case.
    rows = read_rows(await sampler.check(replies, steady))
    if errors := [error for row in rows if not row.advisory for error in broken_checks(row, set())]:
        raise RegressError("\n".join(errors))
    noise = _summary(partition, samples, [row for row in rows if row.cases])
    noise.notes = [note for row in rows for note in broken_checks(row, set())] + run.judges.notes
    run.result = f"{plural(len({flaky.case for flaky in noise.flaky_cases}), 'case')} flaky."
    return noise


def _outcomes(row: Row) -> dict[str, list[bool]]:
    both = {case: (pair.baseline | pair.candidate).values() for case, pair in row.cases.items()}
    return {case: [passed is True for passed in outcomes] for case, outcomes in both.items()}


def _summary(partition: Partition, samples: int, rows: Sequence[Row]) -> Noise:
    checks, flaky = [], []
    for row in rows:
        outcomes = _outcomes(row)
        mixed = [
            FlakyCase(case=case, route=row.route, check=row.check, passed=sum(seen), samples=len(seen))
            for case, seen in outcomes.items()
            if len(set(seen)) > 1
        ]
        rate = sum(sum(seen) / len(seen) for seen in outcomes.values()) / len(outcomes)
        checks.append(
            CheckNoise(route=row.route, check=row.check, n=len(outcomes), rate=rate, flaky=len(mixed))
        )
        flaky += mixed
    gating = [row for row in rows if not row.advisory]
    alarms = [
        alarm
        for count in (1, 3, 5)
        if 2 * count <= samples
        for alarm in _false_alarms(gating, samples, count)
    ]
    return Noise(
        dataset=partition.dataset,
        model=partition.model,
        samples=samples,
        checks=checks,
        flaky_cases=flaky,
        false_alarms=alarms,
    )


def _false_alarms(rows: Sequence[Row], samples: int, count: int) -> list[FalseAlarms]:
    """Deal each case's samples to two sides at random, again and again. A reply's checks stay together."""
    dice = random.Random(0)
    pooled = [{case: pair.baseline | pair.candidate for case, pair in row.cases.items()} for row in rows]
    mixed = [{case: seen for case, seen in row.items() if len(set(seen.values())) > 1} for row in pooled]
    cases = sorted({case for row in mixed for case in row})
    alarms = dict.fromkeys(THRESHOLDS, 0)
    for _ in range(_SPLITS):
        dealt = {case: dice.sample(range(samples), 2 * count) for case in cases}
        worst = max(
            Fraction(
                sum(_lead(seen, dealt[case], count) for case, seen in flaky.items()), count * len(row.cases)
            )
            for row, flaky in zip(rows, mixed, strict=True)
        )
        for threshold in THRESHOLDS:
            alarms[threshold] += worst > exact(threshold)
    return [FalseAlarms(samples=count, max_drop=limit, share=n / _SPLITS) for limit, n in alarms.items()]


def _lead(seen: Passes, dealt: list[int], count: int) -> int:
    pairs = zip(dealt[:count], dealt[count:], strict=True)
    return sum(bool(seen[a]) - bool(seen[b]) for a, b in pairs if a in seen and b in seen)
