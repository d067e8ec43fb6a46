"""Products of pairs of features, with which a linear learner can see that one column changes what another means."""

from dataclasses import dataclass

import numpy as np

from sortwell.features.plain import Plain, Scaled
from sortwell.features.views import Batch, Legend, Origin
from sortwell.native import Array, Matrix, kernel
from sortwell.native.matrix import starts_of

MOST_NUMBERS, MOST_OTHERS = 24, 104
"""The features that are paired. That makes at most 8,256 products."""


@kernel
def _multiply(array: Array, scale: float, present: Array, columns: Array, values: Array) -> None:
    count = 0
    for row in array:
        found = 0
        for second in range(len(row)):
            if row[second] != 0:
                present[found] = second
                found += 1
                for first in present[:found]:
                    columns[count] = second * (second + 1) // 2 + first
                    values[count] = row[first] * row[second] * scale
                    count += 1


def products(array: Array, scale: float) -> Matrix:
    """Of every two columns of a float32 array, and of each with itself, in the order of `np.tril_indices`."""
    present, width = np.count_nonzero(array, axis=1), array.shape[1]
    starts = starts_of(present * (present + 1) // 2)
    columns, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    _multiply(np.ascontiguousarray(array), scale, np.empty(width, np.int64), columns, values)
    return Matrix(starts, columns, values, width * (width + 1) // 2)


@dataclass(frozen=True)
class Quadratic:
    factors: Scaled
    scale: float
    """Gives the products of a usual row unit length."""

    @classmethod
    def fit(cls, batch: Batch, weights: Array) -> Quadratic:
        """Of too many numbers, those with the largest `weights` are paired."""
        numbers = sorted(batch.places("number", "date"), key=lambda at: -weights[at])
        used = [at for at in range(len(weights)) if weights[at] and at not in numbers[MOST_NUMBERS:]]
        factors = Scaled.fit(batch, Plain.fit(batch, used, MOST_OTHERS))
        squares = factors.array(batch).astype(float) ** 2
        lengths = (squares.sum(axis=1) ** 2 + (squares**2).sum(axis=1)) / 2
        return cls(factors, float(max(lengths.mean(), 1e-6) ** -0.5))

    def __call__(self, batch: Batch) -> Matrix:
        return products(self.factors.array(batch), self.scale)

    def origins(self, features: Array, legend: Legend) -> list[Origin]:
        factors = self.factors.origins(np.arange(self.factors.plain.width), legend)
        seconds, firsts = np.tril_indices(len(factors))
        pairs = [(factors[firsts[feature]], factors[seconds[feature]]) for feature in features]
        return [Origin(a.columns + b.columns, name=f"{legend.name(a)} × {legend.name(b)}") for a, b in pairs]
