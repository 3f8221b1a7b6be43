"""The stage that has the baseline and the candidate answer every case."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import plural
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.confounds import confounds
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.reply import COLUMNS, SIDES, Side
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import Ask, replay
from regress_pipeline.storage import jsontext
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
    def of(cls, roster: Roster, candidate: str) -> "Sides":
        models: dict[Side, str] = {"baseline": roster.baseline, "candidate": candidate}
        live = {side: roster.live_routes(side, model) for side, model in models.items()}
        return cls(models, live, roster.record.header.dataset if roster.record else None, roster.on_record())


@dataclass(frozen=True)
class Outputs:
    paths: dict[Side, Path]
    notes: list[str]
    sides: Sides

    @property
    def live(self) -> dict[Side, set[str]]:
        return self.sides.live


def first_asks(project: Project, golden: GoldenSet, roster: Roster, sides: Sides) -> list[Ask]:
    """Every sample that was recorded, and of a live model as many as `gate.samples` takes at first."""
    wanted, asks = project.config.gate.samples, []
    for case in golden.cases:
        if roster.of_record:
            roster.of_record.require_tools(case)
        for side, model in sides.models.items():
            count = held = roster.provider(side, model, case).samples_held(case)
            if case.route in sides.live[side]:
                count = 1 if wanted == "auto" else min(wanted, held or wanted)
            asks += [Ask(side, model, case, sample) for sample in range(count or 1)]
    return asks


def first_notes(project: Project, roster: Roster, sides: Sides, rows: list[dict[str, Any]]) -> list[str]:
    notes = confounds(project, roster, sides.models)
    if roster.of_record and not sides.on_record:  # It answers no case, so it is none of the providers.
        notes += roster.of_record.notes()
    for side, model in sides.models.items():
        notes += [note for provider in roster.providers(side, model) for note in provider.notes()]
        notes += _too_few(project, model, Counter(row["case_id"] for row in rows if row["side"] == side))
    return notes


def make_outputs(
    project: Project, partition: Partition, golden: GoldenSet, meter: Meter, *, refresh: bool = False
) -> Outputs:
    roster = Roster(project, golden, meter, refresh=refresh)
    sides = Sides.of(roster, partition.model)
    rows, notes = replay(roster, first_asks(project, golden, roster, sides))
    if all(row["error"] is None for row in rows):
        roster.adopt_refresh()
    elif refresh:
        notes.append(
            "The refresh is not complete, so the old replies still stand. --refresh again carries on."
        )
    notes = first_notes(project, roster, sides, rows) + notes
    for side, model in sides.models.items():
        own = build_table([row for row in rows if row["side"] == side], COLUMNS)
        stamp = Stamp(_inputs(golden, roster, side, model), notes)
        write_table(project.run_file(partition, f"{side}_outputs"), own, stamp)
    return _current(project, partition, golden, roster)


def current_outputs(project: Project, partition: Partition, golden: GoldenSet) -> Outputs:
    """The stored outputs, if they are what a replay would give now."""
    return _current(project, partition, golden, Roster(project, golden))


def _current(project: Project, partition: Partition, golden: GoldenSet, roster: Roster) -> Outputs:
    sides = Sides.of(roster, partition.model)
    paths = {side: project.run_file(partition, f"{side}_outputs") for side in SIDES}
    stamps = [require_current(paths[s], _inputs(golden, roster, s, sides.models[s])) for s in SIDES]
    return Outputs(paths, list(dict.fromkeys(note for stamp in stamps for note in stamp.notes)), sides)


def _inputs(golden: GoldenSet, roster: Roster, side: Side, model: str) -> str:
    providers = [provider.fingerprint() for provider in roster.providers(side, model)]
    return jsontext.digest([golden.content_hash, model, providers, roster.record and roster.record.hash])


def _too_few(project: Project, model: str, samples: Counter[str]) -> list[str]:
    wanted = project.config.gate.samples
    short = sum(wanted != "auto" and count < wanted for count in samples.values())
    return [f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."] if short else []
