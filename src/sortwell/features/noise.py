"""Which columns of a wide table say nothing about the class. Each has little weight, but many drown the rest."""

from collections.abc import Sequence

import numpy as np

from sortwell.features.part import Part
from sortwell.native import Array, in_parallel, kernel

_LEAST_COLUMNS, _MOST_COLUMNS = 20, 2_000
"""Fewer do little harm, and more have too many pairs to test."""
_LEAST_ROWS = 200
_MOST_FEATURES = 200
"""A column with more, such as a text, has too few rows in each for the test."""
_BY_CHANCE = 3.0
"""Standard deviations."""
_CLASSES_FOR_PAIRS, _ROWS_FOR_PAIRS, _KEPT_BY_CHANCE = 8, 1_500, 0.02


@kernel
def _tally(starts: Array, columns: Array, rows: Array, labels: Array, counts: Array) -> None:
    for row in rows:
        for at in range(starts[row], starts[row + 1]):
            counts[labels[row], columns[at]] += 1


def dependence(part: Part, labels: Array, rows: Array) -> float:
    """Pearson's χ² of the features against the classes, in standard deviations above what chance gives."""
    counts = np.zeros((labels.max() + 1, part.matrix.width))
    _tally(part.matrix.starts, part.matrix.columns, rows, labels, counts)
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    freedom = (counts.shape[1] - counts.sum() / len(rows)) * (len(counts) - 1)
    if freedom <= 0:
        return 0.0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0) / counts.sum())
    return float((((counts - expected) ** 2 / expected).sum() - freedom) / np.sqrt(2 * freedom))


def _partnered(parts: Sequence[Part], noise: Array, labels: Array, rows: Array) -> Array:
    """Which columns matter beside another: they move with a telling one, or with any in a way that the class changes.

    A cell counts as its first feature, which for a number is its quarter. Whole numbers keep BLAS's sums exact.
    """
    from scipy.special import chdtri

    classes = np.argsort(-np.bincount(labels[rows]), kind="stable")[:_CLASSES_FOR_PAIRS]
    groups = [own[:: len(own) // _ROWS_FOR_PAIRS + 1] for label in classes if len(own := rows[labels[rows] == label])]
    squares, pooled = np.zeros((2, len(parts), len(parts)))
    for own in groups:
        cells = np.array([part.matrix.columns.take(part.matrix.starts[own], mode="clip") for part in parts], float)
        sums = cells.sum(axis=1)
        together = cells @ cells.T * len(own) - np.outer(sums, sums)
        spreads = np.sqrt(together.diagonal().clip(1))
        together /= np.outer(spreads, spreads)
        squares += len(own) * together**2
        pooled += len(own) * together
    squares -= np.outer(noise, noise) * pooled**2 / sum(map(len, groups))
    np.fill_diagonal(squares, 0)
    return np.asarray(squares.max(axis=1) > chdtri(len(groups), _KEPT_BY_CHANCE / len(parts)))


def noise_among(parts: Sequence[Part], labels: Array, rows: Array) -> Array:
    """True for each column that chance explains, if it also explains them together. Many weak hints add up."""
    noise = np.zeros(len(parts), bool)
    tested = [at for at, part in enumerate(parts) if part.matrix.width <= _MOST_FEATURES and len(part.matrix.columns)]
    if len(rows) < _LEAST_ROWS or not _LEAST_COLUMNS <= len(tested) <= _MOST_COLUMNS:
        return noise
    small = [parts[at] for at in tested]
    found = np.array(in_parallel(lambda part: dependence(part, labels, rows), small))
    weak = found < _BY_CHANCE
    if weak.sum() >= _LEAST_COLUMNS and found[weak].sum() < _BY_CHANCE * weak.sum() ** 0.5:
        noise[tested] = weak & ~_partnered(small, weak, labels, rows)
    return noise & ~noise.all()
