"""Each row's few best classes. All that follows the learner works on these, at a cost that classes do not raise."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sortwell.native import Array, kernel
from sortwell.native.compiling import helper
from sortwell.native.lanes import LANES, above, largest, load, maximum, multiply_add, padded, spread, store

_PLACES, _ALL_UP_TO = 6, 24
_SCORES_AT_ONCE = 1 << 17
_ALL_LANES = (1 << LANES) - 1


def places_for(classes: int) -> int:
    return classes if classes <= _ALL_UP_TO else _PLACES


def log_sizes(sizes: Array) -> Array:
    """How large each class is beside the others."""
    logs = np.log1p(sizes)
    return logs - logs.mean()


@dataclass(frozen=True)
class Shortlist:
    """Laid out `[place, row]`, so that NumPy works along whole rows of memory."""

    classes: Array
    scores: Array
    sizes: Array
    """The `log_sizes` of the classes, in the rows that the scorer learnt from."""
    total: Array
    """The sum of the scores of all classes."""

    def take(self, rows: Array) -> Shortlist:
        return Shortlist(*(array.take(rows, axis=-1) for array in vars(self).values()))

    @classmethod
    def join(cls, lists: Sequence[Shortlist]) -> Shortlist:
        return cls(*(np.hstack(arrays) for arrays in zip(*(vars(each).values() for each in lists), strict=True)))

    def reordered(self, tilt: float) -> Shortlist:
        order = np.argsort(-(self.scores + tilt * self.sizes), axis=0, kind="stable")
        classes, scores, sizes = (
            np.take_along_axis(each, order, 0) for each in (self.classes, self.scores, self.sizes)
        )
        return Shortlist(classes, scores, sizes, self.total)


@helper
def _first_largest(array: Array, start: int, end: int) -> int:
    """The place of the first largest element in a stretch of whole vectors."""
    tops = load(array, start)
    for at in range(start + LANES, end, LANES):
        tops = maximum(tops, load(array, at))
    top = largest(tops)
    for at in range(start, end, LANES):
        equal = above(top, load(array, at)) ^ _ALL_LANES
        if equal:
            return at + trailing_zeros(equal)  # type: ignore[no-any-return]
    return start


@kernel
def _best(
    scores: Array, bias: Array, first: int, ranked: Array, tops: Array, found: tuple[Array, Array, Array]
) -> None:
    """`bias` and `tops` are minus infinity in their padding. Ties go to the lower class.

    `tops` holds the largest score of each vector, so finding the next class takes no branch that could be mispredicted.
    """
    classes, best, total = found
    width = scores.shape[1]
    for row in range(len(scores)):
        out, sums = first + row, spread(0)
        for lane in range(0, width, LANES):
            raw = load(scores, row * width + lane)
            sums, biased = multiply_add(1, raw, sums), multiply_add(1, raw, load(bias, lane))
            store(ranked, lane, biased)
            tops[lane // LANES] = largest(biased)
        for place in range(len(classes)):
            lane = _first_largest(tops, np.int64(0), len(tops)) * LANES
            label = _first_largest(ranked, lane, lane + LANES)
            classes[place, out], best[place, out], ranked[label] = label, scores[row, label], -np.inf
            tops[lane // LANES] = largest(load(ranked, lane))
        store(ranked, 0, sums)
        whole = np.float32(0)
        for lane in range(LANES):
            whole += ranked[lane]
        total[out] = whole


def shortlist(
    scores: Callable[[Array], Array], offset: float, rows: Array, places: int, sizes: Array, tilt: float = 0.0
) -> Shortlist:
    """The classes that rank first by score plus `tilt` times their log size. `scores` gets a few rows at once."""
    classes = len(sizes)
    bias = np.full(padded(classes), -np.inf, np.float32)
    bias[:classes] = tilt * sizes
    found = np.empty((places, len(rows)), np.int64), np.empty((places, len(rows))), np.empty(len(rows))
    ranked = np.empty_like(bias)
    tops = np.full(padded(len(bias) // LANES), -np.inf, np.float32)
    step = max(_SCORES_AT_ONCE // len(bias), 64)
    for first in range(0, len(rows), step):
        _best(scores(rows[first : first + step]), bias, first, ranked, tops, found)
    return Shortlist(found[0], found[1], sizes.take(found[0]), found[2] - (len(bias) - classes) * offset)
