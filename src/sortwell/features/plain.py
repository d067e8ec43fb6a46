"""Views in which a number stays a number: as it is for trees, and scaled for distances and products."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sortwell.features.text import TextEncoder
from sortwell.features.views import Batch, Legend, Origin
from sortwell.native import Array, Matrix
from sortwell.native.joining import side_by_side
from sortwell.native.matrix import starts_of

FARTHEST = 4.0
"""Standard deviations. A scaled number beyond this counts as this."""
_LARGEST = 1e30
_LEAST_ROWS = 2


@dataclass(frozen=True)
class Plain:
    """The values of the number and date columns, then the commonest features of the others. A gap is left out."""

    numbers: list[int]
    others: list[int]
    kept: Array
    """Sorted places among the features of `others`, laid end to end."""

    @classmethod
    def fit(cls, batch: Batch, used: Sequence[int], most_features: int) -> Plain:
        numbers = [at for at in batch.places("number", "date") if at in used]
        others = [at for at in batch.places("text", "category", "date") if at in used]
        sizes = [batch.parts[at].matrix.column_sizes() for at in others]
        for at, counts in zip(others, sizes, strict=True):
            if isinstance(encoder := batch.columns[at].encoder, TextEncoder):
                counts[encoder.word_counts() == 0] = 0
        rows = np.concatenate([[], *sizes])
        commonest = np.argsort(-rows, kind="stable")[:most_features]
        return cls(numbers, others, np.sort(commonest[rows[commonest] >= min(_LEAST_ROWS, rows.max(initial=0))]))

    @property
    def width(self) -> int:
        return len(self.numbers) + len(self.kept)

    def values(self, batch: Batch) -> Array:
        """`[row, number]`, with NaN for a gap."""
        columns = [batch.cells[batch.columns[at].name] for at in self.numbers]
        return np.array(columns, float).reshape(len(columns), len(batch.parts[0].evidence)).T.clip(-_LARGEST, _LARGEST)

    def features(self, batch: Batch) -> list[Matrix]:
        return [side_by_side([batch.parts[at].matrix for at in self.others]).select(self.kept)] if self.others else []

    def __call__(self, batch: Batch) -> Matrix:
        numbers = Matrix.of_dense(self.values(batch))
        return side_by_side([numbers.where(~np.isnan(numbers.values)), *self.features(batch)])

    def origins(self, features: Array, legend: Legend) -> list[Origin]:
        starts = starts_of(np.diff(legend.starts)[self.others])
        owners = starts.searchsorted(self.kept, "right") - 1
        rest = zip(owners.tolist(), (self.kept - starts[owners]).tolist(), strict=True)
        every = [Origin((at,)) for at in self.numbers] + [Origin((self.others[at],), place) for at, place in rest]
        return [every[feature] for feature in features.tolist()]


@dataclass(frozen=True)
class Scaled:
    """Numbers in standard deviations from their mean, with 0 for a gap; and 1 for each other feature that a row has."""

    plain: Plain
    centre: Array
    spread: Array

    @classmethod
    def fit(cls, batch: Batch, plain: Plain) -> Scaled:
        figures = [_centre_and_spread(column[~np.isnan(column)]) for column in plain.values(batch).T]
        return cls(plain, *np.array(figures).reshape(-1, 2).T)

    def array(self, batch: Batch) -> Array:
        numbers = np.nan_to_num(np.clip((self.plain.values(batch) - self.centre) / self.spread, -FARTHEST, FARTHEST))
        return np.hstack([numbers, *(each.dense() > 0 for each in self.plain.features(batch))], dtype=np.float32)

    def __call__(self, batch: Batch) -> Matrix:
        """Rows of about unit length."""
        return Matrix.of_dense(self.array(batch) / np.float32(self.plain.width**0.5))

    def origins(self, features: Array, legend: Legend) -> list[Origin]:
        return self.plain.origins(features, legend)


def _centre_and_spread(numbers: Array) -> tuple[float, float]:
    """A few wild values must not squeeze the rest together."""
    if not len(numbers):
        return 0.0, 1.0
    tamed = np.clip(numbers, *np.quantile(numbers, [0.002, 0.998], method="nearest"))
    return float(tamed.mean()), float(tamed.std() or numbers.std() or 1)
