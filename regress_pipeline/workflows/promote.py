"""Making a model the baseline of record."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from shlex import quote

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.building import freeze
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError
from regress_pipeline.gate import trust
from regress_pipeline.gate.compare import make_diff
from regress_pipeline.gate.record_verdicts import judge_record
from regress_pipeline.model.reply import Reply
from regress_pipeline.replay.baseline import (
    FORMAT,
    Header,
    Line,
    PromotedBaseline,
    SavedRequest,
    promoted_baseline,
    write_baseline,
)
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.runner import SampleRequest, look_up, replay
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import DRIFT, ReplySources
from regress_pipeline.storage.tables import StaleError

Requests = dict[str, SavedRequest]

_WAS_THE_BASELINE = "it was the baseline"


@dataclass(frozen=True)
class Promotion:
    header: Header
    path: Path
    changed: bool
    frozen: list[str]
    notes: list[str]


def promote(
    project: Project,
    partition: Partition,
    golden: GoldenSet,
    budget: Budget,
    *,
    force: bool = False,
    reason: str | None = None,
) -> Promotion:
    sources, model = ReplySources(project, golden, budget), partition.model
    requests = _requests(project, sources, model)
    if _is_present_baseline(project, sources.record, model, requests):
        grounds = _WAS_THE_BASELINE
    elif (obstacle := _obstacle(project, partition, golden)) is None:
        grounds = "it passed the gate"
    elif force:
        grounds = "it was forced"
    else:
        raise RegressError(f'{obstacle}\nTo promote it all the same, add --force --reason "why".')
    return _record(project, golden, sources, model, requests, grounds, reason)


def adopt_refresh(project: Project, golden: GoldenSet, budget: Budget, reason: str | None) -> Promotion:
    """The record's own requests, with the replies that the last scheduled refresh got to them."""
    sources = ReplySources(project, golden, budget, purpose=DRIFT, saved=True)
    on_record = sources.on_record()
    asks = [
        SampleRequest("candidate", sources.baseline, case, 0) for case in golden.cases if case.id in on_record
    ]
    if not asks or look_up(sources, asks)[1]:
        raise RegressError(
            f"There is no complete refresh of {golden.version} in data/store/ since its promotion. "
            "Run the Dagster job `refresh_baseline` first."
        )
    requests = _requests(project, sources, sources.baseline)
    return _record(project, golden, sources, sources.baseline, requests, "a refresh was adopted", reason)


def extend_record(project: Project, golden: GoldenSet, budget: Budget, reason: str | None) -> Promotion:
    """The record's own requests, whatever regress.yaml says now, on the cases that it lacks."""
    sources = ReplySources(project, golden, budget, saved=True)
    if sources.record is None:
        raise RegressError(f"{golden.version} has no baseline of record to extend. Name a model to promote.")
    requests = _requests(project, sources, sources.baseline)
    if not _is_present_baseline(project, sources.record, sources.baseline, requests):
        raise RegressError(
            f"The code or file of {sources.baseline} has changed since it was promoted, so it is a candidate."
            " Compare it, and promote it by name."
        )
    return _record(project, golden, sources, sources.baseline, requests, _WAS_THE_BASELINE, reason)


def _requests(project: Project, sources: ReplySources, model: str) -> Requests:
    return {r: SavedRequest.of(project, sources.target("candidate", model, r)) for r in sources.routes}


def _is_present_baseline(
    project: Project, own: PromotedBaseline | None, model: str, requests: Requests
) -> bool:
    """Once there is a record, the name is not enough: the same model with another prompt is a candidate."""
    if own is None and model == project.config.baseline:
        return True
    record = own or promoted_baseline(project, project.dataset())
    saved = record.header.routes if record else {}
    shared = saved.keys() & requests.keys()
    if record and shared != requests.keys() and model != record.header.model:
        return False  # On a route that the record lacks, this could be any model.
    return bool(shared) and all(saved[route].same_as(requests[route]) for route in shared)


def _obstacle(project: Project, partition: Partition, golden: GoldenSet) -> str | None:
    """The gate is decided again from stored results, so a verdict on an older prompt counts for nothing."""
    try:
        diff = make_diff(project, partition, golden)
    except StaleError:
        return (
            f"{partition.model}, as it is now, has not been compared on {partition.dataset}. "
            f"Run `regress compare {quote(partition.model)} --dataset {quote(partition.dataset)}` first."
        )
    if diff.verdict == "pass":
        return None
    return "\n".join([f"{partition.model} has not passed the gate ({diff.verdict}):", *diff.reasons])


def _record(
    project: Project,
    golden: GoldenSet,
    sources: ReplySources,
    model: str,
    requests: Requests,
    grounds: str,
    reason: str | None,
) -> Promotion:
    build_suite(project, golden)  # A suite that could prove nothing is refused before we pay.
    lines, notes = _lines(project, golden, sources, model, requests)
    if (old := sources.record) and old.header.reason and reason is None and grounds == _WAS_THE_BASELINE:
        reason = old.header.reason  # It still says why this request is on record.
    header = Header(
        format=FORMAT,
        dataset=golden.version,
        model=model,
        promoted_on=datetime.now(UTC).date(),
        grounds=grounds,
        reason=reason,
        cases=len(lines),
        content_hash=golden.content_hash,
        routes=requests,
    )
    frozen, path = freeze(project, golden.version), project.record_file(golden.version)
    what = {"dataset", "model", "content_hash", "routes"}
    if old and old.lines == lines and old.header.model_dump(include=what) == header.model_dump(include=what):
        header, changed = old.header, False
    else:
        write_baseline(path, header, lines.values())
        changed = True
    return Promotion(header, path, changed, frozen, notes + judge_record(project, golden, sources.budget))


def _lines(
    project: Project, golden: GoldenSet, sources: ReplySources, model: str, requests: Requests
) -> tuple[dict[str, Line], list[str]]:
    """What the record already holds for the same request is kept, and never bought again."""
    held = sources.of_record.lines if sources.of_record else {}
    lines, asks, replies, wanted = {}, [], defaultdict(list), project.config.promote.samples
    for case in golden.cases:
        provider, line = sources.provider("candidate", model, case), held.get(case.id)
        if line and isinstance(provider, LiveSource) and line.source == provider.source(case):
            lines[case.id] = line.model_copy(update={"asked": requests[case.route].question(case)})
            if lacking := range(len(line.samples), wanted):
                replies[case.id] = [line.reply(sample, None) for sample in range(lacking.start)]
                asks += [SampleRequest("candidate", model, case, sample) for sample in lacking]
        else:
            count = provider.samples_held(case)
            count = wanted if count is None else count
            asks += [SampleRequest("candidate", model, case, sample) for sample in range(count or 1)]
    rows, notes = replay(sources, asks)
    if errors := list(trust.missing_replies(rows)):
        raise RegressError("\n".join([*errors, "Nothing was promoted. What was bought is stored."]))
    for row in rows:
        replies[row["case_id"]].append(Reply.from_row(row))
    for case in golden.cases:
        if case.id in replies:
            saved = requests[case.route]
            lines[case.id] = Line.of(case.id, saved.question(case), saved.results(case), replies[case.id])
    return lines, notes
