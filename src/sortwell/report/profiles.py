"""One column at a glance, against the target or alone. Each profile names the template macro that draws it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sortwell.features.part import Cells
from sortwell.native import Array
from sortwell.report.telling import telling_words, word_counts

_MOST_ROWS = 8
_MOST_COLOURS = 5
_LEAST_COLOURED = 0.6
"""Where the coloured classes hold less of the table than this, stacked bars would be mostly grey."""
_MOST_WORDS = 6
_MOST_TEXTS = 400
_BINS = 24
_QUANTILES = 0.05, 0.25, 0.5, 0.75, 0.95


@dataclass(frozen=True)
class Groups:
    """The labelled rows, by class."""

    labels: list[str]
    """Largest first."""
    places: Array
    """For each row, its class's place in `labels`."""

    @classmethod
    def of(cls, ranked: Sequence[str], cells: Sequence[str]) -> Groups:
        place = {label: at for at, label in enumerate(ranked)}
        return cls(list(ranked), np.array([place[cell] for cell in cells]))


@dataclass(frozen=True)
class Spread:
    macro: ClassVar = "spread"
    low: float
    high: float
    classes: list[tuple[str, float, list[float]]]
    """The label, the median, and each quantile's place between `low` and `high`."""


@dataclass(frozen=True)
class Histogram:
    macro: ClassVar = "histogram"
    low: float
    high: float
    counts: list[int]


@dataclass(frozen=True)
class Mix:
    macro: ClassVar = "mix"
    labels: list[str]
    has_others: bool
    values: list[tuple[str, int, list[float]]]
    """The value, its rows, and the share of each of `labels` in them."""


@dataclass(frozen=True)
class Leaders:
    macro: ClassVar = "leaders"
    values: list[tuple[str, int, str, float]]
    """The value, its rows, their commonest class, and its share."""


@dataclass(frozen=True)
class Telling:
    macro: ClassVar = "telling"
    classes: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Commonest:
    macro: ClassVar = "commonest"
    shares: list[tuple[str, float]]


type Profile = Spread | Histogram | Mix | Leaders | Telling | Commonest


def profile(cells: Cells, kind: str, groups: Groups | None) -> Profile | None:
    """None for a column with nothing in it."""
    if not isinstance(cells, list):
        if not np.isfinite(cells).any():
            return None
        return _spread(cells, groups) if groups else _histogram(cells[np.isfinite(cells)])
    if not any(cells):
        return None
    if groups:
        return _telling(cells, groups) if kind == "text" else _shares(cells, groups)
    if kind == "text":
        cells = _sample(cells, np.arange(len(cells)), _MOST_ROWS * _MOST_TEXTS)
    counts = word_counts(cells) if kind == "text" else Counter(cells)
    return Commonest([(value, rows / len(cells)) for value, rows in counts.most_common(_MOST_ROWS)])


def _sample(cells: list[str], rows: Array, most: int) -> list[str]:
    """Evenly spaced, because tables are often sorted."""
    return [cells[row] for row in rows[:: len(rows) // most + 1].tolist()]


def _spread(cells: Array, groups: Groups) -> Spread | None:
    quantiles = {}
    for place, label in enumerate(groups.labels[:_MOST_ROWS]):
        if len(values := cells[(groups.places == place) & np.isfinite(cells)]):
            quantiles[label] = np.quantile(values, _QUANTILES)
    if not quantiles:
        return None
    low = min(each[0] for each in quantiles.values())
    high = max(each[-1] for each in quantiles.values())
    classes = [
        (label, float(each[2]), ((each - low) / (high - low or 1)).tolist()) for label, each in quantiles.items()
    ]
    return Spread(float(low), float(high), classes)


def _histogram(values: Array) -> Histogram:
    # A few outliers would squeeze all other rows into one bar.
    low, high = np.quantile(values, (0.01, 0.99), method="nearest").tolist()
    bins = min(_BINS, len(np.unique(values)))
    counts, _ = np.histogram((values.clip(low, high) - low) / (high - low or 1), bins, (0, 1))
    return Histogram(low, high, counts.tolist())


def _shares(cells: list[str], groups: Groups) -> Mix | Leaders:
    places = defaultdict(list)
    for cell, place in zip(cells, groups.places.tolist(), strict=True):
        places[cell].append(place)
    values = [
        (value, len(rows), np.bincount(rows, minlength=len(groups.labels)) / len(rows))
        for value, rows in sorted(places.items(), key=lambda pair: -len(pair[1]))[:_MOST_ROWS]
    ]
    if np.mean(groups.places < _MOST_COLOURS) < _LEAST_COLOURED:
        return Leaders([(value, rows, groups.labels[each.argmax()], float(each.max())) for value, rows, each in values])
    coloured = [(value, rows, each[:_MOST_COLOURS].tolist()) for value, rows, each in values]
    return Mix(groups.labels[:_MOST_COLOURS], len(groups.labels) > _MOST_COLOURS, coloured)


def _telling(cells: list[str], groups: Groups) -> Telling:
    labels = groups.labels[:_MOST_ROWS]
    texts = [_sample(cells, np.flatnonzero(groups.places == place), _MOST_TEXTS) for place in range(len(labels))]
    others = _sample(cells, np.flatnonzero(groups.places >= len(labels)), 2 * _MOST_TEXTS)
    return Telling(list(zip(labels, telling_words([*texts, others], _MOST_WORDS)[:-1], strict=True)))
