"""The stage that has the baseline and the candidate answer every case."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import plural
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.reply import COLUMNS, SIDES, Side
from regress_pipeline.replay.roster import Roster
from regress_pipeline.replay.runner import Ask, replay
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.tables import Stamp, build_table, require_current, write_table


@dataclass(frozen=True)
class Outputs:
    paths: dict[Side, Path]
    notes: list[str]
    live: dict[Side, set[str]]
    """The routes on which each side is a live model."""


def models_of(project: Project, partition: Partition) -> dict[Side, str]:
    return {"baseline": project.config.baseline, "candidate": partition.model}


def first_asks(project: Project, partition: Partition, golden: GoldenSet, roster: Roster) -> list[Ask]:
    """Every sample that was recorded, and of a live model as many as `gate.samples` takes at first."""
    wanted, asks = project.config.gate.samples, []
    for case in golden.cases:
        for side, model in models_of(project, partition).items():
            held = roster.provider(model, case.route).samples_held(case)
            count = wanted if held is None and wanted != "auto" else held
            asks += [Ask(side, model, case, sample) for sample in range(count or 1)]
    return asks


def make_outputs(
    project: Project, partition: Partition, golden: GoldenSet, meter: Meter, *, refresh: bool = False
) -> Outputs:
    roster = Roster(project, golden.cases, meter, refresh=refresh)
    asks = first_asks(project, partition, golden, roster)
    rows, notes = replay(roster, asks)
    if all(row["error"] is None for row in rows):
        roster.adopt_refresh()
    elif refresh:
        notes.append(
            "The refresh is not complete, so the old replies still stand. --refresh again carries on."
        )
    for side, model in models_of(project, partition).items():
        own = [row for row in rows if row["side"] == side]
        said = [note for provider in roster.providers(model) for note in provider.notes()]
        said += _too_few(project, model, Counter(row["case_id"] for row in own))
        stamp = Stamp(_inputs(golden, roster, model), said + notes)
        write_table(project.run_file(partition, f"{side}_outputs"), build_table(own, COLUMNS), stamp)
    return _current(project, partition, golden, roster)


def current_outputs(project: Project, partition: Partition, golden: GoldenSet) -> Outputs:
    """The stored outputs, if they are what a replay would give now."""
    return _current(project, partition, golden, Roster(project, golden.cases))


def _current(project: Project, partition: Partition, golden: GoldenSet, roster: Roster) -> Outputs:
    models = models_of(project, partition)
    paths = {side: project.run_file(partition, f"{side}_outputs") for side in SIDES}
    stamps = [require_current(paths[side], _inputs(golden, roster, models[side])) for side in SIDES]
    notes = list(dict.fromkeys(note for stamp in stamps for note in stamp.notes))
    return Outputs(paths, notes, live_routes(project, partition, roster))


def live_routes(project: Project, partition: Partition, roster: Roster) -> dict[Side, set[str]]:
    return {side: roster.live_routes(model) for side, model in models_of(project, partition).items()}


def _inputs(golden: GoldenSet, roster: Roster, model: str) -> str:
    providers = [provider.fingerprint() for provider in roster.providers(model)]
    return jsontext.digest([golden.content_hash, model, providers])


def _too_few(project: Project, model: str, samples: Counter[str]) -> list[str]:
    wanted = project.config.gate.samples
    short = sum(wanted != "auto" and count < wanted for count in samples.values())
    return [f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."] if short else []
