"""The view of the linear learners: every column's features side by side."""

from dataclasses import dataclass, replace

import numpy as np

from sortwell.features.columns import stack
from sortwell.features.quadratic import Quadratic
from sortwell.features.text import TextEncoder
from sortwell.features.views import Batch, Legend, Origin
from sortwell.native import Array, Matrix
from sortwell.native.joining import side_by_side

_SMOOTHING, _LEAST_CONTRAST = 4, 0.1
_ROWS_FOR_WORDS = 2_000
"""With fewer, many words of a new row are unknown, but no bucket is. So beside a text, buckets weigh less."""


@dataclass(frozen=True)
class Stacked:
    weights: Array
    """For each column."""
    scales: Array | None = None
    """For each feature of the columns, the constant first."""
    quadratic: Quadratic | None = None

    def __call__(self, batch: Batch) -> Matrix:
        matrix = stack(batch.parts, self.weights)
        if self.scales is not None:
            np.multiply(matrix.values, self.scales.take(matrix.columns), out=matrix.values)
            if np.count_nonzero(self.weights) < len(self.weights):
                matrix = matrix.where(matrix.values != 0)
        return side_by_side([matrix, self.quadratic(batch)]) if self.quadratic else matrix

    def origins(self, features: Array, legend: Legend) -> list[Origin]:
        owners = legend.starts.searchsorted(features.astype(np.int64) - 1, "right") - 1
        places = features - 1 - legend.starts[owners]
        is_product = owners == len(legend.columns)
        products = iter(self.quadratic.origins(places[is_product], legend) if self.quadratic else ())
        return [
            next(products) if product else Origin((owner,), place) if owner >= 0 else Origin()
            for owner, place, product in zip(owners.tolist(), places.tolist(), is_product.tolist(), strict=True)
        ]


@dataclass(frozen=True)
class Emphasis:
    """What tuning may change about that view, without computing any feature again."""

    by_words: tuple[float, ...] = ()
    """A factor for character n-grams, for words, for pairs of words and so on. Those not given are 1."""
    power: float = 1.0
    """Of the column weights. Above 1, the best columns count for more."""
    boosts: tuple[tuple[int, float], ...] = ()
    """Columns, each with a factor for its weight."""
    contrast: bool = False
    """Of two classes: whether a feature counts for more the more its frequency differs between them."""
    quadratic: bool = False

    def with_words(self, count: int, factor: float) -> Emphasis:
        factors = [*self.by_words, *[1.0] * (count + 1 - len(self.by_words))]
        factors[count] *= factor
        return replace(self, by_words=tuple(factors))

    def view(self, batch: Batch, weights: Array, labels: Array, rows: Array) -> Stacked:
        """`weights` say how useful each column is. Only the labels of `rows` are looked at."""
        weights = weights**self.power
        for column, factor in self.boosts:
            weights[column] *= factor
        if batch.places("text"):
            weights[batch.places("number", "date")] *= (len(rows) / (len(rows) + _ROWS_FOR_WORDS)) ** 0.5
        weights /= np.sqrt((weights**2).sum()) or 1
        scales = None
        if self.by_words:
            factors = np.array([*self.by_words, 1], np.float32)
            scales = factors.take(np.concatenate([[1], *word_counts(batch)]), mode="clip")
        if self.contrast:
            contrasts = np.concatenate([[1], *(_contrasts(part.matrix, labels, rows) for part in batch.parts)])
            scales = (contrasts if scales is None else contrasts * scales).astype(np.float32)
        return Stacked(weights, scales, Quadratic.fit(batch, weights) if self.quadratic else None)


def _contrasts(matrix: Matrix, labels: Array, rows: Array) -> Array:
    """Factors that leave the rows about as long as they were."""
    counts = np.array([matrix.take(rows[labels[rows] == label]).column_sizes() for label in (0, 1)])
    shares = (counts.sum(axis=1, keepdims=True) + 1) / (counts.sum() + 2)
    logs = np.log(counts / shares + _SMOOTHING)
    squares = np.abs(logs[0] - logs[1]) + _LEAST_CONTRAST
    return np.asarray(np.sqrt(squares / np.average(squares, weights=counts.sum(axis=0) + 1e-9)))


def word_counts(batch: Batch) -> list[Array]:
    """For each column, the words in each feature. Whatever is not a term of a text counts as one word."""
    encoders = [column.encoder for column in batch.columns]
    return [each.word_counts() if isinstance(each, TextEncoder) else np.ones(each.width, int) for each in encoders]
