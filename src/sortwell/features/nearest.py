"""For each of some rows, the rows of a matrix with the largest cosines. The result is exact, to a millionth.

Features are numbered from the rarest, and no value is negative. A pair of rows is found through its rarest shared
feature, and the lengths of what follows it in each bound their cosine. For short rows this spares most of the search.
"""

from dataclasses import dataclass

import numpy as np

from sortwell.native import Array, Matrix, in_parallel, kernel
from sortwell.native.compiling import helper
from sortwell.native.matrix import starts_of
from sortwell.progress import Advance, unheard

type Sparse = tuple[Array, Array, Array]
_ROWS_AT_ONCE = 4_000
_SHORT = 30
"""Values in a usual row. The bound is too loose for longer ones."""
_SLACK = np.float32(1e-6)


@kernel
def _prepare(matrix: Sparse, ranks: Array, columns: Array, values: Array, tails: Array) -> None:
    """Rows get unit length and the order of `ranks`. `tails` gets the length of a row from each value on."""
    starts, given_columns, given_values = matrix
    for row in range(len(starts) - 1):
        first, end = starts[row], starts[row + 1]
        gap = 1
        while gap * 9 < end - first:
            gap = 3 * gap + 1
        for at in range(first, end):
            columns[at], values[at] = ranks[given_columns[at]], given_values[at]
        while gap:  # Shell's sort, which needs no memory.
            for at in range(first + gap, end):
                while at - gap >= first and columns[at - gap] > columns[at]:
                    columns[at], columns[at - gap] = columns[at - gap], columns[at]
                    values[at], values[at - gap] = values[at - gap], values[at]
                    at -= gap
            gap //= 3
        squares = 1e-30
        for at in range(end - 1, first - 1, -1):
            squares += values[at] * values[at]
            tails[at] = np.sqrt(squares)
        for at in range(first, end):
            values[at], tails[at] = values[at] / np.sqrt(squares), tails[at] / np.sqrt(squares)


@helper
def _offer(row: int, score: np.float32, places: Array, best: Array) -> None:
    at = len(best) - 1
    while at and best[at - 1] < score:
        best[at], places[at] = best[at - 1], places[at - 1]
        at -= 1
    best[at], places[at] = score, row


@kernel
def _add_up(queries: Sparse, postings: Sparse, barred: Array, sums: Array, matches: Array, scores: Array) -> None:
    starts, columns, values = queries
    posting_starts, rows, weights = postings
    for query in range(len(barred)):
        for at in range(starts[query], starts[query + 1]):
            value = values[at]
            for each in range(np.uint64(posting_starts[columns[at]]), np.uint64(posting_starts[columns[at] + 1])):
                sums[rows[each]] += value * weights[each]
        least = np.float32(0)
        for row in range(len(sums)):
            if sums[row] > least and row != barred[query]:
                _offer(row, sums[row], matches[query], scores[query])
                least = scores[query, -1]
        sums[:] = 0


@kernel
def _bound_and_check(
    queries: tuple[Sparse, Array],
    index: tuple[Sparse, Sparse, Array],
    barred: Array,
    scratch: tuple[Array, Array],
    matches: Array,
    scores: Array,
) -> None:
    (starts, columns, values), tails = queries
    (row_starts, row_columns, row_values), (posting_starts, rows, weights), posting_tails = index
    asked, checked = scratch
    for query in range(len(barred)):
        first, end, least = starts[query], starts[query + 1], _SLACK
        for at in range(first, end):
            asked[columns[at]] = values[at]
        for at in range(first, end):
            value, tail, after = values[at], tails[at], tails[at + 1] if at + 1 < end else np.float32(0)
            for each in range(np.uint64(posting_starts[columns[at]]), np.uint64(posting_starts[columns[at] + 1])):
                theirs, weight, row = posting_tails[each], weights[each], rows[each]
                if tail * theirs <= least:
                    break
                rest = least - value * weight
                if rest > 0 and after * after * (theirs * theirs - weight * weight + _SLACK) <= rest * rest:
                    continue
                if checked[row] == query or row == barred[query]:
                    continue
                checked[row], score = query, np.float32(0)
                for own in range(np.uint64(row_starts[row]), np.uint64(row_starts[row + 1])):
                    score += asked[row_columns[own]] * row_values[own]
                if score > scores[query, -1]:
                    _offer(row, score, matches[query], scores[query])
                    least = scores[query, -1] + _SLACK
        for at in range(first, end):
            asked[columns[at]] = 0


