"""A linear model's weights, kept sparse, and the scores that they give."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sortwell.learners import Clue
from sortwell.native import Array, Matrix, kernel
from sortwell.native.lanes import LANES, above, aligned_zeros, load, multiply_add, padded, spread, store
from sortwell.native.matrix import starts_of

_DENSE_FROM = 1 / 12
"""A feature that has weights for this share of the classes is quicker to add as whole vectors."""
_IN_CACHE, _DENSE_IN_MEMORY = 2_000_000, 1 / 4
"""Beyond so many dense weights, they must be fetched from memory, which only pays for fuller features."""
_MOST_WEIGHTS = 20_000_000
_MOST_DENSE = 30_000_000
"""These two keep a model under 300 MB in memory, however many rows it learnt from."""

type Triples = tuple[Array, Array, Array]
"""Features, classes and weights."""


@kernel
def _take(features: Array, weights: Array, first_class: int, classes: int, least: float, out: Triples) -> int:
    """Move the weights that are not tiny to `out`, and leave zeros."""
    count, real = 0, (1 << min(classes - first_class, LANES)) - 1
    for feature in features:
        vector = load(weights, feature * LANES)
        lanes = (above(vector, least) | above(-least, vector)) & real
        while lanes:
            lane = trailing_zeros(lanes)
            lanes &= lanes - 1
            out[0][count], out[1][count], out[2][count] = feature, first_class + lane, weights[feature, lane]
            count += 1
        store(weights, feature * LANES, spread(0))
    return count


def take_block(weights: Array, used: Array, first_class: int, classes: int, least: float) -> Triples:
    """One block's weights. Its buffers come back clean for the next block."""
    features = np.flatnonzero(used)
    used[:] = False
    most = len(features) * LANES
    out = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most, np.float32)
    count = _take(features, weights, first_class, classes, least, out)
    return out[0][:count].copy(), out[1][:count].copy(), out[2][:count].copy()


