"""Who answers each route for each model, built once for a stage."""

from collections.abc import Sequence

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.errors import suggest
from regress_pipeline.golden.case import Case
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.buyer import Buyer
from regress_pipeline.replay.generations import Generations
from regress_pipeline.replay.meter import Meter
from regress_pipeline.replay.provider import Provider
from regress_pipeline.replay.providers.live import LiveProvider
from regress_pipeline.replay.providers.recorded import RecordedProvider
from regress_pipeline.replay.store import ReplyStore
from regress_pipeline.replay.target import resolve
from regress_pipeline.storage.validation import Problem


def api_of(project: Project, entry: ModelConfig) -> Api:
    from regress_pipeline.replay.apis.chat import ChatApi
    from regress_pipeline.replay.apis.messages import MessagesApi
    from regress_pipeline.replay.apis.python import PythonApi
    from regress_pipeline.replay.apis.responses import ResponsesApi

    if entry.provider == "python":
        return PythonApi(project.root, entry)
    if entry.provider == "anthropic":
        return MessagesApi(entry)
    return ResponsesApi(entry) if entry.api == "responses" else ChatApi(entry)


class Roster:
    def __init__(
        self,
        project: Project,
        cases: Sequence[Case],
        meter: Meter | None = None,
        *,
        refresh: bool = False,
        purpose: str = "",
    ) -> None:
        self.meter = meter or Meter()
        self.store = ReplyStore(project.store_folder())
        self.routes = sorted({case.route for case in cases})
        self._project, self._cases, self._refresh, self._purpose = project, cases, refresh, purpose
        self._providers: dict[tuple[str, str], Provider] = {}
        self._recorded: dict[str, RecordedProvider] = {}
        self._buyers: dict[str, Buyer] = {}
        self._generations: dict[str, Generations] = {}

    def provider(self, model: str, route: str) -> Provider:
        if (model, route) not in self._providers:
            self._providers[model, route] = self._build(model, route)
        return self._providers[model, route]

    def providers(self, model: str) -> list[Provider]:
        return [self.provider(model, route) for route in self.routes]

    def live_routes(self, model: str) -> set[str]:
        return {route for route in self.routes if isinstance(self.provider(model, route), LiveProvider)}

    def adopt_refresh(self) -> None:
        for generations in self._generations.values():
            generations.adopt()

    def _build(self, model: str, route: str) -> Provider:
        project = self._project
        self._require_known_routes(model)
        target = resolve(project, model, route)
        name, entry = target.name, target.entry
        if entry.path is not None:
            if name not in self._recorded:
                self._recorded[name] = RecordedProvider(
                    project.resolve(entry.path), self._cases, entry.column, project.root
                )
            return self._recorded[name]
        if name not in self._buyers:
            self._buyers[name] = Buyer(name, entry, api_of(project, entry), self.store, self.meter)
        key = self._buyers[name].key(target.model)
        if key not in self._generations:
            self._generations[key] = Generations(self.store.folder, key, self._purpose, refresh=self._refresh)
        return LiveProvider(
            target, self._buyers[name], self._generations[key], project.config.route(route).checks
        )

    def _require_known_routes(self, model: str) -> None:
        """An override under a misspelt route would test the unchanged prompt, and pass."""
        known = {*self.routes, *self._project.config.routes}
        for route in self._project.config.models[model].routes.keys() - known:
            problem = Problem(("models", model, "routes", route), f"is not a route. {suggest(route, known)}")
            raise self._project.source.error([problem])
