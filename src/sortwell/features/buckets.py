"""Numbers and dates become named buckets, so that a linear model can follow any curve."""

from dataclasses import dataclass

import numpy as np

from sortwell.features.part import Cells, Part, indicators
from sortwell.native import Array

_BUCKET_COUNTS = (4, 16, 64)
"""A number is in one bucket of each size: the coarse ones pool evidence, and the fine ones keep detail."""
_DAY = 86_400
_MONTHS, _WEEKDAYS, _HOURS = 12, 7, 24


def spell_number(number: float) -> str:
    return np.format_float_positional(number, precision=10, fractional=False, trim="-")


@dataclass(frozen=True)
class NumberEncoder:
    edges: list[Array]
    """For each size of bucket, the lowest value of every bucket but the first. One more bucket is for missing cells."""
    whole: bool

    @classmethod
    def fit(cls, numbers: Array, width: float | None = None) -> "NumberEncoder":
        present = np.sort(numbers[~np.isnan(numbers)])
        if width:
            # Rounding keeps 0.3 in the bucket that starts at 3 × 0.1.
            steps = np.unique(np.floor(np.round(present / width, 9)))
            edges = [np.array([float(f"{step * width:.15g}") for step in np.union1d(steps, steps + 1)])]
        else:
            edges = [_percentile_edges(present, count) for count in _BUCKET_COUNTS]
        return cls(edges, bool(np.all(present % 1 == 0)) and (width or 1) % 1 == 0)

    @property
    def width(self) -> int:
        return sum(len(edges) + 2 for edges in self.edges)

    def places(self, numbers: Array, more: int = 0) -> Array:
        """Each row's bucket of every size, with room for `more` features."""
        places, offset = np.empty((len(numbers), len(self.edges) + more), np.int64), 0
        for size, edges in enumerate(self.edges):
            places[:, size] = edges.searchsorted(numbers, "right") + offset
            offset += len(edges) + 2
        places[:, : len(self.edges)] += np.isnan(numbers)[:, None]  # NaN sorts into the last bucket.
        return places

    def encode(self, cells: Cells) -> Part:
        numbers = np.asarray(cells)
        return indicators(self.places(numbers), self.width, ~np.isnan(numbers), _identity(numbers))

    def names(self) -> list[str]:
        """Each feature in words, such as "10–19"."""
        names = []
        for edges in self.edges:
            spelled = [spell_number(edge) for edge in edges]
            names.append(f"under {spelled[0]}" if spelled else "any")
            for low, high in zip(spelled, edges[1:], strict=False):
                last = spell_number(high - 1) if self.whole else f"under {spell_number(high)}"
                names.append(low if last == low else f"{low}–{last}" if self.whole else f"{low} to {last}")
            names += [f"{spelled[-1]} or more", "missing"] if spelled else ["missing"]
        return names


@dataclass(frozen=True)
class DateEncoder:
    """Where a date lies on the line of time, and its month, weekday and hour."""

    line: NumberEncoder

    @classmethod
    def fit(cls, seconds: Array) -> "DateEncoder":
        return cls(NumberEncoder.fit(seconds))

    @property
    def width(self) -> int:
        return self.line.width + _MONTHS + _WEEKDAYS + _HOURS

    def encode(self, cells: Cells) -> Part:
        seconds = np.asarray(cells)
        present = ~np.isnan(seconds)
        days, rest = np.divmod(np.where(present, seconds, 0).astype(np.int64), _DAY)
        places, offset = self.line.places(seconds, more=3), self.line.width
        places[:, -3] = offset + days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % _MONTHS
        places[:, -2] = offset + _MONTHS + days % _WEEKDAYS
        places[:, -1] = offset + _MONTHS + _WEEKDAYS + rest // 3600
        places[~present, -3:] = -1
        return indicators(places, self.width, present, _identity(seconds))


def _percentile_edges(ordered: Array, count: int) -> Array:
    """Equal shares of the rows. Where ties leave few of those, equal shares of the distinct values are added."""
    if not len(ordered):
        return ordered
    edges = np.unique(ordered[np.arange(1, count) * len(ordered) // count])
    if len(edges) < count / 2:
        distinct = np.unique(ordered)
        edges = np.union1d(edges, distinct[np.arange(1, count) * len(distinct) // count])
    return edges[edges > ordered[0]]  # type: ignore[no-any-return]


def _identity(numbers: Array) -> Array:
    return np.where(np.isnan(numbers), np.inf, numbers + 0.0).view(np.uint64)
