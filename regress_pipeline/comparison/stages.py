"""A partition's comparison as four stages, which hand each other Parquet files under `data/work/`.

Each file is stamped with a hash of what it was made from, so a stage refuses an input that is out of date.
"""

from collections.abc import Callable, Coroutine
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.checks.catalog import dependencies
from regress_pipeline.checks.habits import changed_habits
from regress_pipeline.checks.judges.kinds import ModelCheck
from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.comparison.plan import foresee
from regress_pipeline.comparison.run import Run
from regress_pipeline.comparison.sample_files import (
    read_replies,
    with_outcomes,
    write_outcomes,
    write_replies,
)
from regress_pipeline.formats import jsontext
from regress_pipeline.gate.groups import conversation_of
from regress_pipeline.model.diff import Diff, Habit
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.sample import Sample
from regress_pipeline.replay.runner import prefetch
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import Stamp, read_stamp, require_current

OUTPUTS = ("baseline_outputs", "candidate_outputs")
RESULTS, FURTHER_OUTPUTS, FURTHER_RESULTS = "check_results", "confirmation_outputs", "confirmations"


class Made(Struct, frozen=True):
    """What a stage wrote."""

    paths: list[Path]
    samples: list[Sample]
    notes: list[str]


Stage = Callable[[Run], Coroutine[None, None, Made]]


async def run_all(run: Run) -> Diff:
    run.inputs.build_golden()
    return await run_after(run, None)


async def run_after(run: Run, done: Stage | None) -> Diff:
    stages: list[Stage] = [make_outputs, make_results, make_confirmations]
    for stage in stages[stages.index(done) + 1 if done else 0 :]:
        await stage(run)
    return make_diff(run)


async def prefetch_shard(run: Run, number: int, shards: int) -> int:
    """One worker's part of the outputs, into the reply store. Gives its number of cases."""
    inputs = run.inputs
    _ = inputs.suite
    cases = inputs.golden.cases[number - 1 :: shards]  # In turn, so that each has its share of a slow route.
    foresee(sampler := run.sampler(inputs.partition.model, cases=cases, refresh=run.refresh, renew=True))
    await prefetch(sampler.sources, sampler.sources.first_requests())
    return len(cases)


async def make_outputs(run: Run) -> Made:
    """The baseline and the candidate answer every case."""
    is_fresh = run.refresh or run.own.sources.change_unseen
    sampler = (
        run.sampler(run.inputs.partition.model, refresh=run.refresh, renew=True) if is_fresh else run.own
    )
    foresee(sampler)
    samples, notes = sorted(await sampler.first(), key=lambda sample: sample.side), sampler.take_notes()
    is_whole = not any(sample.gap for sample in samples)
    sampler.sources.adopt_refresh(is_whole=is_whole)
    if run.refresh and not is_whole:
        notes.append(
            "The refresh is not complete, so the old replies still stand. --refresh again carries on."
        )
    paths = [_file(run, name) for name in OUTPUTS]
    for side, path in zip(SIDES, paths, strict=True):
        own = [sample for sample in samples if sample.side == side]
        write_replies(path, own, _stamp(run, _outputs_inputs(run, side), notes))
    run.staged["outputs"] = samples
    return Made(paths, samples, notes)


async def make_results(run: Run) -> Made:
    """Every check runs on every reply."""
    _require_outputs(run)
    foresee(run.own)
    path, inputs = _file(run, RESULTS), _results_inputs(run)
    samples = run.staged[RESULTS] = await run.own.check(_outputs(run))
    notes = run.inputs.suite.notes + run.judges.notes
    habits = changed_habits(samples, conversation_of(run.inputs.golden.cases))
    write_outcomes(path, samples, replace(_stamp(run, inputs, notes), measured=list(map(dict, habits))))
    return Made([path], samples, notes)


async def make_confirmations(run: Run) -> Made:
    """The further samples that the gate asks for are bought and checked."""
    foresee(run.own)
    samples = run.staged[FURTHER_RESULTS] = await run.own.confirm(first_samples(run))
    notes = run.own.take_notes() + run.judges.notes
    replies, path = _file(run, FURTHER_OUTPUTS), _file(run, FURTHER_RESULTS)
    write_replies(replies, samples, Stamp(file_hash(_file(run, RESULTS))))
    write_outcomes(path, samples, _stamp(run, file_hash(replies), notes))
    return Made([path], samples, notes)


