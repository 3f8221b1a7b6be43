"""Making a model the baseline of record."""

from collections import defaultdict
from collections.abc import Container, Iterator
from datetime import UTC, datetime
from pathlib import Path
from shlex import quote

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.checks.evaluation import evaluate
from regress_pipeline.checks.judges.kinds import AskedCheck
from regress_pipeline.checks.judges.promoted_grades import write_responses
from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.checks.promoted_parsing import ParserChanged, parser_changes, with_parsed
from regress_pipeline.checks.suite import judged_only
from regress_pipeline.checks.types.pairwise import Pairwise
from regress_pipeline.comparison.plan import foresee
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sampler import Sampler
from regress_pipeline.comparison.screened_record import keep_outcomes, screened_line
from regress_pipeline.comparison.stages import make_diff
from regress_pipeline.config.models import LOGGED
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.building import freeze
from regress_pipeline.errors import RegressError, dollars, plural
from regress_pipeline.gate import requirements
from regress_pipeline.gate.decision import CRITICAL_ON_RECORD
from regress_pipeline.model.case import Case
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.sample import DRIFT, SampleRequest
from regress_pipeline.replay.baseline import (
    FORMAT,
    Header,
    Line,
    SavedRequest,
    write_baseline,
)
from regress_pipeline.replay.estimate import Estimate, Estimator
from regress_pipeline.replay.runner import look_up
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.report import files
from regress_pipeline.storage.files import read_text, write_text
from regress_pipeline.storage.tables import StaleError

_WAS_THE_BASELINE, _PASSED = "it was the baseline", "it passed the gate"


class Promotion(Struct, frozen=True):
    header: Header
    path: Path
    changed: bool
    frozen: list[str]
    notes: list[str]
    report: Path | None = None
    """A copy of the report that it passed on, as the next run replaces that one."""

    def closing(self, project: Project) -> Iterator[str]:
        header = self.header
        if self.frozen:
            yield f"Froze {', '.join(self.frozen)}."
        if not self.changed:
            yield f"{header.model} is the baseline of record for {header.dataset} already."
            yield "To take the replies of the last scheduled refresh instead, add --refreshed."
            return
        yield f"{header.model} is now the baseline of record for {header.dataset}: {header.grounds}."
        datasets = project.shown(project.golden_file(header.dataset).parent)
        yield f"Commit {project.shown(self.path)} ({plural(header.cases, 'case')}) and {datasets}/."
        if self.report:
            yield f"The report that it passed on is kept as {project.shown(self.report)}."
        if header.model != project.config.baseline:
            yield f"Set `baseline: {header.model}` in regress.yaml, for versions that have no record."


async def promote_as_asked(
    run: Run, *, force: bool, reason: str | None, refreshed: bool, saved: bool
) -> Promotion:
    """The way in for the command and the job."""
    if force and not (reason and reason.strip()):
        raise RegressError('--force needs --reason "why", which is kept in the record.')
    if refreshed + saved + (run.inputs.model is not None) > 1:
        raise RegressError(
            "Give only one of a model's name, --refreshed and --saved: each says what to promote."
        )
    run.inputs.default_to_baseline()
    run.lock()
    run.inputs.build_golden()
    if refreshed:
        return await adopt_refresh(run, reason)
    return await (extend_record(run, reason) if saved else promote(run, force=force, reason=reason))


async def price_of_adopting(run: Run) -> str:
    """What it takes to make the last refresh the record, which holds more samples of each case."""
    stored = run.sampler(None, purpose=DRIFT, buys=False)
    cases = stored.sources.cases
    requests = [SampleRequest("candidate", c, n) for c in cases for n in range(_samples_wanted(stored, c))]
    lacking = Estimate.total("", await Estimator(stored.sources)(requests))
    cost = "of unknown price" if lacking.cost_usd is None else f"for about {dollars(lacking.cost_usd)}"
    return f"buys {plural(lacking.to_buy, 'more reply', 'more replies')}, {cost}"