def _is_short(rows: Matrix) -> bool:
    return len(rows.values) <= _SHORT * rows.height


def _prepared(matrix: Matrix, ranks: Array) -> tuple[Matrix, Array]:
    columns, values, tails = (np.empty_like(each) for each in (matrix.columns, matrix.values, matrix.values))
    _prepare(matrix.arrays, ranks, columns, values, tails)
    return Matrix(matrix.starts, columns, values, matrix.width), tails


@dataclass(frozen=True)
class Nearest:
    ranks: Array
    """Each feature's place by rarity."""
    rows: Matrix
    postings: Matrix
    """For each feature, its rows; by falling `tails` if they are short."""
    tails: Array

    def __post_init__(self) -> None:
        self.rows.check()
        self.postings.check()
        shapes = (self.postings.width, self.postings.height, self.tails.shape), self.ranks.shape
        if shapes != ((self.rows.height, self.rows.width, self.postings.values.shape), (self.rows.width,)) or (
            self.ranks.dtype != np.uint32 or self.ranks.max(initial=0) >= max(self.rows.width, 1)
        ):
            raise ValueError("The parts of an index do not fit together.")

    @classmethod
    def of(cls, matrix: Matrix) -> Nearest:
        sizes, ranks = matrix.column_sizes(), np.empty(matrix.width, np.uint32)
        ranks[np.argsort(sizes, kind="stable")] = np.arange(matrix.width)
        rows, tails = _prepared(matrix, ranks)
        if _is_short(rows):
            # The bits of a positive float sort as it does.
            order = np.argsort(rows.columns.astype(np.uint64) << np.uint64(32) | ~tails.view(np.uint32), kind="stable")
        else:
            places = rows.scipy()
            places.data = np.arange(places.nnz)
            order = places.tocsc().data
        postings = Matrix(
            starts_of(np.sort(sizes)), rows.owners().astype(np.uint32)[order], rows.values[order], rows.height
        )
        return cls(ranks, rows, postings, tails[order])

    def ranked(self, queries: Matrix) -> Matrix:
        """In the form of `rows`."""
        return _prepared(queries, self.ranks)[0]

    def __call__(self, queries: Matrix, top: int, barred: Array, advance: Advance = unheard) -> tuple[Array, Array]:
        """Rows and cosines, `[query, place]`, ending in -1 and 0 where too few match. No query gets its `barred`.

        The queries are `ranked`.
        """
        matches = np.full((queries.height, top), -1, np.int32)
        scores = np.zeros((queries.height, top), np.float32)
        queries, tails = _prepared(queries, np.arange(queries.width, dtype=np.uint32))
        index, count = (self.rows.arrays, self.postings.arrays, self.tails), self.rows.height

        def some(first: int) -> None:
            rows = slice(first, first + _ROWS_AT_ONCE)
            arrays = (queries.starts[first:], queries.columns, queries.values)
            if _is_short(self.rows):
                scratch = np.zeros(queries.width, np.float32), np.full(count, -1, np.int16)
                _bound_and_check((arrays, tails), index, barred[rows], scratch, matches[rows], scores[rows])
            else:
                _add_up(arrays, index[1], barred[rows], np.zeros(count, np.float32), matches[rows], scores[rows])
            advance(len(barred[rows]))

        in_parallel(some, range(0, queries.height, _ROWS_AT_ONCE))
        return matches, np.minimum(scores, 1)
