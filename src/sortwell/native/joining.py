"""Matrices with the same rows become one."""

from collections.abc import Iterable, Sequence

import numpy as np

from sortwell.native.compiling import kernel
from sortwell.native.matrix import Array, Matrix


@kernel
def _append(
    part: tuple[Array, Array, Array], offset: int, weight: float, ends: Array, columns: Array, values: Array
) -> None:
    starts, part_columns, part_values = part
    for row in range(len(ends)):
        first, size, end = np.uint64(starts[row]), np.uint64(starts[row + 1] - starts[row]), np.uint64(ends[row])
        for at in range(size):
            columns[end + at] = part_columns[first + at] + offset
            values[end + at] = part_values[first + at] * weight
        ends[row] += size


def side_by_side(matrices: Sequence[Matrix], weights: Iterable[float] | None = None, constant: float = 0.0) -> Matrix:
    """Each times its weight, and empty where that is 0. A `constant` other than 0 is a first column of its own."""
    weighted = list(zip(matrices, [1] * len(matrices) if weights is None else weights, strict=True))
    width = int(constant != 0)
    starts = np.arange(matrices[0].height + 1) * width
    for matrix, weight in weighted:
        if weight:
            starts += matrix.starts
    columns, values = np.empty(starts[-1], np.uint32), np.empty(starts[-1], np.float32)
    if width:
        columns[starts[:-1]], values[starts[:-1]] = 0, constant
    ends = starts[:-1] + width
    for matrix, weight in weighted:
        if weight:
            _append(matrix.arrays, np.uint32(width), np.float32(weight), ends, columns, values)
        width += matrix.width
    return Matrix(starts, columns, values, width)
