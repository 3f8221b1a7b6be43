"""A BERT token classifier in NumPy, which spares every install the gigabytes of torch."""

import json
from collections.abc import Sequence
from itertools import accumulate, pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import CompiledTokenizer, Tokenizer, models, normalizers, pre_tokenizers

from regress_pipeline.errors import NameModelError
from regress_pipeline.storage.hub import NoModel, files_of

Array = NDArray[np.float32]
_FILES = ("config.json", "vocab.txt", "model.safetensors")


class Bert:
    def __init__(self, model: str, root: Path) -> None:
        try:
            settings, vocabulary, weights = files_of(model, root, _FILES)
            config = json.loads(settings.read_bytes())
            if config["model_type"] != "bert" or config.get("hidden_act", "gelu") != "gelu":
                raise _cannot_load(model, "it is not a standard BERT model")
            labels = {int(n): label.upper().split("-")[-1] for n, label in config["id2label"].items()}
            self._person = [n for n, label in labels.items() if label in ("PER", "PERSON")]
            self._place = [n for n, label in labels.items() if label in ("LOC", "LOCATION", "GPE")]
            if not self._person:
                raise _cannot_load(model, "it has no PER or PERSON label")
            self._layers, self._heads = config["num_hidden_layers"], config["num_attention_heads"]
            self._epsilon = config.get("layer_norm_eps", 1e-12)
            self.longest: int = config["max_position_embeddings"] - 2
            lines = vocabulary.read_text(encoding="utf-8").removesuffix("\n").split("\n")
            self.vocabulary = {piece: n for n, piece in enumerate(lines)}
            self.cased = "The" in self.vocabulary
            self._weights: dict[str, Array] = {
                name.removeprefix("bert."): tensor.astype(np.float32, copy=False)
                for name, tensor in load_file(weights).items()
            }
            # Files that do not fit together should fail here, and not in the middle of a log.
            self.classify([[self.vocabulary["[UNK]"], len(lines) - 1]])
            self._tokenizers = self._tokenizer(not self.cased), self._tokenizer(strip_accents=True)
        except NoModel as cause:
            raise _cannot_load(model, str(cause)) from None
        except (OSError, ValueError, LookupError, TypeError, AttributeError, SafetensorError) as error:
            raise _cannot_load(
                model, f"its files are damaged or do not match ({type(error).__name__})"
            ) from None

    def pieces(self, word: str) -> list[int]:
        """A word's WordPiece ids. An accent that the vocabulary lacks is dropped, not the word."""
        exact, unaccented = self._tokenizers
        ids = exact.encode(word).ids
        if self.vocabulary["[UNK]"] in ids:
            ids = unaccented.encode(word).ids
        return ids or [self.vocabulary["[UNK]"]]

    def classify(self, sequences: Sequence[Sequence[int]]) -> list[Array]:
        """For each piece of each sequence, the probabilities that it is in a person's and a place's name.

        The sequences lie end to end, so that no time goes on padding.
        """
        framed = [[self.vocabulary["[CLS]"], *ids, self.vocabulary["[SEP]"]] for ids in sequences]
        spans = list(pairwise(accumulate(map(len, framed), initial=0)))
        state = self._weights["embeddings.word_embeddings.weight"][np.concatenate(framed)]
        positions = np.concatenate([np.arange(len(ids)) for ids in framed])
        state += self._weights["embeddings.position_embeddings.weight"][positions]
        state += self._weights["embeddings.token_type_embeddings.weight"][0]
        state = self._normalise(state, "embeddings")
        for layer in (f"encoder.layer.{n}" for n in range(self._layers)):
            state += self._dense(self._attend(state, layer, spans), f"{layer}.attention.output.dense")
            state = self._normalise(state, f"{layer}.attention.output")
            state += self._dense(
                _gelu(self._dense(state, f"{layer}.intermediate.dense")), f"{layer}.output.dense"
            )
            state = self._normalise(state, f"{layer}.output")
        labels = _softmax(self._dense(state, "classifier"))
        wanted = np.stack([labels[:, self._person].sum(1), labels[:, self._place].sum(1)], axis=1)
        return [wanted[start + 1 : end - 1] for start, end in spans]

    def _tokenizer(self, strip_accents: bool) -> CompiledTokenizer:
        tokenizer = Tokenizer(models.WordPiece(self.vocabulary))
        tokenizer.normalizer = normalizers.BertNormalizer(
            strip_accents=strip_accents, lowercase=not self.cased
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return tokenizer.compile()

    def _attend(self, state: Array, layer: str, spans: list[tuple[int, int]]) -> Array:
        query, key, value = (
            self._dense(state, f"{layer}.attention.self.{part}")
            .reshape(len(state), self._heads, -1)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        query *= query.shape[-1] ** -0.5
        mixed = [_softmax(query[:, a:b] @ key[:, a:b].swapaxes(1, 2)) @ value[:, a:b] for a, b in spans]
        return np.concatenate(mixed, axis=1).swapaxes(0, 1).reshape(state.shape)

    def _dense(self, state: Array, name: str) -> Array:
        result = state @ self._weights[f"{name}.weight"].T
        result += self._weights[f"{name}.bias"]
        return result

    def _normalise(self, state: Array, name: str) -> Array:
        state -= state.mean(1, keepdims=True)
        state /= np.sqrt(np.square(state).mean(1, keepdims=True) + self._epsilon)
        state *= self._weights[f"{name}.LayerNorm.weight"]
        state += self._weights[f"{name}.LayerNorm.bias"]
        return state


def _gelu(x: Array) -> Array:
    """The usual approximation by tanh, as NumPy has no error function. In place, for speed."""
    gate = x * x
    gate *= 0.0356774081
    gate += 0.7978845608
    gate *= x
    np.tanh(gate, out=gate)
    gate += 1
    gate *= x
    gate *= 0.5
    return gate


def _softmax(x: Array) -> Array:
    x -= x.max(-1, keepdims=True)
    np.exp(x, out=x)
    x /= x.sum(-1, keepdims=True)
    return x


def _cannot_load(model: str, cause: str) -> NameModelError:
    return NameModelError(
        f"The name model {model!r} cannot be loaded: {cause}. Set `pii.model` to a hub id or a folder with "
        f"a BERT token classifier ({', '.join(_FILES)}), or leave names in with `pii: {{names: false}}`."
    )
