"""Which cases of a synthetic project each side gets wrong. It imports nothing from the product.

A candidate is *clearly worse* if, on one route, it gets at least two more cases wrong than the baseline.
The baseline is the app as it was last promoted, or else the model `old` with today's prompt and parser.
An outage, an empty reply or a gateway changes what the product sees, but not how good either side is.

The product is not expected to see:

- A case that a person accepted or excused.
- A model that changes behind an unchanged request whose replies are stored, until a refresh.
- A gateway that answers with a third model.
- An edit to code, a header's variable or a parser, on a case that the record lacks. Only where it lacks
  the whole route, and both sides get the edit, must the run be refused.
"""

from dataclasses import dataclass, field, replace

ROUTES = ("text", "loop")
BREAKS = {"two": {0, 1}, "all": {0, 1, 2, 3}}
"""The places of the cases that each fault breaks. Any setting whose value ends in such a word has it."""


@dataclass(frozen=True)
class Case:
    route: str
    batch: int
    place: int

    @property
    def id(self):
        return f"{self.route}-{self.batch}-{self.place}"


@dataclass(frozen=True)
class App:
    """All that decides a reply, and what is made of it."""

    name: str
    model: str = ""
    system: str = ""
    deploy: str = ""
    module: str = ""
    parser: str = ""

    @property
    def request(self):
        return replace(self, parser="")

    def gets_wrong(self, case):
        parser = self.parser if case.route == "text" else ""
        return breaks(case.place, self.model, self.system, self.deploy, self.module, parser)


def breaks(place, *settings):
    return any(place in BREAKS.get(setting.rpartition("-")[2], ()) for setting in settings)


@dataclass
class Truth:
    cases: list[Case]
    candidate: str = "new"
    old_model: str = "m-old"
    model: str = "m-fine"
    route_system: str = "route-fine"
    own_system: str = ""
    deploy: str = "blue"
    module: str = "code-fine"
    parser: str = ""
    record: App | None = None
    on_record: set[Case] = field(default_factory=set)
    drifted: set[App] = field(default_factory=set)
    """The requests that were ever answered by a model that had changed for the worse."""
    record_drifted: bool = False
    excused: set[Case] = field(default_factory=set)
    ruled_better: set[Case] = field(default_factory=set)
    stand_ins: set[tuple[str, str]] = field(default_factory=set)
    """A model that was asked for, and the one with which a gateway answered."""

    def app(self, name=None):
        own = {
            "old": {"model": self.old_model},
            "new": {
                "model": self.model,
                "deploy": self.deploy,
                "system": self.own_system or self.route_system,
            },
            "agent": {"module": self.module},
        }[name := name or self.candidate]
        return App(name, **{"system": self.route_system, "parser": self.parser} | own)

    @property
    def baseline(self):
        return self.record or self.app("old")

    def promote(self, app, *, drifted=False):
        self.record, self.on_record, self.record_drifted = app, set(self.cases), drifted

    def baseline_today(self):
        """What answers the cases that the record lacks."""
        today = self.app(self.baseline.name)
        return replace(self.baseline, deploy=today.deploy, module=today.module, parser=today.parser)

    def is_clearly_worse(self):
        if any(asked == self.app().model and by != self.baseline.model for asked, by in self.stand_ins):
            return False
        return any(self._net_loss([c for c in self.cases if c.route == route]) >= 2 for route in ROUTES)

    def _net_loss(self, cases):
        candidate, elsewhere = self.app(), self.baseline_today()
        if self.on_record.isdisjoint(cases):
            shared = candidate.name == elsewhere.name
            elsewhere = self.baseline if shared else replace(elsewhere, parser=self.baseline.parser)
        loss = 0
        for case in cases:
            baseline = self.baseline if case in self.on_record else elsewhere
            was_wrong = baseline.gets_wrong(case) or (self.record_drifted and breaks(case.place, "two"))
            if case in self.excused:
                loss -= was_wrong or case in self.ruled_better
            else:
                loss += candidate.gets_wrong(case) - was_wrong
        return loss

    def is_healthy(self):
        """Neither side gets a case wrong, and nothing stands in the way of comparing them."""
        comparable = self.on_record >= set(self.cases) or self.baseline_today() == self.baseline
        wrong = any(app.gets_wrong(case) for app in (self.app(), self.baseline) for case in self.cases)
        return comparable and not (wrong or self.excused or self.drifted or self.stand_ins)
