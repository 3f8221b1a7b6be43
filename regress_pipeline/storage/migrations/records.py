"""Baselines of record of format 1, made today's as they are read. Their files stay as they are."""

from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.baseline import Line, PromotedBaseline, SavedRequest
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.storage.migrations.replies import at_list_price, older_identity


def upgraded(project: Project, record: PromotedBaseline) -> PromotedBaseline:
    routes = {
        route: saved.model_copy(update={"identity": _identity(project, saved), "files": None})
        for route, saved in record.header.routes.items()
        if saved.entry.is_live
    }
    header = record.header.model_copy(update={"routes": record.header.routes | routes})
    models = list({s.model: (s.entry, s.model) for s in routes.values() if not s.entry.is_an_app}.values())
    lines = {case: _at_list_prices(line, models) for case, line in record.lines.items()}
    return replace(record, header=header, lines=lines)


def _at_list_prices(line: Line, models: Sequence[tuple[ModelConfig, str]]) -> Line:
    """A line does not say which route's model it is of, so the cheapest stands for them all."""
    if not models or all(sample[1] is not None for sample in line.samples):
        return line
    samples = []
    for place, latency, cost, sent, written in line.samples:
        if cost and latency is None:
            usage = {"input_tokens": sent or 0, "output_tokens": written or 0}
            prices = (cost_of(entry, model, usage) for entry, model in models)
            cost = at_list_price(cost, min(filter(None, prices), default=None))
        samples.append((place, latency, cost, sent, written))
    return line.model_copy(update={"samples": samples})


def _identity(project: Project, saved: SavedRequest) -> str | None:
    """The first release saved none. It is today's, unless the hash of a function's files says otherwise."""
    if saved.identity is None:
        with suppress(RegressError):
            entry = saved.target(project).entry
            api = api_of(project.root, entry)
            if saved.files in (None, jsontext.digest(older_identity(project.root, entry, api))[:16]):
                return jsontext.digest(api.identity)[:16]
    return saved.identity
