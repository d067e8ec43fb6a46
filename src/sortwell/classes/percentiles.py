"""Buckets of a number that hold as nearly equal counts of rows as its ties allow."""

from dataclasses import dataclass
from decimal import ROUND_FLOOR, Decimal

import numpy as np

from sortwell.classes.schemes import Scheme, check_count
from sortwell.errors import SortwellError
from sortwell.features.buckets import NumberEncoder
from sortwell.native import Array, kernel
from sortwell.native.matrix import starts_of

_MOST_BUCKETS, _PLACES_TRIED = 1_000, 4_000


@kernel
def _evenest(below: Array, before: Array, costs: Array, best: Array) -> None:
    """`best[k, end]` becomes the last cut of the k + 1 buckets up to `end` whose squared sizes add up to least.

    That cut never falls as `k` or `end` grows, which leaves few to try. `costs` starts as those of one bucket.
    """
    for cuts in range(1, len(best)):
        highest = len(below) - 1
        for end in range(len(below)):
            before[end], costs[end] = costs[end], np.inf
        for end in range(len(below) - 1, cuts, -1):
            for cut in range(max(min(best[cuts - 1, end], highest), cuts), min(highest, end - 1) + 1):
                cost = before[cut] + (below[end] - below[cut]) ** 2
                if cost <= costs[end]:
                    costs[end], best[cuts, end] = cost, cut
            highest = best[cuts, end]


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    exact = Decimal(repr(high))
    steps = (Decimal(10) ** power for power in range(exact.adjusted() + 1, exact.adjusted() - 18, -1))
    rounded = (float((exact / step).to_integral_value(ROUND_FLOOR) * step) for step in steps)
    return next((each for each in rounded if each > low), high)


@dataclass(frozen=True)
class Buckets(Scheme):
    edges: list[float]
    """The lowest value of every bucket but the first."""

    def __post_init__(self) -> None:
        if len(self.labels) != len(self.edges) + 1 or not np.all(np.diff(self.edges) > 0):
            raise ValueError

    @classmethod
    def design(cls, column: str, numbers: Array, count: int) -> Buckets:
        values, sizes = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
        check_count(count, len(values), f"different values of {column!r}")
        if count > _MOST_BUCKETS:
            raise SortwellError(f"There may be at most {_MOST_BUCKETS:,} buckets.")
        below = starts_of(sizes)
        by_rows = below.searchsorted(np.linspace(0, below[-1], _PLACES_TRIED))
        by_values = np.linspace(0, len(values), _PLACES_TRIED).round().astype(int)
        places = np.unique(np.concatenate([by_rows, np.maximum(by_rows - 1, 0), by_values]))
        rows_below, best = below[places].astype(float), np.zeros((count, len(places)), np.int32)
        _evenest(rows_below, np.empty(len(places)), rows_below**2, best)
        cuts = [len(places) - 1]
        for row in best[:0:-1]:
            cuts.append(row[cuts[-1]])
        edges = [_roundest(*values[at - 1 : at + 1].tolist()) for at in places[cuts[:0:-1]]]
        spelled = NumberEncoder([np.array(edges)], bool(np.all(values % 1 == 0))).names(_in_full)
        return cls([column], spelled[:-1], edges)

    def assign(self, numbers: Array) -> Array:
        """Each row's class, or -1 for a gap."""
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers, "right"))


def _in_full(number: float) -> str:
    return np.format_float_positional(number + 0.0, trim="-")
