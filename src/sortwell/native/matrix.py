"""A sparse matrix by rows. SciPy's would cost a tenth of a second to import, and checks its arrays on every row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, np.dtype[Any]]


@dataclass(frozen=True)
class Matrix:
    """Row `i` holds `values[starts[i]:starts[i + 1]]` at those `columns`, each column once and in any order."""

    starts: Array
    """int64"""
    columns: Array
    """uint32, so that kernels need no check for negative indices."""
    values: Array
    """float32"""
    width: int

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    @property
    def arrays(self) -> tuple[Array, Array, Array]:
        return self.starts, self.columns, self.values

    @classmethod
    def of_dense(cls, array: Array) -> Matrix:
        """Zeros too are stored."""
        height, width = array.shape
        columns = np.tile(np.arange(width, dtype=np.uint32), height)
        return cls(np.arange(height + 1) * width, columns, np.ascontiguousarray(array, np.float32).ravel(), width)

    @classmethod
    def of_scipy(cls, rows: Any) -> Matrix:
        arrays = rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data.astype(np.float32)
        return cls(*arrays, int(rows.shape[1]))

    def scipy(self) -> Any:
        """A copy, since SciPy sorts in place."""
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns, self.starts), shape=(self.height, self.width), copy=True)

    def dense(self, missing: float = 0.0) -> Array:
        array = np.full((self.height, self.width), missing, np.float32)
        array[self.owners(), self.columns] = self.values
        return array

    def owners(self) -> Array:
        """The row of each value."""
        return np.arange(self.height).repeat(self.starts[1:] - self.starts[:-1])

    def take(self, rows: Array) -> Matrix:
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = starts_of(lengths)
        places = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return Matrix(starts, self.columns[places], self.values[places], self.width)

    def where(self, keep: Array) -> Matrix:
        """With only the values that `keep` marks."""
        return Matrix(starts_of(keep)[self.starts], self.columns[keep], self.values[keep], self.width)

    def select(self, columns: Array) -> Matrix:
        """With only these columns, which must be sorted, and numbered anew."""
        places = columns.searchsorted(self.columns)
        found = Matrix(self.starts, places.astype(np.uint32), self.values, len(columns))
        return found.where(np.append(columns, -1)[places] == self.columns)

    def check(self) -> None:
        """Kernels do not check bounds, so a matrix that comes from a file must pass this first."""
        typed = [array.dtype for array in self.arrays] == [np.int64, np.uint32, np.float32]
        fits = self.starts[0] == 0 and self.columns.shape == self.values.shape == (self.starts[-1],)
        if not (typed and fits and np.all(np.diff(self.starts) >= 0) and self.columns.max(initial=0) < self.width):
            raise ValueError("The arrays of a matrix do not fit together.")

    def column_sizes(self) -> Array:
        """How many rows have a value in each column."""
        sizes = np.zeros(self.width, np.int64)
        np.add.at(sizes, self.columns, 1)
        return sizes


def starts_of(lengths: Array) -> Array:
    """Where each of these runs starts when they are laid end to end, and where the last one ends."""
    starts = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=starts[1:])
    return starts
