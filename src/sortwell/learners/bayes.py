"""Naive Bayes. Alone it is weak, but it ranks a row's second and third classes better than a margin does."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sortwell.learners.weights import LinearWeights
from sortwell.native import Array, Matrix
from sortwell.progress import Advance, unheard

_SMOOTHING = 0.3


@dataclass(frozen=True)
class Bayes:
    name = "bayes"
    slope = 0.2

    def fit(
        self,
        matrix: Matrix,
        labels: Array,
        classes: int,
        rows: Array,
        row_weights: Array | None = None,
        start: Sequence[None] = (),
        advance: Advance = unheard,
    ) -> tuple[LinearWeights, None]:
        """A weight is log(1 + how many times commoner the feature is in the class than in all rows), so most are 0."""
        from scipy.sparse import csr_array

        counts = np.ones(len(rows), np.float32) if row_weights is None else row_weights[rows].astype(np.float32)
        sums = (csr_array((counts, (labels[rows], rows)), shape=(classes, matrix.height)) @ matrix.scipy()).tocoo()
        of_class = np.bincount(sums.row, sums.data)
        of_feature = np.bincount(sums.col, sums.data) + _SMOOTHING
        weights = np.log1p(sums.data / of_class[sums.row] * (of_class.sum() / of_feature[sums.col]))
        advance(1)
        triples = sums.col.astype(np.uint32), sums.row.astype(np.uint32), weights.astype(np.float32)
        return LinearWeights.join([triples], matrix.width, classes, 0.0), None
