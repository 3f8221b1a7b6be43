"""Who answers each case on each side."""

from collections.abc import Collection, Sequence
from functools import cache, cached_property

from msgspec import Struct
from msgspec.structs import replace

from regress_pipeline.config.models import LOGGED, ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.datasets.versions.golden_set import GoldenSet
from regress_pipeline.errors import RegressError, suggest
from regress_pipeline.formats.validation import Problem
from regress_pipeline.model.case import Case, by_route
from regress_pipeline.model.reply import SIDES, Side
from regress_pipeline.model.rulings import PersonsRulings
from regress_pipeline.model.sample import NOISE, SampleRequest
from regress_pipeline.model.sides import Adapted, Sides
from regress_pipeline.replay.adaptations import Adaptations, edits_for, needs_the_app
from regress_pipeline.replay.api import Request
from regress_pipeline.replay.baseline import SavedRequest, promoted_baseline
from regress_pipeline.replay.client.generations import Generations
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.sources.live import LiveSource
from regress_pipeline.replay.sources.logged import LoggedSource
from regress_pipeline.replay.sources.needs import Needs
from regress_pipeline.replay.sources.promoted import PromotedSource
from regress_pipeline.replay.sources.recorded import Originals, RecordedSource
from regress_pipeline.replay.sources.source import ReplySource
from regress_pipeline.replay.sources.tool_function import ToolFunctions
from regress_pipeline.replay.sources.tool_results import RouteTools
from regress_pipeline.replay.target import Target, resolve


class Candidate(Struct, frozen=True):
    name: str
    entry: ModelConfig | None = None
    """Takes the place of what regress.yaml has under that name, on the candidate's side only."""


