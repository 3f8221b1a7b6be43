"""A partition's comparison as four stages, which hand each other Parquet files under `data/work/`.

Each file is stamped with a hash of what it was made from, so a stage refuses an input that is out of date.
"""

from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.checks.catalog import dependencies
from regress_pipeline.checks.judges.kinds import ModelCheck
from regress_pipeline.checks.parser import route_parsers
from regress_pipeline.comparison.engine import Engine
from regress_pipeline.formats import jsontext
from regress_pipeline.gate.assessment import Samples
from regress_pipeline.model.diff import Diff
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.replay.runner import prefetch
from regress_pipeline.replay.sources.routing import Candidate
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import (
    Stamp,
    read_table,
    require_current,
    rows_with,
    stacked,
    write_table,
)


@dataclass(frozen=True)
class Stored:
    """What a stage wrote."""

    paths: list[Path]
    notes: list[str]


Stage = Callable[[Engine], Coroutine[None, None, Stored]]


async def run_all(engine: Engine) -> Diff:
    engine.build_golden()
    return await run_after(engine, None)


async def run_after(engine: Engine, done: Stage | None) -> Diff:
    stages: list[Stage] = [make_outputs, make_results, make_confirmations]
    for stage in stages[stages.index(done) + 1 if done else 0 :]:
        await stage(engine)
    return make_diff(engine)


async def prefetch_shard(engine: Engine, number: int, shards: int) -> int:
    """One worker's part of the outputs, into the reply store. Gives its number of cases."""
    _ = engine.suite
    cases = engine.golden.cases[number - 1 :: shards]  # In turn, so that each has its share of a slow route.
    sources = engine.sources(
        Candidate(engine.partition.model), cases=cases, refresh=engine.refresh, renew=True
    )
    await prefetch(sources, sources.first_requests())
    return len(cases)


async def make_outputs(engine: Engine) -> Stored:
    """The baseline and the candidate answer every case."""
    fresh = None
    if engine.refresh or engine.own_sources.change_unseen:
        fresh = engine.sources(Candidate(engine.partition.model), refresh=engine.refresh, renew=True)
    replies, notes = await engine.replay(fresh or engine.own_sources)
    if fresh and replies["error"].null_count == len(replies):
        fresh.adopt_refresh()
    elif engine.refresh:
        notes.append(
            "The refresh is not complete, so the old replies still stand. --refresh again carries on."
        )
    paths = [_file(engine, f"{side}_outputs") for side in SIDES]
    for side, path in zip(SIDES, paths, strict=True):
        write_table(path, rows_with(replies, "side", {side}), Stamp(_outputs_inputs(engine, side), notes))
    return Stored(paths, notes)


async def make_results(engine: Engine) -> Stored:
    """Every check runs on every reply."""
    outputs, path = current_outputs(engine), _file(engine, "check_results")
    inputs = _results_inputs(engine, outputs)
    table = await engine.checker(engine.own_sources)(read_table(*outputs.paths))
    notes = engine.suite.notes + engine.judges.notes
    write_table(path, table, Stamp(inputs, notes))
    return Stored([path], notes)


async def make_confirmations(engine: Engine) -> Stored:
    """The further samples that the gate asks for are bought and checked."""
    outputs = current_outputs(engine)
    (results,) = current_results(engine, outputs).paths
    samples = Samples([read_table(*outputs.paths)], [read_table(results)], [])
    await engine.confirm(engine.own_sources, samples)
    notes = samples.notes + engine.judges.notes
    replies, path = _file(engine, "confirmation_outputs"), _file(engine, "confirmations")
    write_table(replies, stacked([samples.replies[0][:0], *samples.replies[1:]]), Stamp(file_hash(results)))
    write_table(
        path, stacked([samples.results[0][:0], *samples.results[1:]]), Stamp(file_hash(replies), notes)
    )
    engine.confirmed = samples
    return Stored([path], notes)


def make_diff(engine: Engine) -> Diff:
    """The gate decides on the stored results. This buys nothing."""
    replies, results = current_files(engine)
    samples = engine.confirmed or Samples([read_table(*replies.paths)], [read_table(*results.paths)], [])
    samples.notes = replies.notes + results.notes
    return engine.decide(engine.own_sources, samples)


def current_outputs(engine: Engine) -> Stored:
    """The stored outputs, if they are what a replay would give now."""
    paths = {side: _file(engine, f"{side}_outputs") for side in SIDES}
    stamps = [require_current(path, _outputs_inputs(engine, side)) for side, path in paths.items()]
    return Stored(list(paths.values()), [note for stamp in stamps for note in stamp.notes])


def current_results(engine: Engine, outputs: Stored) -> Stored:
    path = _file(engine, "check_results")
    return Stored([path], list(require_current(path, _results_inputs(engine, outputs)).notes))


def current_files(engine: Engine) -> tuple[Stored, Stored]:
    """Those of every reply and those of every result, if all are current."""
    outputs = current_outputs(engine)
    results = current_results(engine, outputs)
    replies, checked = _file(engine, "confirmation_outputs"), _file(engine, "confirmations")
    require_current(replies, file_hash(results.paths[0]))
    notes = require_current(checked, file_hash(replies)).notes
    return (
        Stored([*outputs.paths, replies], [*outputs.notes, *notes]),
        Stored([*results.paths, checked], results.notes),
    )


def _file(engine: Engine, asset: str) -> Path:
    return engine.project.run_file(engine.partition, asset)


def _outputs_inputs(engine: Engine, side: Side) -> str:
    sources = engine.own_sources
    fingerprints = [source.fingerprint() for source in sources.all_of(side)]
    record = sources.record and sources.record.hash
    return jsontext.digest([engine.golden.content_hash, sources.models[side], fingerprints, record])


def _results_inputs(engine: Engine, outputs: Stored) -> str:
    """Without the checks' thresholds, which `regress gate` can change on stored results."""
    project = engine.project
    checks = {
        name: [{key: value for key, value in entry.items() if key != "gate"} for entry in route.checks]
        for name, route in project.config.routes.items()
        if route.checks
    }
    lists = [*checks.values(), *(case.checks for case in engine.golden.cases)]
    entries = {repr(entry): entry for listed in lists for entry in listed}
    beside = sorted({jsontext.digest(found) for found in dependencies(entries.values(), project)})
    beside += [jsontext.digest([route, p.name, p.version]) for route, p in route_parsers(project).items()]
    for route in sorted({case.route for case in engine.golden.cases}):
        if referee := project.config.referee_of(route):
            beside.append(jsontext.digest([route, ModelCheck.depends_on({"judge": referee}, project)]))
    return jsontext.digest([checks, beside, [file_hash(path) for path in outputs.paths]])
