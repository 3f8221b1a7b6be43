"""Replies that the first release stored under keys which covered less than today's, and older costs.

The store keeps no requests, so a reply can be moved to today's key only when it is asked for.
"""

import re
from pathlib import Path
from typing import Any

from regress_pipeline.config.models import ModelConfig
from regress_pipeline.config.project import Project
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import Api, ApiResponse, Body
from regress_pipeline.replay.client.budget import Budget
from regress_pipeline.replay.client.cached import CachedClient
from regress_pipeline.replay.client.prices import BATCH_RATE, cost_of
from regress_pipeline.replay.client.store import ReplyStore
from regress_pipeline.replay.providers.base import HttpApi
from regress_pipeline.replay.providers.endpoint import UNSET
from regress_pipeline.storage.files import file_hash, read_text
from regress_pipeline.usercode import module_file

_ROUNDING = 1.001
_CREDENTIAL = re.compile(r"auth|key|token|secret|pass|sig|cookie|credential|^code$", re.IGNORECASE)


def older_identity(root: Path, entry: ModelConfig, api: Api) -> list[Any] | None:
    """It lacked the modules that a function imports, and had headers as they are written.

    None where it was today's, or where a variable is not set, so that nobody can say what it stood for.
    """
    if entry.function:
        kind, name, (_, *watched), *version = api.identity
        file = module_file(root, entry.function)
        return [kind, name, [[file.name, file_hash(file)], *watched], *version]
    if not isinstance(api, HttpApi):
        return None
    endpoint = api.endpoint
    query = sorted([name, value] for name, value in endpoint.query.items() if not _CREDENTIAL.search(name))
    older = [endpoint.url, query, sorted([name.lower(), value] for name, value in entry.headers.items())]
    return None if older == endpoint.identity or UNSET in str(endpoint.identity) else [api.name, *older]


def at_list_price(cost: float, listed: float | None) -> float:
    """A batched reply's cost was stored as paid. Such a reply has no latency, and cost half or less."""
    return cost / BATCH_RATE if listed and cost <= listed * BATCH_RATE * _ROUNDING else cost


class OlderClient(CachedClient):
    def __init__(
        self, project: Project, name: str, entry: ModelConfig, api: Api, store: ReplyStore, budget: Budget
    ) -> None:
        """An older identity may stand for several, so only the first that it is seen with takes it over."""
        super().__init__(project, name, entry, api, store, budget)
        self._line_ends = _prompts_with_crlf(project)
        self._older_identity = identity = self._identity
        if (older := older_identity(project.root, entry, api)) is None:
            return
        if store.first_seen(jsontext.digest(older)[:32], own := jsontext.digest(identity)) == own:
            self._older_identity = older
        elif identity == older:  # Such as a function whose one import has been deleted.
            self._older_identity = self._identity = [*identity, "alone"]

    def keys(self, subject: Body | str, *parts: object) -> list[str]:
        forms = [subject] * (self._older_identity != self._identity)
        forms += [other for lf, crlf in self._line_ends if (other := _reworded(subject, lf, crlf)) != subject]
        older = (jsontext.digest([self._older_identity, form, *parts])[:32] for form in forms)
        return [self.key(subject, *parts), *older]

    def _stored_as(self, key: str, body: Body, *parts: object) -> ApiResponse | None:
        if (answer := self.store.get(key)) is None:
            _, *older = self.keys(body, *parts)
            if (answer := next(filter(None, map(self.store.get, older)), None)) is None:
                return None
            self.store.put(key, answer)
        if answer.cost_usd == 0 and answer.usage and not any(answer.usage.values()):
            answer.cost_usd = None  # Counts of zero were priced.
        if answer.cost_usd and answer.latency_ms is None and answer.paid_usd is None:
            model = body.get("model", "")
            listed = cost_of(self.entry, model, answer.usage) or cost_of(
                self.entry, answer.model or "", answer.usage
            )
            answer.cost_usd = at_list_price(answer.cost_usd, listed)
        return answer


def _prompts_with_crlf(project: Project) -> set[tuple[str, str]]:
    """Each `system_file` as it is sent today, and as it was sent from a checkout with CRLF line ends."""
    config = project.config
    prompts = [*config.routes.values(), *(own for m in config.models.values() for own in m.routes.values())]
    paths = {project.resolve(each.system_file) for each in prompts if each.system_file}
    return {
        (text.replace("\r\n", "\n"), text if "\r\n" in text else text.replace("\n", "\r\n"))
        for text in map(read_text, filter(Path.is_file, paths))
        if "\n" in text
    }


def _reworded(value: Any, start: str, other: str) -> Any:
    if isinstance(value, dict):
        return {key: _reworded(inner, start, other) for key, inner in value.items()}
    if isinstance(value, list):
        return [_reworded(item, start, other) for item in value]
    return other + value.removeprefix(start) if isinstance(value, str) and value.startswith(start) else value
