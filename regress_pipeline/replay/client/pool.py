"""The clients of one run, which share its reply store and its budget."""

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.replay.api import Api
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.store import ReplyStore
from regress_pipeline.replay.providers.catalog import api_of
from regress_pipeline.storage.versions import holds_older_data


class Clients:
    def __init__(self, project: Project, budget: Budget) -> None:
        self.store, self.budget = ReplyStore(project.store_folder()), budget
        self.has_older_data = holds_older_data(project.data)
        self._project = project
        self._made: dict[tuple[str, str], CachedClient] = {}

    def of(self, name: str, entry: ModelConfig) -> CachedClient:
        """One for each entry. The name is not enough, as a baseline of record may give it to another."""
        if (key := (name, entry.model_dump_json())) not in self._made:
            self._made[key] = self.new(name, entry, api_of(self._project.root, entry))
        return self._made[key]

    def new(self, name: str, entry: ModelConfig, api: Api) -> CachedClient:
        if self.has_older_data:
            from regress_pipeline.storage.migrations.replies import OlderClient

            return OlderClient(self._project, name, entry, api, self.store, self.budget)
        return CachedClient(self._project, name, entry, api, self.store, self.budget)