def _samples_wanted(sampler: Sampler, case: Case) -> int:
    if (held := sampler.sources.of("candidate", case).samples_held(case)) is not None:
        return held or 1
    return max(
        sampler.sources.project.config.promote.samples,
        CRITICAL_ON_RECORD * (case.id in sampler.inputs.critical),
    )


async def promote(run: Run, *, force: bool = False, reason: str | None = None) -> Promotion:
    sources = run.own.sources
    if all(sources.target("candidate", route).entry.provider == LOGGED for route in sources.routes):
        raise RegressError("What production did is in the cases already. Promote a model that can be asked.")
    if _is_present_baseline(sources):
        grounds = _WAS_THE_BASELINE
    elif (obstacle := _obstacle(run)) is None:
        grounds = _PASSED
    elif force:
        grounds = "it was forced"
    else:
        raise RegressError(f'{obstacle}\nTo promote it all the same, add --force --reason "why".')
    # What passed the gate goes on record. With no gate and no record, an app must say what it answers today.
    is_fresh = grounds == _WAS_THE_BASELINE and sources.record is None and sources.change_unseen
    sampler = run.sampler(run.inputs.partition.model, renew=True) if is_fresh else run.own
    done, partition = await _record(run, sampler, grounds, reason), run.inputs.partition
    page = files.report_folder(run.inputs.data, partition.dataset, partition.model) / "report.html"
    if grounds != _PASSED or not page.exists():
        return done
    write_text(kept := page.with_name("promoted.html"), read_text(page))
    return replace(done, report=kept)


async def adopt_refresh(run: Run, reason: str | None) -> Promotion:
    """The record's own requests, with the replies that the last scheduled refresh got to them."""
    stored = run.sampler(None, purpose=DRIFT, buys=False)
    sources = stored.sources
    on_record = sources.on_record
    requests = [SampleRequest("candidate", case, 0) for case in sources.cases if case.id in on_record]
    if not requests or len(await stored.replies(requests)) < len(requests):
        raise RegressError(
            f"There is no complete refresh of {run.inputs.version} in data/store/ since its promotion. "
            "Run the Dagster job `refresh_baseline` first."
        )
    _require_same_parser(sources)
    return await _record(run, run.sampler(None, purpose=DRIFT), "a refresh was adopted", reason)


async def extend_record(run: Run, reason: str | None) -> Promotion:
    """The record's own requests, whatever regress.yaml says now, on the cases that it lacks."""
    sampler = run.sampler(None)
    sources = sampler.sources
    if sources.record is None:
        raise RegressError(
            f"{run.inputs.version} has no baseline of record to extend. Name a model to promote."
        )
    refreshed = _other_replies(sources)
    if not (_asks_as_saved(sources) and all(refreshed.values())):
        raise RegressError(
            f"The code, file or endpoint of {sources.models['baseline']} has changed since it was promoted, "
            "so it is a candidate. Compare it, and promote it by name."
        )
    _require_same_parser(sources)
    return await _record(run, sampler, _WAS_THE_BASELINE, reason, untouched=refreshed)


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


def _obstacle(run: Run) -> str | None:
    """The gate is decided again from stored results, so a verdict on an older prompt counts for nothing."""
    partition = run.inputs.partition
    try:
        diff = make_diff(run)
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
    run: Run, sampler: Sampler, grounds: str, reason: str | None, *, untouched: Container[str] = ()
) -> Promotion:
    sources, project, golden = sampler.sources, run.inputs.project, run.inputs.golden
    requests = _saved_requests(sources)
    lines = await _lines(sampler, requests, untouched)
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
        _settle_drift(project, header)
    notes = sampler.take_notes() + await _grade_record(run)
    run.inputs.model = header.model
    run.result = f"{header.model} is the baseline of record: {header.grounds}."
    return Promotion(header, path, changed, frozen, notes)


