"""Among thousands of classes, the few rows that one block could mistake for its own, found without scoring them all.

Such rows share telling features with the block's own rows, so an index from features to rows leads to them.
"""

from dataclasses import dataclass

import numpy as np

from sortwell.native import Array, Matrix, kernel
from sortwell.native.lanes import LANES, largest, load
from sortwell.native.matrix import starts_of

LEAST_BLOCKS = 128
"""With fewer, scoring every row is as quick."""
_ROWS_A_MEMBER, _LEAST_ROWS = 16, 2_000
_LOOKED_AT, _RANDOM = 2.0, 0.5
"""For each rival that is wanted: the rows' worth of the index that is read, and the rows that are taken at random."""


@kernel
def _file_rows(matrix: tuple[Array, Array, Array], rows: Array, ends: Array, sums: Array, postings: Array) -> None:
    """With no `postings` it only counts, into `ends`."""
    starts, columns, values = matrix
    for row in rows:
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            if len(postings):
                postings[ends[columns[at]]] = row
            else:
                sums[columns[at]] += values[at]
            ends[columns[at]] += 1


@kernel
def _strongest(features: Array, weights: Array, found: Array) -> None:
    for at, feature in enumerate(features):
        found[at] = largest(load(weights, feature * LANES))


@kernel
def _vote(starts: Array, postings: Array, features: Array, votes: Array, totals: Array) -> None:
    for at, feature in enumerate(features):
        for each in range(np.uint64(starts[feature]), np.uint64(starts[feature + 1])):
            totals[postings[each]] += votes[at]


@dataclass(frozen=True)
class Rivals:
    rows: Array
    starts: Array
    postings: Array
    """The rows with feature `f` are `postings[starts[f]:starts[f + 1]]`."""
    sizes: Array
    usual: Array
    """Each feature's mean value in those rows."""
    height: int

    @classmethod
    def among(cls, matrix: Matrix, rows: Array) -> Rivals:
        sizes = np.zeros(matrix.width, np.int64)
        sums = np.zeros(matrix.width, np.float32)
        _file_rows(matrix.arrays, rows, sizes, sums, np.empty(0, np.uint32))
        starts = starts_of(sizes)
        postings = np.empty(starts[-1], np.uint32)
        _file_rows(matrix.arrays, rows, starts[:-1].copy(), sums, postings)
        sizes = np.maximum(sizes, 1).astype(np.float32)
        return cls(rows, starts, postings, sizes, sums / sizes, matrix.height)

    def of(self, members: int, kept: Array, weights: Array, used: Array, turn: int) -> Array:
        """For a block with so many rows of its own: those `kept`, those that its weights favour most, and a few that
        stand for all the rest."""
        features = np.flatnonzero(used)
        _strongest(features, weights, votes := np.empty(len(features), np.float32))
        votes *= self.usual[features]
        order = np.argsort(self.sizes[features] / np.maximum(votes, 1e-9))
        most = min(max(_ROWS_A_MEMBER * members, _LEAST_ROWS), self.height)
        budget = _LOOKED_AT * most * len(self.postings) / len(self.rows)
        order = order[: np.cumsum(self.sizes[features[order]]).searchsorted(budget) + 1]
        _vote(self.starts, self.postings, features[order], votes[order], totals := np.zeros(self.height, np.float32))
        chosen = totals > np.partition(totals, -most)[-most]
        step = int(len(self.rows) / (_RANDOM * most)) + 1
        chosen[kept] = chosen[self.rows[turn % step :: step]] = True
        return np.flatnonzero(chosen)