def make_diff(run: Run) -> Diff:
    """The gate decides on the stored results. This buys nothing."""
    return decide_on_stored(run, require_all_current(run))


def decide_on_stored(run: Run, notes: list[str]) -> Diff:
    """Whether or not they are current."""
    if (further := run.staged.get(FURTHER_RESULTS)) is None:
        further = with_outcomes(_replies(run, FURTHER_OUTPUTS), _file(run, FURTHER_RESULTS))
    habits = [Habit(**found) for found in read_stamp(_file(run, RESULTS)).measured]
    return run.own.decide([*_checked(run), *further], notes, habits)


def first_samples(run: Run) -> list[Sample]:
    """Those that every case gets, with their outcomes, if the stored ones are current."""
    _require_outputs(run)
    _require(run, RESULTS, _results_inputs(run))
    return _checked(run)


def require_all_current(run: Run) -> list[str]:
    """Refuse any stage's file that is not what the stage would make now. Gives their notes."""
    of_outputs, of_results = _require_outputs(run), _require(run, RESULTS, _results_inputs(run))
    _require(run, FURTHER_OUTPUTS, file_hash(_file(run, RESULTS)))
    return of_outputs + _require(run, FURTHER_RESULTS, file_hash(_file(run, FURTHER_OUTPUTS))) + of_results


def _require_outputs(run: Run) -> list[str]:
    notes = (
        _require(run, name, _outputs_inputs(run, side)) for side, name in zip(SIDES, OUTPUTS, strict=True)
    )
    return [note for own in notes for note in own]


def _require(run: Run, name: str, inputs: str) -> list[str]:
    """A run that builds on a file rests on the same stored replies, so it counts as having read them."""
    stamp = require_current(_file(run, name), inputs)
    run.clients.store.read.update(stamp.keys)
    return list(stamp.notes)


def _stamp(run: Run, inputs: str, notes: list[str]) -> Stamp:
    return Stamp(inputs, notes, sorted(run.clients.store.read))


def _outputs(run: Run) -> list[Sample]:
    return run.staged.get("outputs") or _replies(run, *OUTPUTS)


def _checked(run: Run) -> list[Sample]:
    if RESULTS not in run.staged:
        run.staged[RESULTS] = with_outcomes(_outputs(run), _file(run, RESULTS))
    return run.staged[RESULTS]


def _replies(run: Run, *names: str) -> list[Sample]:
    return read_replies([_file(run, name) for name in names], {c.id: c for c in run.inputs.golden.cases})


def _file(run: Run, name: str) -> Path:
    return run.inputs.project.run_file(run.inputs.partition, name)


def _outputs_inputs(run: Run, side: Side) -> str:
    sources = run.own.sources
    fingerprints = sources.fingerprints(side)
    record = sources.record and sources.record.hash
    return jsontext.digest([run.inputs.golden.content_hash, sources.models[side], fingerprints, record])


def _results_inputs(run: Run) -> str:
    """Without the checks' thresholds, which `regress gate` can change on stored results."""
    project = run.inputs.project
    checks = {
        name: [{key: value for key, value in entry.items() if key != "gate"} for entry in route.checks]
        for name, route in project.config.routes.items()
        if route.checks
    }
    lists = [*checks.values(), *(case.checks for case in run.inputs.golden.cases)]
    entries = {repr(entry): entry for listed in lists for entry in listed}
    beside = sorted({jsontext.digest(found) for found in dependencies(entries.values(), project)})
    beside += [jsontext.digest([route, p.name, p.version]) for route, p in route_parsers(project).items()]
    for route in sorted({case.route for case in run.inputs.golden.cases}):
        if referee := project.config.referee_of(route):
            beside.append(jsontext.digest([route, ModelCheck.depends_on({"judge": referee}, project)]))
    return jsontext.digest([checks, beside, [file_hash(_file(run, name)) for name in OUTPUTS]])
