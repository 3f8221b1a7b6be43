"""The stage that has the baseline and the candidate answer every case."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import plural
from regress_pipeline.formats import jsontext
from regress_pipeline.model.reply import COLUMNS, SIDES, Side
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.confounds import confounds
from regress_pipeline.replay.runner import SampleRequest, replay
from regress_pipeline.replay.sources.routing import ReplySources
from regress_pipeline.storage.tables import Stamp, build_table, require_current, write_table


@dataclass(frozen=True)
class Sides:
    """Who is compared, and what more can be asked of them."""

    models: dict[Side, str]
    live: dict[Side, set[str]]
    """The routes on which each side is a live model."""
    record: str | None
    """The dataset version whose baseline of record is the baseline side."""
    on_record: dict[str, int]
    """The cases that it answers, and its samples of each: no more can be had."""

    @classmethod
    def of(cls, sources: ReplySources, candidate: str) -> "Sides":
        models: dict[Side, str] = {"baseline": sources.baseline, "candidate": candidate}
        live = {side: sources.live_routes(side, model) for side, model in models.items()}
        return cls(
            models, live, sources.record.header.dataset if sources.record else None, sources.on_record()
        )


@dataclass(frozen=True)
class Outputs:
    paths: dict[Side, Path]
    notes: list[str]
    sides: Sides

    @property
    def live(self) -> dict[Side, set[str]]:
        return self.sides.live


def first_asks(
    project: Project, golden: GoldenSet, sources: ReplySources, sides: Sides
) -> list[SampleRequest]:
    """Every sample that was recorded, and of a live model as many as `gate.samples` takes at first."""
    wanted, asks = project.config.gate.samples, []
    for case in golden.cases:
        if sources.of_record:
            sources.of_record.require_tools(case)
        for side, model in sides.models.items():
            count = held = sources.provider(side, model, case).samples_held(case)
            if case.route in sides.live[side]:
                count = 1 if wanted == "auto" else min(wanted, held or wanted)
            asks += [SampleRequest(side, model, case, sample) for sample in range(count or 1)]
    return asks


def first_notes(
    project: Project, sources: ReplySources, sides: Sides, rows: list[dict[str, Any]]
) -> list[str]:
    notes = confounds(project, sources, sides.models)
    if sources.of_record and not sides.on_record:  # It answers no case, so it is none of the providers.
        notes += sources.of_record.notes()
    for side, model in sides.models.items():
        notes += [note for provider in sources.providers(side, model) for note in provider.notes()]
        notes += _too_few(project, model, Counter(row["case_id"] for row in rows if row["side"] == side))
    return notes


def make_outputs(
    project: Project, partition: Partition, golden: GoldenSet, budget: Budget, *, refresh: bool = False
) -> Outputs:
    sources = ReplySources(project, golden, budget, refresh=refresh)
    sides = Sides.of(sources, partition.model)
    rows, notes = replay(sources, first_asks(project, golden, sources, sides))
    if all(row["error"] is None for row in rows):
        sources.adopt_refresh()
    elif refresh:
        notes.append(
            "The refresh is not complete, so the old replies still stand. --refresh again carries on."
        )
    notes = first_notes(project, sources, sides, rows) + notes
    for side, model in sides.models.items():
        own = build_table([row for row in rows if row["side"] == side], COLUMNS)
        stamp = Stamp(_inputs(golden, sources, side, model), notes)
        write_table(project.run_file(partition, f"{side}_outputs"), own, stamp)
    return _current(project, partition, golden, sources)


def current_outputs(project: Project, partition: Partition, golden: GoldenSet) -> Outputs:
    """The stored outputs, if they are what a replay would give now."""
    return _current(project, partition, golden, ReplySources(project, golden))


def _current(project: Project, partition: Partition, golden: GoldenSet, sources: ReplySources) -> Outputs:
    sides = Sides.of(sources, partition.model)
    paths = {side: project.run_file(partition, f"{side}_outputs") for side in SIDES}
    stamps = [require_current(paths[s], _inputs(golden, sources, s, sides.models[s])) for s in SIDES]
    return Outputs(paths, list(dict.fromkeys(note for stamp in stamps for note in stamp.notes)), sides)


def _inputs(golden: GoldenSet, sources: ReplySources, side: Side, model: str) -> str:
    providers = [provider.fingerprint() for provider in sources.providers(side, model)]
    return jsontext.digest([golden.content_hash, model, providers, sources.record and sources.record.hash])


def _too_few(project: Project, model: str, samples: Counter[str]) -> list[str]:
    wanted = project.config.gate.samples
    short = sum(wanted != "auto" and count < wanted for count in samples.values())
    return [f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."] if short else []
