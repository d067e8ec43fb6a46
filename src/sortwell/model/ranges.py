"""Classes that are buckets of a number, known by labels such as "10–19"."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sortwell.features.part import Cells
from sortwell.native import Array

_NUMBER = r"(-?\d+(?:\.\d+)?)"
_LABEL = re.compile(rf"under {_NUMBER}|{_NUMBER}(?:–{_NUMBER}| to under {_NUMBER}|( or more))?")
_MOST_VALUES = 5_000


def bounds_of(labels: Sequence[str]) -> Array | None:
    """For each label, its lowest value and the lowest value above it. None unless all are buckets or plain numbers."""
    bounds = []
    for label in labels:
        if not (match := _LABEL.fullmatch(label.strip())):
            return None
        under, low, last, below, more = match.groups()
        if under:
            bounds.append((-math.inf, float(under)))
        else:
            high = math.inf if more else float(below) if below else float(last) + 1 if last else None
            bounds.append((float(low), math.nextafter(float(low), math.inf) if high is None else high))
    return np.array(bounds)


@dataclass(frozen=True)
class Quantity:
    """The column that the classes were cut from."""

    column: str
    values: Array
    below: Array
    """How many labelled rows lie under each of `values`, the last of which is infinite."""

    @classmethod
    def find(cls, names: Sequence[str], labels: Array, numbers: Mapping[str, Cells]) -> Quantity | None:
        if (bounds := bounds_of(names)) is None:
            return None
        for column, cells in numbers.items():
            if np.mean((bounds[labels, 0] <= cells) & (cells < bounds[labels, 1])) > 0.99:
                ordered = np.sort(cells)
                values = np.unique(ordered[np.isfinite(ordered)])
                if len(values) > _MOST_VALUES:
                    values = ordered[:: len(ordered) // _MOST_VALUES + 1]
                values = np.union1d(values[np.isfinite(values)], bounds[:, 1])
                return cls(column, values, ordered.searchsorted(values))
        return None

    def rows_below(self, limits: Array) -> Array:
        return self.below[np.minimum(self.values.searchsorted(limits), len(self.below) - 1)]
