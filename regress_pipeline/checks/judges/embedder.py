"""An embedding model as a judge. Texts are bought in batches and stored one by one."""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from regress_pipeline.checks.judges.client import JudgeClient
from regress_pipeline.checks.judges.question import NoGrade
from regress_pipeline.config.models import JudgeConfig
from regress_pipeline.config.project import Project
from regress_pipeline.model.spend import CHARACTERS_A_TOKEN
from regress_pipeline.replay.api import ApiResponse, Body, CallFailed, Request
from regress_pipeline.replay.client.cached import NotStored
from regress_pipeline.replay.client.pool import Clients
from regress_pipeline.replay.client.scheduler import Job
from regress_pipeline.replay.providers.catalog import api_of

_BATCH = 32
"""The most that text-embeddings-inference takes by default; other servers take more."""
_FLOATS = "<f4"


class Embedder(JudgeClient):
    def __init__(self, project: Project, name: str, entry: JudgeConfig, clients: Clients) -> None:
        local = entry.provider == "local"
        api = api_of(project.root, entry, embeddings=True)
        super().__init__(name, entry, api, clients)
        self._moves = local and "@" not in self.model and api.identity == ["onnx"]
        self._vectors: dict[str, Any] = {}
        self._faults: dict[str, str] = {}
        self._asked: set[str] = set()
        self._new: list[str] = []

    def jobs(self) -> list[Job[Any]]:
        new, self._new = self._new, []
        batches = (new[start : start + _BATCH] for start in range(0, len(new), _BATCH))
        return [Job(partial(self._embed, batch), self.client, self.model) for batch in batches]

    def similarities(self, text: str, others: Sequence[str]) -> list[float]:
        """Texts that are new and not stored are embedded with the next jobs."""
        new = [each for each in dict.fromkeys([text, *others]) if each.strip() and each not in self._asked]
        self._asked.update(new)
        try:
            self._new += self._not_stored(new)
        except CallFailed as failure:
            self._faults |= dict.fromkeys(new, str(failure))
        return [self._similarity(text, other) for other in others]

    def _similarity(self, one: str, other: str) -> float:
        """A blank text is like nothing but another. Servers refuse to embed one."""
        if not (one.strip() and other.strip()):
            return float(one.strip() == other.strip())
        left, right = self._vector(one), self._vector(other)
        if left.shape != right.shape:
            raise NoGrade(f"judge {self.name}: its embeddings differ in length. Pin its model.")
        return float(left @ right / np.linalg.norm(left) / np.linalg.norm(right))

    def notes(self) -> Iterator[str]:
        yield from super().notes()
        if self._moves:
            yield f"Judge {self.name}: {self.model} is not pinned. Add `@` and a revision to its name."

    def _vector(self, text: str) -> Any:
        if text not in self._vectors:
            raise NoGrade(f"judge {self.name}: {self._faults.get(text, 'has not been asked yet')}")
        return self._vectors[text].astype(float)

    def _body(self, texts: Sequence[str]) -> Body:
        return self.client.api.body(Request(self.model, "", params=self.entry.params)) | {"input": texts}

    def _key(self, text: str) -> str:
        return self.client.key(self._body([text]))

    def _not_stored(self, texts: Sequence[str]) -> list[str]:
        for text in texts:
            if stored := self.client.stored(self._body([text])):
                try:
                    self._vectors[text] = np.frombuffer(b64decode(stored.carry), _FLOATS)
                except (TypeError, ValueError):
                    raise self.store.unusable(self._key(text)) from None
                self._count_stored(self._key(text), stored.model)
        return [text for text in texts if text not in self._vectors]

    async def _embed(self, texts: list[str]) -> None:
        if not (texts := self._not_stored(texts)):  # Another run may have bought them meanwhile.
            return
        try:
            body = self._body(texts)
            await self.client.buy(self.model, body, partial(self._keep, texts), self.client.key(body))
        except NotStored as lack:
            for text in texts:
                self._count_missing(self._key(text), lack.key, len(text) // CHARACTERS_A_TOKEN + 1, 0)
            raise
        except CallFailed as failure:
            if type(failure) is CallFailed and len(texts) > 1:  # One text too long must not err the others.
                await self._embed(texts[::2])
                await self._embed(texts[1::2])
            else:
                self._faults |= dict.fromkeys(texts, str(failure))
        self._not_stored(texts)

    def _keep(self, texts: list[str], answer: ApiResponse) -> None:
        for text, vector in zip(texts, answer.carry, strict=True):
            packed = b64encode(np.array(vector, _FLOATS).tobytes()).decode()
            self.store.put(self._key(text), ApiResponse(carry=packed, model=answer.model))