def _settle_drift(project: Project, header: Header) -> None:
    """The last refresh was set against replies that are no longer the record, so its verdict goes."""
    folder = files.report_folder(project.data, header.dataset, None)
    if header.grounds != _WAS_THE_BASELINE and folder.exists():
        note = (
            f"The record was replaced on {header.promoted_on}, as {header.grounds}. No refresh has run since."
        )
        names = {"dataset": header.dataset, "baseline": header.model, "candidate": header.model}
        files.withdraw(folder)
        files.publish(
            folder, Diff.model_validate({"verdict": "pass", "reasons": [note], "refresh": True} | names)
        )


def _subject(header: Header) -> dict[str, object]:
    """What was promoted."""
    return header.model_dump(include={"dataset", "model", "content_hash", "routes"})


async def _grade_record(run: Run) -> list[str]:
    """Store the judges' grades with the baseline, so that other clones need not pay for them. Gives notes.

    Only first samples are graded, which every comparison reads: few of the others are ever looked at.
    The referee rules on all, as few of them are distinct changes.
    """
    assignments, sampler, notes = run.inputs.suite.assignments, run.sampler(None), []
    sources, judged = sampler.sources, judged_only(assignments)
    asked = [a for a in judged if isinstance(a.check, AskedCheck) and not isinstance(a.check, Pairwise)]
    if any(map(run.inputs.project.config.referee_of, sources.routes)):
        held = sources.on_record
        requests = [SampleRequest("baseline", c, n) for c in sources.cases for n in range(held.get(c.id, 0))]
        await sampler.check(await look_up(sources, requests), [a for a in assignments if a.check.compares])
    elif not asked:
        return []
    firsts = await look_up(sources, [SampleRequest("baseline", case, 0) for case in sources.cases])
    graded = await evaluate(asked, firsts, sampler.judges)
    grades = {key: run.inputs.screen(text) for key, text in run.judges.responses.items()}
    if write_responses(run.inputs.project, run.inputs.version, grades):
        notes.append("The judges' grades on the record are in data/baselines/verdicts/. Commit them too.")
    if lacking := [o.reason for sample in graded for o in sample.outcomes if o.status == "errored"]:
        notes.append(
            f"The record lacks {plural(len(lacking), 'grade')}, which comparisons will buy: {lacking[0]}"
        )
    return notes


async def _lines(
    sampler: Sampler, requests: dict[str, SavedRequest], untouched: Container[str]
) -> dict[str, Line]:
    """What the record already holds for the same request is kept, and never bought again.

    The lines of the `untouched` cases are kept though the store has newer replies.
    """
    sources = sampler.sources
    held = sources.promoted.lines if sources.promoted else {}
    lines, lacking_samples, replies = {}, [], defaultdict(list)
    for case in sources.cases:
        wanted = _samples_wanted(sampler, case)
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
            lacking_samples += [SampleRequest("candidate", case, sample) for sample in range(wanted)]
    firsts = [SampleRequest("candidate", case, 0) for case in sources.cases]
    foresee(sampler, [*firsts, *(request for request in lacking_samples if request.sample)], judged=1)
    samples = await sampler.replies(lacking_samples)
    if errors := list(requirements.missing_replies(samples)):
        raise RegressError("\n".join([*errors, "Nothing was promoted. What was bought is stored."]))
    parsers, screened = route_parsers(sources.project), {}
    for sample in samples:
        replies[sample.case.id].append(sample.reply)
    for case in sources.cases:
        if case.id in replies:
            saved = requests[case.route]
            lines[case.id] = Line.of(case.id, saved.question(case), saved.results(case), replies[case.id])
        parser = parsers.get(case.route)
        screened[case.id] = with_parsed(screened_line(sampler, lines[case.id]), case.route, parser)
    await keep_outcomes(sampler, lines, screened)
    return screened