class ReplySources:
    def __init__(
        self,
        project: Project,
        golden: GoldenSet,
        clients: Clients,
        candidate: Candidate | None,
        *,
        people: PersonsRulings | None = None,
        cases: Sequence[Case] | None = None,
        refresh: bool = False,
        renew: bool = False,
        purpose: str = "",
    ) -> None:
        """With no `candidate`, the baseline's own request is sent on both sides.

        `renew` is a refresh of just the models that change unseen.
        """
        self._renew = renew
        self.project, self.clients = project, clients
        self._known_routes = {case.route for case in golden.cases} | project.config.routes.keys()
        self.is_whole, self._version, self._all_cases = cases is None, golden.version, golden.cases
        golden = golden if cases is None else replace(golden, cases=list(cases))
        self.cases, self.routes = golden.cases, sorted({case.route for case in golden.cases})
        self.record = None if purpose == NOISE else promoted_baseline(project, golden.version)
        self.promoted = PromotedSource(project, self.record, golden) if self.record else None
        baseline = self.record.header.model if self.record else project.config.baseline
        self.models: dict[Side, str] = {
            "baseline": candidate.name if candidate and purpose == NOISE else baseline,
            "candidate": candidate.name if candidate else baseline,
        }
        self._candidate, self._refresh, self._purpose = candidate, refresh, purpose
        self._saved = self.record.header.routes if self.record else {}
        self._promoted_generations = self.record.generations if self.record else {}
        self.needs, self.functions = Needs(), ToolFunctions(project, clients)
        self._people, self._tools = people or PersonsRulings(), cache(self._route_tools)
        self._targets = cache(self.target)
        self._adaptations = Adaptations(project.root, clients.store.folder)
        self._by_route: dict[tuple[Side, str], ReplySource] = {}
        self._recorded: dict[str, RecordedSource] = {}
        self._generations: dict[tuple[str, bool], Generations] = {}

    @cached_property
    def sides(self) -> Sides:
        live = {side: self.live_routes(side) for side in SIDES}
        ids: dict[Side, dict[str, list[str]]] = {side: {} for side in SIDES}
        for side in SIDES:
            for route in sorted(live[side]):
                if not (target := self.target(side, route)).entry.is_an_app:
                    ids[side][route] = [target.model, *target.entry.answers_as]
        record = self.record.header.dataset if self.record else None
        adapted = {side: found for side in SIDES if self.is_whole and (found := self._adapted(side))}
        # To the gate, the log is a record with one sample, against which a candidate can be sampled again.
        logged = {route for route in self.routes if self.target("baseline", route).entry.provider == LOGGED}
        live["baseline"] |= logged
        on_record = {case.id: 1 for case in self.cases if case.route in logged} | self.on_record
        return Sides(self.models, live, ids, record, on_record, adapted, self._shared_edits())

    def _adapted(self, side: Side) -> Adapted | None:
        targets = {route: self.target(side, route) for route in self.routes}
        changes = [a.what for target in targets.values() for a in target.adaptations if needs_the_app(a)]
        if not changes:
            return None
        is_saved = self.record and (side == "baseline" or self._candidate is None)
        edits = {} if is_saved else edits_for(self.project, self.models[side], targets)
        return Adapted(list(dict.fromkeys(changes)), edits)

    def _shared_edits(self) -> list[str]:
        """A run with no candidate, or of noise, is meant to compare a model with itself."""
        if self._candidate is None or self._purpose == NOISE:
            return []
        config = self.project.config
        drawn = any(config.datasets[name].per_route for name in config.lineage(self._version))
        return [
            route
            for route, cases in by_route(self._all_cases).items()
            if route in self.routes and route not in self._saved
            if (target := self._targets("candidate", route)).asks_as(self._targets("baseline", route))
            and target.departs_from_the_logs(cases, drawn=drawn)
        ]

    @property
    def change_unseen(self) -> bool:
        return any(self.target(side, route).entry.changes_unseen for side in SIDES for route in self.routes)

    @property
    def on_record(self) -> dict[str, int]:
        """The cases that the baseline of record answers, and how many samples it has of each."""
        lines = self.promoted.lines if self.promoted else {}
        return {case: len(line.samples) for case, line in lines.items()}

    def of(self, side: Side, case: Case) -> ReplySource:
        if side == "baseline" and self.promoted and case.id in self.promoted.lines:
            return self.promoted
        if (key := (side, case.route)) not in self._by_route:
            self._by_route[key] = source = self._build(self.target(*key), case.route)
            if side == "baseline" and isinstance(source, LiveSource) and not self.record:
                source.client.if_retired = self._without_the_baseline(source.target)
        return self._by_route[key]

    def _without_the_baseline(self, target: Target) -> str:
        edit = (
            f"compare with what production did: under `models`, set `{target.name}: {{provider: {LOGGED}}}`."
        )
        judges = self.project.config.judges
        for name in (name for name, judge in judges.items() if (judge.model or name) == target.model):
            edit += f" Also set judges.{name}.model to another, such as the candidate's."
        return edit

    def all_of(self, side: Side) -> list[ReplySource]:
        return list(dict.fromkeys(self.of(side, case) for case in self._sorted_cases))

    @cached_property
    def _sorted_cases(self) -> list[Case]:
        return sorted(self.cases, key=lambda case: (case.route, case.id))

    def target(self, side: Side, route: str) -> Target:
        return self._adaptations.applied(self._as_configured(side, route), route)

    def adapt(self) -> bool:
        """Take up what the vendors have asked for. Gives whether any request has changed."""
        changed = False
        for (side, route), source in list(self._by_route.items()):
            if isinstance(source, LiveSource) and (refusal := source.unsupported):
                if self._adaptations.learn(source.target, route, refusal.adaptation):
                    del self._by_route[side, route]
                    changed = True
                else:
                    source.client.fatal(source.target.model, refusal)
        if changed:
            self._targets.cache_clear()
            vars(self).pop("sides", None)
        return changed

    def _as_configured(self, side: Side, route: str) -> Target:
        project, model = self.project, self.models[side]
        if self.record and (side == "baseline" or self._candidate is None):
            if saved := self._saved.get(route):
                return saved.target(project)
            model = model if model in project.config.models else project.config.baseline
        elif side == "candidate" and self._candidate and self._candidate.entry:
            models = project.config.models | {model: self._candidate.entry}
            project = replace(project, config=project.config.model_copy(update={"models": models}))
        # An override under a misspelt route would test the unchanged prompt, and pass.
        for unknown in project.config.models[model].routes.keys() - self._known_routes:
            cause = f"is not a route. {suggest(unknown, self._known_routes)}"
            raise project.source.error([Problem(("models", model, "routes", unknown), cause)])
        return resolve(project, model, route)

    def request(self, side: Side, case: Case) -> Request:
        target = self._targets(side, case.route)
        has_message = target.prompt is not None or "input" in case.variables  # A recorded model needs none.
        return target.request(case if has_message else case.model_copy(update={"input": case.question}))

    def live_routes(self, side: Side) -> set[str]:
        """Where the model is live, or was when it was promoted."""
        return {route for route in self.routes if self.target(side, route).entry.is_live}

    def first_requests(self) -> list[SampleRequest]:
        """Every sample that was recorded, and of a live model as many as `gate.samples` takes at first."""
        self._require_the_baseline()
        wanted, requests = self.project.config.gate.samples, []
        for case in self.cases:
            if self.promoted:
                self.promoted.require_tools(case)
            if case.logged_turns:
                self._require_a_user_and_live_models(case)
            for side in SIDES:
                count = held = self.of(side, case).samples_held(case)
                if case.route in self.sides.live[side]:
                    count = 1 if wanted == "auto" else min(wanted, held or wanted)
                requests += [SampleRequest(side, case, sample) for sample in range(count or 1)]
        return requests

    def _require_a_user_and_live_models(self, case: Case) -> None:
        what = f"Case {case.id} is a whole conversation"
        if not self.project.config.referee_of(case.route):
            raise RegressError(f"{what}, whose user the referee's model plays. Name a `referee`.")
        for side in SIDES:
            if not isinstance(self.of(side, case), LiveSource | PromotedSource):
                raise RegressError(
                    f"{what}, which {self.models[side]} cannot be asked to hold. Name a live model."
                )

    def changed_since_promotion(self) -> list[str]:
        """The routes on which the baseline must be asked, with code or an endpoint that has changed."""
        saved, held = self._saved, self.on_record
        asked = {case.route for case in self.cases if case.id not in held} & saved.keys()
        return [
            route
            for route in sorted(asked)
            if saved[route].entry.is_live
            and not saved[route].same_as(SavedRequest.of(self.project, self.target("baseline", route)))
        ]

    def _require_the_baseline(self) -> None:
        """Refuse a route on which an edit would be compared with nothing but itself."""
        held = self.on_record
        anchored = {case.route for case in self.cases if case.id in held}
        for route in self.changed_since_promotion() if self.is_whole else []:
            before, after = (SavedRequest.of(self.project, self.target(side, route)) for side in SIDES)
            if route not in anchored and before.identity == after.identity:
                assert self.record is not None
                header = self.record.header
                raise RegressError(
                    f"The baseline of record has no case of route {route!r} in this version, and the code, "
                    f"endpoint or headers of {header.model} have changed since it was promoted, so both "
                    "sides would get the change. Compare and promote it with "
                    f"--dataset {header.dataset} first, or undo the change and run `regress promote --saved`."
                )

    def cap_obstacles(self, routes: Collection[str]) -> list[str]:
        """Why the cost cap could not be kept on these routes."""
        sources = (source for side in SIDES for source in self.all_of(side))
        live = (s for s in sources if isinstance(s, LiveSource) and s.route_name in routes)
        return list(dict.fromkeys(filter(None, (s.client.costs.obstacle(s.target.model) for s in live))))

    def adopt_refresh(self, *, is_whole: bool = True) -> None:
        """Old replies stand until all the new ones are there, but for an app's, which no run reads again."""
        for (_, changes_unseen), generations in self._generations.items():
            if is_whole or changes_unseen:
                generations.adopt()

    def fingerprints(self, side: Side) -> list[object]:
        """Asking an app anew as another candidate's baseline does not outdate this comparison."""
        return [
            source.fingerprint(dated=side == "candidate" or not source.target.entry.changes_unseen)
            if isinstance(source, LiveSource)
            else source.fingerprint()
            for source in self.all_of(side)
        ]

    def _build(self, target: Target, route: str) -> ReplySource:
        project, entry = self.project, target.entry
        if entry.provider == LOGGED:
            return LoggedSource()
        if entry.path is not None:
            if (who := target.name + entry.model_dump_json()) not in self._recorded:
                path = project.resolve(entry.path)
                originals = Originals(project, self._version)
                self._recorded[who] = RecordedSource(path, self.cases, entry.column, project.root, originals)
            return self._recorded[who]
        client = self.clients.of(target.name, entry)
        if (shared := (client.key(target.model), entry.changes_unseen)) not in self._generations:
            refresh = self._refresh or (self._renew and entry.changes_unseen)
            self._generations[shared] = Generations(
                client, target.model, self._purpose, self._promoted_generations, refresh=refresh
            )
        return LiveSource(target, client, self._generations[shared], self._tools(route))

    def _route_tools(self, name: str) -> RouteTools:
        route, is_refereed = self.project.config.route(name), self.project.config.referee_of(name) is not None
        cases = [case for case in self._all_cases if case.route == name]
        function = self.functions.client(name).key() if route.tool_function else None
        return RouteTools(name, route, cases, self._people, self.needs, is_refereed, function)
