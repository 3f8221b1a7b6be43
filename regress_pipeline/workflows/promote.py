"""Making a model the baseline of record."""

from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from shlex import quote

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.forecast import judged_only
from regress_pipeline.checks.judges.kinds import AskedCheck
from regress_pipeline.checks.judges.promoted_grades import write_responses
from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.checks.promoted_parsing import ParserChanged, parser_changes, with_parsed
from regress_pipeline.checks.suite import Assignment
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.comparison.engine import Engine
from regress_pipeline.comparison.stages import make_diff
from regress_pipeline.datasets.versions.building import freeze
from regress_pipeline.errors import RegressError, plural
from regress_pipeline.gate import requirements
from regress_pipeline.gate.decision import CRITICAL_ON_RECORD
from regress_pipeline.gate.rules import critical_cases
from regress_pipeline.model.reply import COLUMNS, Reply
from regress_pipeline.replay.baseline import (
    FORMAT,
    Header,
    Line,
    SavedRequest,
    write_baseline,
)
from regress_pipeline.replay.runner import look_up
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import DRIFT, ReplySources, SampleRequest
from regress_pipeline.storage.tables import StaleError, build_table

_WAS_THE_BASELINE = "it was the baseline"


@dataclass(frozen=True)
class Promotion:
    header: Header
    path: Path
    changed: bool
    frozen: list[str]
    notes: list[str]


async def promote(engine: Engine, *, force: bool = False, reason: str | None = None) -> Promotion:
    sources = engine.own_sources
    if _is_present_baseline(sources):
        grounds = _WAS_THE_BASELINE
    elif (obstacle := _obstacle(engine)) is None:
        grounds = "it passed the gate"
    elif force:
        grounds = "it was forced"
    else:
        raise RegressError(f'{obstacle}\nTo promote it all the same, add --force --reason "why".')
    return await _record(engine, sources, grounds, reason)


async def adopt_refresh(engine: Engine, reason: str | None) -> Promotion:
    """The record's own requests, with the replies that the last scheduled refresh got to them."""
    sources = engine.sources(None, purpose=DRIFT)
    on_record = sources.on_record
    requests = [SampleRequest("candidate", case, 0) for case in sources.cases if case.id in on_record]
    if not requests or (await look_up(sources, requests))[1]:
        raise RegressError(
            f"There is no complete refresh of {engine.version} in data/store/ since its promotion. "
            "Run the Dagster job `refresh_baseline` first."
        )
    _require_same_parser(sources)
    return await _record(engine, sources, "a refresh was adopted", reason)


async def extend_record(engine: Engine, reason: str | None) -> Promotion:
    """The record's own requests, whatever regress.yaml says now, on the cases that it lacks."""
    sources = engine.sources(None)
    if sources.record is None:
        raise RegressError(f"{engine.version} has no baseline of record to extend. Name a model to promote.")
    refreshed = _other_replies(sources)
    if not (_asks_as_saved(sources) and all(refreshed.values())):
        raise RegressError(
            f"The code, file or endpoint of {sources.models['baseline']} has changed since it was promoted, "
            "so it is a candidate. Compare it, and promote it by name."
        )
    _require_same_parser(sources)
    return await _record(engine, sources, _WAS_THE_BASELINE, reason, untouched=refreshed)


def _saved_requests(sources: ReplySources) -> dict[str, SavedRequest]:
    return {r: SavedRequest.of(sources.project, sources.target("candidate", r)) for r in sources.routes}


def _is_present_baseline(sources: ReplySources) -> bool:
    """Whether the replies that would go on record are the baseline's, so that no gate need be passed."""
    if sources.record is None:
        return sources.models["candidate"] == sources.project.config.baseline
    return _asks_as_saved(sources) and not _other_replies(sources) and not _parser_changed(sources)


def _asks_as_saved(sources: ReplySources) -> bool:
    """The name is not enough: the same model with another prompt, code or endpoint is a candidate."""
    requests = _saved_requests(sources)
    saved = sources.record.header.routes if sources.record else {}
    return all(
        request.same_as(
            saved.get(route) or SavedRequest.of(sources.project, sources.target("baseline", route))
        )
        for route, request in requests.items()
    )


def _other_replies(sources: ReplySources) -> dict[str, bool]:
    """The cases on record for which other replies are stored, and whether a refresh is all that differs."""
    held, other = sources.promoted.lines if sources.promoted else {}, {}
    for case in sources.cases:
        line, source = held.get(case.id), sources.of("candidate", case)
        if line and line.source and case.provider_output is None and isinstance(source, LiveSource):
            own, request = source.sources(case), line.source.partition(".")[0]
            if line.source not in own:
                other[case.id] = any(each.startswith(request) for each in own)
    return other


def _parser_changed(sources: ReplySources) -> bool:
    return any(change.changed for change in parser_changes(sources))


def _require_same_parser(sources: ReplySources) -> None:
    if _parser_changed(sources):
        model = quote(sources.models["baseline"])
        raise RegressError(
            f"A parser has changed since {model} was promoted, and that needs the gate. "
            f"Run `regress compare {model}`, then `regress promote {model}`."
        )


