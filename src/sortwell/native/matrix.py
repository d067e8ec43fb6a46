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
