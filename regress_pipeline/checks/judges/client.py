"""One judge's calls: stored like any reply, and counted where they may not be bought."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from regress_pipeline.config.models import JudgeConfig
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.client.batching import pending_keys
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.prices import cost_of
from regress_pipeline.replay.client.scheduler import Job
from regress_pipeline.replay.client.snapshots import snapshot_notes
from regress_pipeline.replay.estimate import Estimate


class JudgeClient:
    def __init__(self, name: str, entry: JudgeConfig, api: Api, clients: Clients) -> None:
        self.name, self.entry, self.model = name, entry, entry.model or name
        self.store = clients.store
        self.client = clients.new(name, entry, api)
        self.client.if_retired = f"set judges.{name}.model to another, such as the candidate's."
        self.estimate = Estimate(model=f"judge {name}")
        self._run = clients.budget.run
        self._answered_by: set[str] = set()
        self._counted: set[str] = set()

    def jobs(self) -> list[Job[Any]]:
        """For what was asked since the last time."""
        raise NotImplementedError

    def notes(self) -> Iterator[str]:
        bought = self.client.costs.answered > 0
        for note in snapshot_notes(self.client, self.model, self._answered_by, bought, is_judge=True):
            yield f"Judge {self.name}: {note}"

    def _count_stored(self, key: str, answered_by: str | None) -> None:
        self._answered_by.update(filter(None, [answered_by]))
        self.estimate.stored += key not in self._counted
        self._counted.add(key)

    def _count_missing(self, key: str, call: str, input_tokens: int, output_tokens: int) -> None:
        if key not in self._counted:
            self._counted.add(key)
            usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
            if call in self._pending:
                self.estimate.pending += 1
            else:
                self.estimate.add(self.client, cost_of(self.entry, self.model, usage), usage)

    @cached_property
    def _pending(self) -> set[str]:
        return pending_keys(self.client)
