"""A sentence-embedding model that runs in this process, and needs no key."""

import asyncio
from functools import cache
from pathlib import Path
from typing import Any

from regress_pipeline.errors import RegressError
from regress_pipeline.formats import jsontext
from regress_pipeline.replay.api import Api, ApiResponse, Body, FatalFailure, Request
from regress_pipeline.replay.providers.catalog import ProviderType
from regress_pipeline.storage.files import file_hash
from regress_pipeline.storage.hub import NoModel, files_of, onnx_session, own_folder

_FILES = ("tokenizer.json", "onnx/model.onnx")
_WINDOW = 254
"""Tokens read at once. With its two marks, it is the length that the default model is made for."""


class OnnxApi(Api):
    """Its bodies and answers are those of EmbeddingsApi."""

    def __init__(self, root: Path, model: str) -> None:
        self._root, self._model = root, model
        self._session: Any = None

    @property
    def identity(self) -> list[Any]:
        """A hub's model is known by its name, so that stored vectors need no download."""
        try:
            files = files_of(self._model, self._root, _FILES) if own_folder(self._model, self._root) else []
        except NoModel as cause:
            raise RegressError(_cannot_load(cause)) from None
        return ["onnx", *(_hash(path, path.stat().st_mtime_ns) for path in files)]

    def body(self, request: Request) -> Body:
        return {"model": request.model}

    def prepare(self) -> None:
        if self._session is not None:
            return
        from tokenizers import Tokenizer

        try:
            vocabulary, weights = files_of(self._model, self._root, _FILES)
            self._tokenizer = Tokenizer.from_file(vocabulary).compile()
            self._session = onnx_session(weights)
        except NoModel as cause:
            raise FatalFailure(_cannot_load(cause)) from None
        except Exception as error:  # onnxruntime's errors share no base class.
            raise FatalFailure(_cannot_load(f"a file is damaged ({type(error).__name__})")) from None

    async def send(self, body: Body) -> ApiResponse:
        try:
            return ApiResponse(carry=await asyncio.to_thread(lambda: [self._embed(t) for t in body["input"]]))
        except Exception as error:
            cause = f"it does not give a vector for each token ({type(error).__name__})"
            raise FatalFailure(_cannot_load(cause)) from None

    def _embed(self, text: str) -> list[float]:
        """The mean over all tokens. A long text is read in windows, so that its end counts too."""
        import numpy as np

        encoding = self._tokenizer.encode(jsontext.well_formed(text), padding=None, truncation=None)
        first, *inner, last = encoding.ids
        sums = []
        for start in range(0, len(inner) or 1, _WINDOW):
            ids = np.array([[first, *inner[start : start + _WINDOW], last]], dtype=np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
            wanted = {given.name: feed[given.name] for given in self._session.get_inputs()}
            sums.append(np.einsum("btd->d", self._session.run(None, wanted)[0]))
        total = np.sum(sums, axis=0)
        vector: list[float] = (total / np.linalg.norm(total)).tolist()
        return vector


@cache
def _hash(path: Path, modified: int) -> str:
    return file_hash(path)


def _cannot_load(cause: object) -> str:
    return (
        f"the embedding model cannot be used: {cause}. Under `judges`, give provider `local` a `model` "
        f"that is a hub id or a folder with {' and '.join(_FILES)}, or use an embeddings endpoint."
    )


PROVIDER = ProviderType(embeddings=lambda root, entry: OnnxApi(root, entry.model or ""), keys=frozenset())
