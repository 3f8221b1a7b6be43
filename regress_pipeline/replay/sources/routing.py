"""Who answers each case on each side, built once for a stage."""

from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import suggest
from regress_pipeline.formats.validation import Problem
from regress_pipeline.model.case import Case
from regress_pipeline.model.reply import Side
from regress_pipeline.replay.baseline import promoted_baseline
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.generations import Generations
from regress_pipeline.replay.client.store import ReplyStore
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.promoted import PromotedSource
from regress_pipeline.replay.sources.recorded import RecordedSource
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.replay.target import Target, resolve

NOISE = "noise"
"""The purpose for which both sides are the named model, whatever was promoted."""
DRIFT = "drift"
"""The purpose of a scheduled refresh."""


class ReplySources:
    def __init__(
        self,
        project: Project,
        golden: GoldenSet,
        budget: Budget | None = None,
        *,
        refresh: bool = False,
        purpose: str = "",
        saved: bool = False,
    ) -> None:
        """With `saved`, the candidate too is the request that the baseline of record was asked."""
        self._saved = saved
        self.budget = budget or Budget()
        self.store = ReplyStore(project.store_folder())
        self.routes = sorted({case.route for case in golden.cases})
        self.record = None if purpose == NOISE else promoted_baseline(project, golden.version)
        self.of_record = PromotedSource(project, self.record, golden) if self.record else None
        self.baseline = self.record.header.model if self.record else project.config.baseline
        self._promoted = self.record.generations if self.record else {}
        self._project, self._cases, self._refresh, self._purpose = project, golden.cases, refresh, purpose
        self._providers: dict[tuple[Side, str, str], ReplySource] = {}
        self._recorded: dict[str, RecordedSource] = {}
        self._clients: dict[str, CachedClient] = {}
        self._generations: dict[str, Generations] = {}

    def provider(self, side: Side, model: str, case: Case) -> ReplySource:
        if side == "baseline" and self.of_record and case.id in self.of_record.lines:
            return self.of_record
        if (key := (side, model, case.route)) not in self._providers:
            self._providers[key] = self._build(self.target(*key), case.route)
        return self._providers[key]

    def providers(self, side: Side, model: str) -> list[ReplySource]:
        cases = sorted(self._cases, key=lambda case: (case.route, case.id))
        return list(dict.fromkeys(self.provider(side, model, case) for case in cases))

    def target(self, side: Side, model: str, route: str) -> Target:
        project = self._project
        if self.record and (side == "baseline" or self._saved):
            if saved := self.record.header.routes.get(route):
                return saved.target(project)
            model = model if model in project.config.models else project.config.baseline
        self._require_known_routes(model)
        return resolve(project, model, route)

    def live_routes(self, side: Side, model: str) -> set[str]:
        """Where the model is live, or was when it was promoted."""
        return {route for route in self.routes if self.target(side, model, route).entry.path is None}

    def on_record(self) -> dict[str, int]:
        """The cases that the baseline of record answers, and how many samples it has of each."""
        lines = self.of_record.lines if self.of_record else {}
        return {case: len(line.samples) for case, line in lines.items()}

    def adopt_refresh(self) -> None:
        for generations in self._generations.values():
            generations.adopt()

    def _build(self, target: Target, route: str) -> ReplySource:
        project, entry = self._project, target.entry
        who = target.name + entry.model_dump_json()  # A record may give the same name to another entry.
        if entry.path is not None:
            if who not in self._recorded:
                path = project.resolve(entry.path)
                self._recorded[who] = RecordedSource(path, self._cases, entry.column, project.root)
            return self._recorded[who]
        if who not in self._clients:
            self._clients[who] = CachedClient(
                target.name, entry, api_of(project.root, entry), self.store, self.budget
            )
        client = self._clients[who]
        if (key := client.key(target.model)) not in self._generations:
            self._generations[key] = Generations(
                self.store.folder, key, self._purpose, refresh=self._refresh, promoted=self._promoted
            )
        return LiveSource(target, client, self._generations[key], project.config.route(route).checks)

    def _require_known_routes(self, model: str) -> None:
        """An override under a misspelt route would test the unchanged prompt, and pass."""
        known = {*self.routes, *self._project.config.routes}
        for route in self._project.config.models[model].routes.keys() - known:
            problem = Problem(("models", model, "routes", route), f"is not a route. {suggest(route, known)}")
            raise self._project.source.error([problem])
