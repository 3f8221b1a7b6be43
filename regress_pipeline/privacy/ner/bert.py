"""A BERT token classifier on onnxruntime, which spares every install the gigabytes of torch.

The network is built from the model's usual files, with its matrices rounded to integers, which are several
times quicker to multiply.
"""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from tokenizers import CompiledTokenizer, Tokenizer, models, normalizers, pre_tokenizers

from regress_pipeline.errors import NameModelError
from regress_pipeline.privacy.ner.graph import Graph
from regress_pipeline.storage.hub import NoModel, files_of, onnx_session

Array = NDArray[np.float32]
_FILES = ("config.json", "vocab.txt", "model.safetensors")


class Bert:
    def __init__(self, model: str, root: Path) -> None:
        try:
            settings, vocabulary, weights = files_of(model, root, _FILES)
            config = json.loads(settings.read_bytes())
            if config["model_type"] != "bert" or config.get("hidden_act", "gelu") != "gelu":
                raise NoModel("it is not a standard BERT model")
            labels = {int(n): label.upper().split("-")[-1] for n, label in config["id2label"].items()}
            self._person = [n for n, label in labels.items() if label in ("PER", "PERSON")]
            self._place = [n for n, label in labels.items() if label in ("LOC", "LOCATION", "GPE")]
            if not self._person:
                raise NoModel("it has no PER or PERSON label")
            self.longest: int = config["max_position_embeddings"] - 2
            lines = vocabulary.read_text(encoding="utf-8").removesuffix("\n").split("\n")
            self.vocabulary = {piece: n for n, piece in enumerate(lines)}
            self.cased = "The" in self.vocabulary
            with safe_open(weights, "numpy", backend="pread") as file:
                names = {name.removeprefix("bert."): name for name in file.keys()}  # noqa: SIM118

                def weight(name: str) -> Array:
                    return np.asarray(file.get_tensor(names[name]), np.float32)

                self._words = weight("embeddings.word_embeddings.weight")
                self._positions = weight("embeddings.position_embeddings.weight")
                self._positions += weight("embeddings.token_type_embeddings.weight")[0]
                network = _network(config, weight)
            self._session = onnx_session(network, threads=1)
            # Files that do not fit together should fail here, and not in the middle of a log.
            self.classify([[self.vocabulary["[UNK]"], len(lines) - 1]])
            self._tokenizers = self._tokenizer(not self.cased), self._tokenizer(strip_accents=True)
        except Exception as error:  # onnxruntime's errors share no base class.
            damaged = f"its files are damaged or do not match ({type(error).__name__})"
            cause = error if isinstance(error, NoModel) else damaged
            raise NameModelError(
                f"The name model {model!r} cannot be loaded: {cause}. Set `pii.model` to a hub id or a "
                f"folder with a BERT token classifier ({', '.join(_FILES)}), or leave names in with "
                "`pii: {names: false}`."
            ) from None

    def pieces(self, word: str) -> list[int]:
        """A word's WordPiece ids. An accent that the vocabulary lacks is dropped, not the word."""
        exact, unaccented = self._tokenizers
        ids = exact.encode(word).ids
        if self.vocabulary["[UNK]"] in ids:
            ids = unaccented.encode(word).ids
        return ids or [self.vocabulary["[UNK]"]]

    def classify(self, sequences: Sequence[Sequence[int]]) -> Array:
        """For each piece, how likely it is in a person's and a place's name. Sequences are equally long."""
        ids = np.array([[self.vocabulary["[CLS]"], *ids, self.vocabulary["[SEP]"]] for ids in sequences])
        (labels,) = self._session.run(None, {"input": self._words[ids] + self._positions[: ids.shape[1]]})
        return np.stack([labels[:, 1:-1, wanted].sum(2) for wanted in (self._person, self._place)], axis=2)

    def _tokenizer(self, strip_accents: bool) -> CompiledTokenizer:
        tokenizer = Tokenizer(models.WordPiece(self.vocabulary))
        tokenizer.normalizer = normalizers.BertNormalizer(
            strip_accents=strip_accents, lowercase=not self.cased
        )
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        return tokenizer.compile()


def _network(config: dict[str, Any], weight: Callable[[str], Array]) -> bytes:
    """From a sequence's embeddings to its labels' probabilities."""
    graph = Graph()
    add, step, zero = graph.add, np.array(1 / 127, np.float32), np.array(128, np.uint8)

    def normalised(state: str, name: str) -> str:
        scale, shift = weight(f"{name}.LayerNorm.weight"), weight(f"{name}.LayerNorm.bias")
        return add("LayerNormalization", state, scale, shift, epsilon=config.get("layer_norm_eps", 1e-12))

    def dense(state: str, name: str) -> str:
        # Each piece has its own scale, so a text's result does not depend on what is read beside it.
        largest = add("ReduceMax", add("Abs", state), np.array([-1]))
        rounded = add("QuantizeLinear", add("Div", state, largest), step, zero)
        # Weights take 7 bits, as older processors overflow on 8.
        matrix = weight(f"{name}.weight")
        scales = np.maximum(np.abs(matrix).max(1), 1e-12) / 63
        integers = np.rint(matrix / scales[:, None]).astype(np.int8).T
        product = add("com.microsoft.MatMulIntegerToFloat", rounded, integers, step, scales, zero)
        return add("Add", add("Mul", product, largest), weight(f"{name}.bias"))

    state = normalised("input", "embeddings")
    for layer in (f"encoder.layer.{n}" for n in range(config["num_hidden_layers"])):
        parts = [dense(state, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
        mixed = add("com.microsoft.MultiHeadAttention", *parts, num_heads=config["num_attention_heads"])
        state = add("Add", state, dense(mixed, f"{layer}.attention.output.dense"))
        state = normalised(state, f"{layer}.attention.output")
        wide = add("com.microsoft.FastGelu", dense(state, f"{layer}.intermediate.dense"))
        state = normalised(add("Add", state, dense(wide, f"{layer}.output.dense")), f"{layer}.output")
    scores = add("Add", add("MatMul", state, weight("classifier.weight").T), weight("classifier.bias"))
    return graph.model(add("Softmax", scores))
