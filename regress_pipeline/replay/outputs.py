"""The stage that has the baseline and the candidate answer every case."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from regress_pipeline.config.project import Partition, Project
from regress_pipeline.errors import plural
from regress_pipeline.golden.case import Case
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.provider import Provider
from regress_pipeline.replay.providers.recorded import RecordedProvider
from regress_pipeline.replay.reply import COLUMNS, SIDES, Side
from regress_pipeline.storage import jsontext
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.tables import Stamp, build_table, require_current, write_table


@dataclass(frozen=True)
class Outputs:
    paths: dict[Side, Path]
    notes: list[str]
    same_replies: bool
    """Both sides are one set of stored replies, so nothing is compared."""


def models_of(project: Project, partition: Partition) -> dict[Side, str]:
    return {"baseline": project.config.baseline, "candidate": partition.model}


def make_outputs(project: Project, partition: Partition, golden: GoldenSet) -> Outputs:
    for side, model in models_of(project, partition).items():
        inputs = _inputs(project, golden, model)
        provider = RecordedProvider(project.resolve(project.config.models[model].path), golden.cases)
        rows, notes = asyncio.run(_replay(project, provider, golden.cases, side, model))
        path = project.run_file(partition, f"{side}_outputs")
        write_table(path, build_table(rows, COLUMNS), Stamp(inputs, notes))
    return current_outputs(project, partition, golden)


def current_outputs(project: Project, partition: Partition, golden: GoldenSet) -> Outputs:
    """The stored outputs, if they are what a replay would give now."""
    models = models_of(project, partition)
    paths = {side: project.run_file(partition, f"{side}_outputs") for side in SIDES}
    stamps = [require_current(paths[side], _inputs(project, golden, models[side])) for side in SIDES]
    notes = list(dict.fromkeys(note for stamp in stamps for note in stamp.notes))
    first, second = (project.resolve(project.config.models[model].path) for model in models.values())
    return Outputs(paths, notes, first.resolve() == second.resolve())


def _inputs(project: Project, golden: GoldenSet, model: str) -> str:
    replies = file_hash(project.resolve(project.config.models[model].path))
    return jsontext.digest([golden.content_hash, model, replies, project.config.gate.samples])


async def _replay(
    project: Project, provider: Provider, cases: list[Case], side: Side, model: str
) -> tuple[list[dict[str, object]], list[str]]:
    wanted = project.config.gate.samples
    rows, short = [], 0
    for case in cases:
        held = provider.samples_held(case) or 1
        short += wanted != "auto" and held < wanted
        for sample in range(held if wanted == "auto" else min(held, wanted)):
            reply = await provider.reply(case, sample)
            place = {"case_id": case.id, "route": case.route, "side": side, "model": model, "sample": sample}
            rows.append(place | reply.as_row())
    notes = [f"{model} has fewer than {wanted} samples of {plural(short, 'case')}."] if short else []
    return rows, provider.notes() + notes
