"""Each row's few best classes. All that follows the learner works on these, at a cost that classes do not raise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sortwell.learners import Scorer
from sortwell.native import Array, Matrix, kernel
from sortwell.native.lanes import LANES, above, load, multiply_add, spread, store

_PLACES, _ALL_UP_TO = 6, 12
_SCORES_AT_ONCE = 1 << 17


def places_for(classes: int) -> int:
    return classes if classes <= _ALL_UP_TO else _PLACES


def log_sizes(sizes: Array) -> Array:
    """How large each class is beside the others."""
    logs = np.log1p(sizes)
    return logs - logs.mean()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Shortlist:
    """Laid out `[place, row]`, so that NumPy works along whole rows of memory."""

    classes: Array
    scores: Array
    sizes: Array
    """The `log_sizes` of the classes, in the rows that the scorer learnt from."""
    total: Array
    """The sum of the scores of all classes."""

    def take(self, rows: Array) -> "Shortlist":
        return Shortlist(*(array.take(rows, axis=-1) for array in vars(self).values()))

    @classmethod
    def join(cls, lists: Sequence["Shortlist"]) -> "Shortlist":
        return cls(*(np.hstack(arrays) for arrays in zip(*(vars(each).values() for each in lists), strict=True)))

    def reordered(self, tilt: float) -> "Shortlist":
        order = np.argsort(-(self.scores + tilt * self.sizes), axis=0, kind="stable")
        classes, scores, sizes = (
            np.take_along_axis(each, order, 0) for each in (self.classes, self.scores, self.sizes)
        )
        return Shortlist(classes, scores, sizes, self.total)


@kernel
def _best(scores: Array, bias: Array, first: int, scratch: Array, classes: Array, best: Array, total: Array) -> None:
    """`bias` is minus infinity in the padding. Ties go to the lower class."""
    places, width = len(classes), scores.shape[1]
    ranked, lanes_out = scratch[LANES:], scratch[:LANES]
    for row in range(len(scores)):
        out = first + row
        for place in range(places):
            ranked[place], classes[place, out] = -np.inf, place
        sums = spread(0)
        for lane in range(0, width, LANES):
            raw, biases = load(scores, row * width + lane), load(bias, lane)
            sums = multiply_add(1, raw, sums)
            better = above(multiply_add(1, raw, biases), ranked[places - 1])
            while better:
                label = lane + trailing_zeros(better)
                better &= better - 1
                score, place = scores[row, label] + bias[label], places - 1
                if score > ranked[place]:
                    while place and score > ranked[place - 1]:
                        ranked[place], classes[place, out] = ranked[place - 1], classes[place - 1, out]
                        place -= 1
                    ranked[place], classes[place, out] = score, label
        store(lanes_out, 0, sums)
        total[out] = 0
        for lane in range(LANES):
            total[out] += lanes_out[lane]
        for place in range(places):
            best[place, out] = scores[row, classes[place, out]]


def shortlist(scorer: Scorer, matrix: Matrix, rows: Array, places: int, sizes: Array, tilt: float = 0.0) -> Shortlist:
    """The classes that rank first by score plus `tilt` times their log size."""
    classes = scorer.shape[1]
    padded = np.full(-(-classes // LANES) * LANES, -np.inf, np.float32)
    padded[:classes] = tilt * sizes
    found = np.empty((places, len(rows)), np.int64), np.empty((places, len(rows))), np.empty(len(rows))
    scratch, step = np.empty(LANES + places, np.float32), max(_SCORES_AT_ONCE // len(padded), 16)
    for first in range(0, len(rows), step):
        _best(scorer.scores(matrix, rows[first : first + step]), padded, first, scratch, *found)
    return Shortlist(found[0], found[1], sizes.take(found[0]), found[2] - (len(padded) - classes) * scorer.offset)
