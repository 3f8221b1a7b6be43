"""What a comparison would buy."""

from pydantic import BaseModel, computed_field

from regress_pipeline.checks.suite import build_suite
from regress_pipeline.config.project import Partition, Project
from regress_pipeline.golden.dataset import GoldenSet
from regress_pipeline.replay.estimate import Estimate, estimate
from regress_pipeline.replay.outputs import first_asks
from regress_pipeline.replay.roster import Roster


class Plan(BaseModel):
    dataset: str
    models: list[Estimate]
    max_cost_usd: float | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def cost_usd(self) -> float | None:
        costs = [model.cost_usd for model in self.models]
        return None if None in costs else sum(cost or 0 for cost in costs)


def make_plan(project: Project, partition: Partition, golden: GoldenSet, *, refresh: bool = False) -> Plan:
    build_suite(project, golden)
    roster = Roster(project, golden.cases, refresh=refresh)
    models = estimate(roster, first_asks(project, partition, golden, roster))
    return Plan(dataset=partition.dataset, models=models, max_cost_usd=project.config.max_cost_usd)