def _largest(blocks: list[Triples], most: int) -> None:
    """Cut the blocks down to about `most` weights in all."""
    if (count := sum(len(block[2]) for block in blocks)) > most:
        sample = np.concatenate([block[2][:: count // 500_000 + 1] for block in blocks])
        least = np.quantile(np.abs(sample), 1 - most / count)
        for at, (features, classes, weights) in enumerate(blocks):
            keep = np.abs(weights) >= least
            blocks[at] = features[keep], classes[keep], weights[keep]


@kernel
def _file(block: Triples, ends: Array, classes: Array, values: Array) -> None:
    for at in range(len(block[0])):
        end = ends[block[0][at]]
        classes[end], values[end] = block[1][at], block[2][at]
        ends[block[0][at]] = end + 1


@kernel
def _spread_out(weights: tuple[Array, Array, Array], features: Array, dense: Array) -> None:
    starts, classes, values = weights
    for place in range(len(features)):
        for at in range(starts[features[place]], starts[features[place] + 1]):
            dense[place, classes[at]] = values[at]


@kernel
def _score(
    matrix: tuple[Array, Array, Array],
    rows: Array,
    sparse: tuple[Array, Array, Array],
    places: Array,
    dense: Array,
    offset: float,
    scratch: tuple[Array, Array, Array],
    scores: Array,
) -> None:
    starts, columns, values = matrix
    weight_starts, classes, weights = sparse
    common, common_values, rare = scratch
    width = scores.shape[1]
    for out in range(len(rows)):
        n_common = n_rare = np.uint64(0)
        for at in range(np.uint64(starts[rows[out]]), np.uint64(starts[rows[out] + 1])):
            place = places[columns[at]]
            common[n_common], common_values[n_common], rare[n_rare] = place * width, values[at], at
            n_common += np.uint64(place > 0)
            n_rare += np.uint64(place == 0)
        for lane in range(0, width, 4 * LANES):
            # Four sums at once. Past the last class, some of them repeat the last vector.
            last = width - LANES
            second, third, fourth = min(lane + LANES, last), min(lane + 2 * LANES, last), min(lane + 3 * LANES, last)
            a = b = c = d = spread(offset)
            for at in range(n_common):
                value, start = common_values[at], common[at]
                a = multiply_add(value, load(dense, start + lane), a)
                b = multiply_add(value, load(dense, start + second), b)
                c = multiply_add(value, load(dense, start + third), c)
                d = multiply_add(value, load(dense, start + fourth), d)
            store(scores, out * width + lane, a)
            store(scores, out * width + second, b)
            store(scores, out * width + third, c)
            store(scores, out * width + fourth, d)
        for at in rare[:n_rare]:
            value, feature = values[at], np.uint64(columns[at])
            for each in range(np.uint64(weight_starts[feature]), np.uint64(weight_starts[feature + np.uint64(1)])):
                scores[out, classes[each]] += value * weights[each]


@kernel
def _look_up(weights: tuple[Array, Array, Array], features: Array, wanted: Array, found: Array) -> None:
    starts, classes, values = weights
    for out, feature in enumerate(features):
        for at in range(starts[feature], starts[feature + 1]):
            if classes[at] == wanted[out]:
                found[out] = values[at]


@dataclass(frozen=True)
class LinearWeights:
    weights: Matrix
    """A row for each feature, and a column for each class."""
    offset: float

    def __post_init__(self) -> None:
        self.weights.check()
        _ = self._dense  # Made now, so that threads do not each make it.

    @classmethod
    def join(cls, blocks: list[Triples], features: int, classes: int, offset: float) -> LinearWeights:
        _largest(blocks, _MOST_WEIGHTS)
        sizes = np.zeros(features, np.int64)
        for block in blocks:
            np.add.at(sizes, block[0], 1)
        starts = starts_of(sizes)
        ends = starts[:-1].copy()
        columns = np.empty(starts[-1], np.uint32)
        values = np.empty(starts[-1], np.float32)
        for block in blocks:
            _file(block, ends, columns, values)
        return cls(Matrix(starts, columns, values, classes), offset)

    @property
    def shape(self) -> tuple[int, int]:
        return self.weights.height, self.weights.width

    @cached_property
    def _dense(self) -> tuple[Array, Array]:
        """Each feature's row among the dense ones, from 1, and those rows."""
        width = padded(self.weights.width)
        sizes = np.diff(self.weights.starts)
        features = np.flatnonzero(sizes >= _DENSE_FROM * width)
        if len(features) * width > _IN_CACHE:
            features = np.flatnonzero(sizes >= min(np.sort(sizes)[-(_IN_CACHE // width)], _DENSE_IN_MEMORY * width))
        if len(features) * width > _MOST_DENSE:
            features = features[np.argsort(-sizes[features], kind="stable")[: _MOST_DENSE // width]]
        places = np.zeros(self.weights.height, np.uint32)
        dense = aligned_zeros(len(features) + 1, width)
        places[features] = np.arange(1, len(features) + 1)
        _spread_out(self.weights.arrays, features, dense[1:])
        return places, dense

    def scores(self, matrix: Matrix, rows: Array) -> Array:
        places, dense = self._dense
        scores = np.empty((len(rows), dense.shape[1]), np.float32)
        longest = min(matrix.width, len(matrix.values)) + 1
        scratch = np.empty(longest, np.int64), np.empty(longest, np.float32), np.empty(longest, np.uint64)
        _score(matrix.arrays, rows, self.weights.arrays, places, dense, self.offset, scratch, scores)
        return scores

    def plus(self, other: LinearWeights, factor: float) -> LinearWeights:
        """Weights that score as these do, plus `factor` times as the others do."""
        both = (self.weights.scipy() + np.float32(factor) * other.weights.scipy()).tocoo()
        triples = both.row.astype(np.uint32), both.col.astype(np.uint32), both.data
        return self.join([triples], *self.shape, self.offset + factor * other.offset)

    def contributions(self, matrix: Matrix, classes: Array) -> tuple[Matrix, Array]:
        weights = np.zeros(len(matrix.values), np.float32)
        _look_up(self.weights.arrays, matrix.columns, classes[matrix.owners()], weights)
        shares = Matrix(matrix.starts, matrix.columns, matrix.values * weights, matrix.width)
        return shares.where(weights != 0), np.full(matrix.height, self.offset)

    def importances(self) -> Array:
        """Squared weights add up to the margin that a feature gives to the rows that shaped the model."""
        return np.bincount(self.weights.owners(), self.weights.values**2, self.weights.height)

    def clues(self, most: int) -> list[list[Clue]]:
        by_class, clues = self.weights.scipy().tocsc(), []
        for first, end in zip(by_class.indptr, by_class.indptr[1:], strict=False):
            best = first + np.argsort(-by_class.data[first:end], kind="stable")[:most]
            found = zip(by_class.indices[best].tolist(), by_class.data[best].tolist(), strict=True)
            clues.append([Clue(feature, weight) for feature, weight in found if weight > 0])
        return clues
