"""For each of some rows, the rows of a matrix with the largest dot products. The result is exact."""

import numpy as np

from sortwell.native import Array, Matrix, in_parallel, kernel

_ROWS_AT_ONCE = 1_000


def unit_rows(matrix: Matrix) -> Matrix:
    owners = matrix.owners()
    lengths = np.sqrt(np.bincount(owners, matrix.values**2, matrix.height)).astype(np.float32)
    return Matrix(matrix.starts, matrix.columns, matrix.values / np.maximum(lengths, 1e-30)[owners], matrix.width)


@kernel
def _search(
    queries: tuple[Array, Array, Array],
    postings: tuple[Array, Array, Array],
    barred: Array,
    sums: Array,
    found: tuple[Array, Array],
) -> None:
    starts, columns, values = queries
    posting_starts, rows, weights = postings
    matches, scores = found
    for query in range(len(barred)):
        for at in range(starts[query], starts[query + 1]):
            for each in range(posting_starts[columns[at]], posting_starts[columns[at] + 1]):
                sums[rows[each]] += values[at] * weights[each]
        best, places = scores[query], matches[query]
        for row in range(len(sums)):
            score, sums[row] = sums[row], 0
            if score > best[-1] and row != barred[query]:
                at = len(best) - 1
                while at and best[at - 1] < score:
                    best[at], places[at] = best[at - 1], places[at - 1]
                    at -= 1
                best[at], places[at] = score, row


class Nearest:
    def __init__(self, matrix: Matrix) -> None:
        self._postings = Matrix.of_scipy(unit_rows(matrix).scipy().T.tocsr())

    def __call__(self, queries: Matrix, top: int, barred: Array) -> tuple[Array, Array]:
        """Rows and cosines, `[query, place]`, ending in -1 and 0 where too few match. No query gets its `barred`."""
        matches, scores = np.full((queries.height, top), -1), np.zeros((queries.height, top), np.float32)
        queries = unit_rows(queries)

        def some(first: int) -> None:
            rows = slice(first, first + _ROWS_AT_ONCE)
            arrays, sums = (
                (queries.starts[first:], queries.columns, queries.values),
                np.zeros(self._postings.width, "f4"),
            )
            _search(arrays, self._postings.arrays, barred[rows], sums, (matches[rows], scores[rows]))

        in_parallel(some, range(0, queries.height, _ROWS_AT_ONCE))
        return matches, scores