def _obstacle(engine: Engine) -> str | None:
    """The gate is decided again from stored results, so a verdict on an older prompt counts for nothing."""
    partition = engine.partition
    try:
        diff = make_diff(engine)
    except StaleError:
        return (
            f"{partition.model}, as it is now, has not been compared on {partition.dataset}. "
            f"Run `regress compare {quote(partition.model)} --dataset {quote(partition.dataset)}` first."
        )
    except ParserChanged as error:
        return str(error)
    if diff.verdict == "pass":
        return None
    return "\n".join([f"{partition.model} has not passed the gate ({diff.verdict}):", *diff.reasons])


async def _record(
    engine: Engine, sources: ReplySources, grounds: str, reason: str | None, *, untouched: Container[str] = ()
) -> Promotion:
    project, golden, requests = engine.project, engine.golden, _saved_requests(sources)
    judged = judged_only(engine.suite.assignments)
    lines, notes = await _lines(engine, sources, requests, untouched)
    if (old := sources.record) and old.header.reason and reason is None and grounds == _WAS_THE_BASELINE:
        reason = old.header.reason  # It still says why this request is on record.
    header = Header(
        format=FORMAT,
        dataset=golden.version,
        model=sources.models["candidate"],
        promoted_on=datetime.now(UTC).date(),
        grounds=grounds,
        reason=reason,
        cases=len(lines),
        content_hash=golden.content_hash,
        routes=requests,
    )
    frozen, path = freeze(project, golden.version), project.record_file(golden.version)
    if old and old.lines == lines and _subject(old.header) == _subject(header):
        header, changed = old.header, False
    else:
        write_baseline(path, header, lines.values())
        changed = True
    return Promotion(header, path, changed, frozen, notes + await _grade_record(engine, judged))


def _subject(header: Header) -> dict[str, object]:
    """What was promoted. Identities are left out, as older records lack them and the lines imply them."""
    what = {"dataset", "model", "content_hash", "routes"}
    return header.model_dump(include=what, exclude={"routes": {"__all__": {"identity"}}})


async def _grade_record(engine: Engine, judged: Iterable[Assignment]) -> list[str]:
    """Store the judges' grades with the baseline, so that other clones need not pay for them. Gives notes.

    Only first samples are graded, which every comparison reads: few of the others are ever looked at.
    The referee rules on all, as few of them are distinct changes.
    """
    asked = [a for a in judged if isinstance(a.check, AskedCheck) and not isinstance(a.check, Pairwise)]
    sources, notes, results = engine.sources(None), [], []
    if any(map(engine.project.config.referee_of, sources.routes)):
        held = sources.on_record
        requests = [SampleRequest("baseline", c, n) for c in sources.cases for n in range(held.get(c.id, 0))]
        check = engine.checker(sources)
        check.assignments = [assignment for assignment in check.assignments if assignment.check.compares]
        await check(build_table((await look_up(sources, requests))[0], COLUMNS))
    elif not asked:
        return []
    if asked:
        rows, _ = await look_up(sources, [SampleRequest("baseline", case, 0) for case in sources.cases])
        results = (
            await evaluate(asked, build_table(rows, COLUMNS), engine.checker(sources).judges)
        ).to_pylist()
    if write_responses(engine.project, engine.version, engine.judges.responses):
        notes.append("The judges' grades on the record are in data/baselines/verdicts/. Commit them too.")
    if lacking := [row["reason"] for row in results if row["status"] == "errored"]:
        notes.append(
            f"The record lacks {plural(len(lacking), 'grade')}, which comparisons will buy: {lacking[0]}"
        )
    return notes


async def _lines(
    engine: Engine, sources: ReplySources, requests: dict[str, SavedRequest], untouched: Container[str]
) -> tuple[dict[str, Line], list[str]]:
    """What the record already holds for the same request is kept, and never bought again.

    The lines of the `untouched` cases are kept though the store has newer replies.
    """
    held = sources.promoted.lines if sources.promoted else {}
    lines, lacking_samples, replies, config = {}, [], defaultdict(list), sources.project.config
    critical = critical_cases(config, sources.cases)
    for case in sources.cases:
        wanted = max(config.promote.samples, CRITICAL_ON_RECORD * (case.id in critical))
        source, line = sources.of("candidate", case), held.get(case.id)
        if line and case.id in untouched:
            lines[case.id] = line
        elif line and isinstance(source, LiveSource) and line.source in (own := source.sources(case)):
            line = line.model_copy(update={"asked": requests[case.route].question(case), "source": own[0]})
            lines[case.id] = line
            if lacking := range(len(line.samples), wanted):
                replies[case.id] = [line.reply(sample, None) for sample in range(lacking.start)]
                lacking_samples += [SampleRequest("candidate", case, sample) for sample in lacking]
        else:
            count = source.samples_held(case)
            count = wanted if count is None else count
            lacking_samples += [SampleRequest("candidate", case, sample) for sample in range(count or 1)]
    rows, notes = await engine.replies(sources, lacking_samples)
    if errors := [*requirements.missing_replies(rows), *requirements.unruled_loops(rows)]:
        raise RegressError("\n".join([*errors, "Nothing was promoted. What was bought is stored."]))
    parsers = route_parsers(sources.project)
    for row in rows:
        replies[row["case_id"]].append(Reply.from_row(row))
    for case in sources.cases:
        if case.id in replies:
            saved = requests[case.route]
            lines[case.id] = Line.of(case.id, saved.question(case), saved.results(case), replies[case.id])
        lines[case.id] = with_parsed(lines[case.id], case.route, parsers.get(case.route))
    return lines, notes
