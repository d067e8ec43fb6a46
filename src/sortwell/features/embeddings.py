"""What a row's text means, as a vector from a pretrained sentence encoder that ONNX Runtime runs."""

import hashlib
import importlib.util
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from sortwell.errors import SortwellError, install_hint
from sortwell.features.views import Batch, Legend, Origin
from sortwell.native import Array, Matrix, in_parallel
from sortwell.progress import Advance, unheard

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"
_TOKENIZER, _NETWORKS = "tokenizer.json", ("onnx/model.onnx", "model.onnx")
_MOST_TOKENS, _MOST_CHARACTERS = 128, 2_000
_TOKENS_AT_ONCE = 512


def _files(name: str) -> tuple[Path, Path]:
    """The tokenizer and the network: in a folder, in the hub's cache on this machine, or downloaded."""
    if (folder := Path(name)).is_dir():
        networks = [folder / each for each in _NETWORKS if (folder / each).is_file()]
        if not networks or not (folder / _TOKENIZER).is_file():
            raise SortwellError(f"The folder {name} is no encoder: it needs {_TOKENIZER} and {' or '.join(_NETWORKS)}.")
        return folder / _TOKENIZER, networks[0]
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    def fetch(file: str) -> Path:
        cached = try_to_load_from_cache(name, file)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, file))

    try:
        return fetch(_TOKENIZER), fetch(_NETWORKS[0])
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        raise SortwellError(
            f"The encoder {name!r} is not a folder, and cannot be fetched from Hugging Face ({type(error).__name__}). "
            f"Check the name, or pass --embeddings FOLDER with its {_TOKENIZER} and {_NETWORKS[0]}."
        ) from None


class SentenceEncoder:
    """A transformer whose token vectors are averaged."""

    def __init__(self, name: str) -> None:
        if not all(map(importlib.util.find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
            raise SortwellError(f"Sentence embeddings are not installed. {install_hint('embeddings')}")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        tokenizer, network = (file.read_bytes() for file in _files(name))
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.digest = hashlib.sha256(tokenizer + network).hexdigest()
        # Batches run side by side instead, which is quicker, and the same at any thread count.
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        try:
            self._tokenizer = Tokenizer.from_str(tokenizer.decode()).compile()
            self._cut = Truncation(_MOST_TOKENS)
            self._session = onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
            self.width = self._run(np.array([self._tokens("a")])).shape[1]
        except Exception as error:  # Neither library has a base class for its errors.
            raise SortwellError(f"The encoder {name!r} cannot be run: {error}") from None

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, padding=None, truncation=self._cut).ids

    def _run(self, tokens: Array) -> Array:
        inputs = {"input_ids": tokens, "attention_mask": np.ones_like(tokens), "token_type_ids": np.zeros_like(tokens)}
        vectors: Any = self._session.run(None, {each.name: inputs[each.name] for each in self._session.get_inputs()})[0]
        means = vectors.mean(axis=1) if vectors.ndim == 3 else vectors
        return np.asarray(means / np.linalg.norm(means, axis=1, keepdims=True))

    def __call__(self, texts: Sequence[str], advance: Advance = unheard) -> Array:
        """Vectors of unit length. A batch holds texts of one length, so none is padded or depends on the others."""
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        tokens = [self._tokens(text[:_MOST_CHARACTERS]) for text in places]
        lengths = np.array(list(map(len, tokens)))
        vectors = np.empty((len(places), self.width), np.float32)
        total = lengths.sum()

        def run(some: Array) -> None:
            vectors[some] = self._run(np.array([tokens[at] for at in some], np.int64))
            advance(lengths[some].sum() / total)

        alike = [(np.flatnonzero(lengths == length), _TOKENS_AT_ONCE // length) for length in np.unique(lengths)]
        in_parallel(run, [rows[at : at + step] for rows, step in alike for at in range(0, len(rows), step)])
        return vectors[[places[text] for text in texts]]


@lru_cache(maxsize=2)
def open_encoder(name: str) -> SentenceEncoder:
    return SentenceEncoder(name)


@dataclass(frozen=True)
class Embedded:
    """One vector for all of a row's text."""

    columns: list[int]
    name: str
    digest: str

    def encoder(self) -> SentenceEncoder:
        encoder = open_encoder(self.name)
        if encoder.digest != self.digest:
            raise SortwellError(
                f"The model was trained with another encoder than the one at {self.name!r}: their contents differ. "
                "Pass the right one with --embeddings, or train the model again."
            )
        return encoder

    def __call__(self, batch: Batch, advance: Advance = unheard) -> Matrix:
        rows = zip(*(batch.cells[batch.columns[at].name] for at in self.columns), strict=True)
        texts = [". ".join(filter(None, map(str.strip, row))) for row in rows]
        return Matrix.of_dense(self.encoder()(texts, advance))

    def origins(self, features: Array, legend: Legend) -> list[Origin]:
        name = " and ".join(legend.columns[at].name for at in self.columns)
        return [Origin(tuple(self.columns), name=f"(the meaning of {name})")] * len(features)
