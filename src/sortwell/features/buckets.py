"""Numbers and dates become named buckets, so that a linear model can follow any curve."""

import calendar
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sortwell.features.part import Cells, Part, Reading, indicators
from sortwell.native import Array, kernel
from sortwell.native.matrix import starts_of

_BUCKET_COUNTS = (4, 16, 64)
"""A number is in one bucket of each size: the coarse ones pool evidence, and the fine ones keep detail."""
_LEAST_IN_A_BUCKET = 10
"""Rows, on average. Finer buckets would only learn single rows by heart."""
_DAY = 86_400
_MONTHS, _WEEKDAYS, _HOURS = 12, 7, 24


@kernel
def _count_edges(edges: Array, numbers: Array, below: Array) -> None:
    """As `edges.searchsorted(numbers, "right")` where the last edge is NaN, with no branch to be mispredicted."""
    for row, number in enumerate(numbers):
        first, size = np.uint64(0), np.uint64(len(edges))
        while size > 1:
            half = size >> np.uint64(1)
            first += half * np.uint64(edges[first + half - np.uint64(1)] <= number)
            size -= half
        below[row] = np.int64(first) if number == number else len(edges)


def spell_number(number: float) -> str:
    return np.format_float_positional(number, precision=10, fractional=False, trim="-")


def spell_date(seconds: float) -> str:
    return str(np.datetime64(int(seconds // _DAY), "D"))


@dataclass(frozen=True)
class NumberEncoder:
    edges: list[Array]
    """For each size of bucket, the lowest value of every bucket but the first. One more bucket is for missing cells."""
    whole: bool

    @classmethod
    def fit(cls, numbers: Array, width: float | None = None) -> NumberEncoder:
        present = np.sort(numbers[~np.isnan(numbers)])
        if width:
            # Rounding keeps 0.3 in the bucket that starts at 3 × 0.1.
            steps = np.unique(np.floor(np.round(present / width, 9)))
            edges = [np.array([float(f"{step * width:.15g}") for step in np.union1d(steps, steps + 1)])]
        else:
            most = max(len(numbers) // _LEAST_IN_A_BUCKET, _BUCKET_COUNTS[0])
            edges = [
                _percentile_edges(present, count) for count in sorted({min(each, most) for each in _BUCKET_COUNTS})
            ]
        return cls(edges, bool(np.all(present % 1 == 0)) and (width or 1) % 1 == 0)

    @property
    def width(self) -> int:
        return sum(len(edges) + 2 for edges in self.edges)

    @cached_property
    def _lookup(self) -> tuple[Array, Array]:
        """The edges of all sizes, then NaN, which sorts last; and the buckets below each edge, then those of NaN."""
        merged = np.append(np.unique(np.concatenate(self.edges)), np.nan)
        lowest = np.append(-np.inf, merged)
        offsets = starts_of(np.array([len(edges) + 2 for edges in self.edges]))
        places = np.column_stack([edges.searchsorted(lowest, "right") for edges in self.edges]) + offsets[:-1]
        places[-1] += 1
        return merged, places.astype(np.int32)

    def places(self, numbers: Array) -> Array:
        """Each row's bucket of every size."""
        edges, places = self._lookup
        _count_edges(edges, np.require(numbers, float, ["C", "W"]), below := np.empty(len(numbers), np.int64))
        return places.take(below, axis=0)

    def encode(self, cells: Cells) -> Part:
        numbers = np.asarray(cells)
        return indicators(self.places(numbers), self.width, ~np.isnan(numbers), _identity(numbers))

    def read(self, cells: Cells, spell: Callable[[float], str] = spell_number) -> list[Reading]:
        """A number goes by its bucket of the middle size."""
        readings = [Reading({}, name) for name in self.names(spell)]
        return [readings[place] for place in self.places(np.asarray(cells))[:, len(self.edges) // 2].tolist()]

    def names(self, spell: Callable[[float], str] = spell_number) -> list[str]:
        """Each feature in words, such as "10–19"."""
        names = []
        for edges in self.edges:
            spelled = [spell(edge) for edge in edges]
            names.append(f"under {spelled[0]}" if spelled else "any")
            for low, high in zip(spelled, edges[1:], strict=False):
                last = spell(high - 1) if self.whole else f"under {spell(high)}"
                names.append(low if last == low else f"{low}–{last}" if self.whole else f"{low} to {last}")
            names += [f"{spelled[-1]} or more", "missing"] if spelled else ["missing"]
        return names


@dataclass(frozen=True)
class DateEncoder:
    """Where a date lies on the line of time, and its month, weekday and hour."""

    line: NumberEncoder

    @classmethod
    def fit(cls, seconds: Array) -> DateEncoder:
        return cls(NumberEncoder.fit(seconds))

    @property
    def width(self) -> int:
        return self.line.width + _MONTHS + _WEEKDAYS + _HOURS

    def encode(self, cells: Cells) -> Part:
        seconds = np.asarray(cells)
        present = ~np.isnan(seconds)
        days, rest = np.divmod(np.where(present, seconds, 0).astype(np.int64), _DAY)
        month = days.astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % _MONTHS
        cycles = np.column_stack([month, _MONTHS + days % _WEEKDAYS, _MONTHS + _WEEKDAYS + rest // 3600])
        places = np.hstack([self.line.places(seconds), np.where(present[:, None], self.line.width + cycles, -1)])
        return indicators(places, self.width, present, _identity(seconds))

    def names(self) -> list[str]:
        # 1970 began on a Thursday.
        weekdays = [calendar.day_name[(day + calendar.THURSDAY) % _WEEKDAYS] for day in range(_WEEKDAYS)]
        hours = [f"{hour:02}:00–{hour:02}:59" for hour in range(_HOURS)]
        return [*self.line.names(spell_date), *calendar.month_name[1:], *weekdays, *hours]

    def read(self, cells: Cells) -> list[Reading]:
        cycles = {place: [name] for place, name in enumerate(self.names()) if place >= self.line.width}
        return [Reading(cycles, span) for _, span in self.line.read(cells, spell_date)]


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
