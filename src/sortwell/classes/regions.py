"""Points become regions of equal size.

A point belongs to the centre for which distance plus price is least. A region that is too full raises its price, so the
rule that balances the known points also places new ones.
"""

import re
from dataclasses import dataclass

import numpy as np

from sortwell.classes.schemes import Scheme, check_count, size_cap
from sortwell.errors import SortwellError
from sortwell.native import Array, kernel
from sortwell.native.compiling import helper

_LATITUDE, _LONGITUDE = re.compile("lat(?!e)|breite", re.IGNORECASE), re.compile("lon|lng|länge", re.IGNORECASE)
_EARTH_KM = 6371.0
_ROUNDS, _LEAST_SAMPLE, _SAMPLE_A_REGION = 12, 20_000, 100
_SWEEPS = 30, 3_000
"""While centres still move, and at the end."""
_MOST_REGIONS = 1_000


@helper
def _two_best(point: Array, centres: Array, prices: Array) -> tuple[int, int, float]:
    """The cheapest centre, the next, and the gap between them."""
    first, second, least, next_least = 0, 0, np.inf, np.inf
    for centre in range(len(centres)):
        squares = 0.0
        for axis in range(len(point)):
            squares += (point[axis] - centres[centre, axis]) ** 2
        cost = np.sqrt(squares) + prices[centre]
        if cost < least:
            first, second, least, next_least = centre, first, cost, least
        elif cost < next_least:
            second, next_least = centre, cost
    return first, second, next_least - least


@kernel
def _place(points: Array, rows: Array, centres: Array, prices: Array, classes: Array, gaps: Array) -> None:
    for row in rows:
        classes[row], _, gaps[row] = _two_best(points[row], centres, prices)


def nearest(points: Array, centres: Array, prices: Array) -> Array:
    classes = np.empty(len(points), np.int64)
    _place(points, np.arange(len(points)), centres, prices, classes, np.empty(len(points)))
    return classes


def _balance(
    points: Array, weights: Array, centres: Array, prices: Array, caps: tuple[float, float], sweeps: int
) -> Array:
    """Raise `prices` until no region is above the second cap. One that is sheds points down to the first."""
    classes, gaps = nearest(points, centres, prices), np.empty(len(points))
    best = np.inf, prices.copy()
    for _ in range(sweeps):
        sizes = np.bincount(classes, weights, len(centres))
        best = min(best, (sizes.max(), prices.copy()), key=lambda pair: pair[0])
        if sizes.max() <= caps[1]:
            return classes
        rows = np.flatnonzero((sizes > caps[1])[classes])
        for members in np.split(
            rows[np.argsort(classes[rows], kind="stable")],
            np.cumsum(np.unique(classes[rows], return_counts=True)[1])[:-1],
        ):
            region = classes[members[0]]
            _place(points, members, centres, prices, classes, gaps)
            members = members[np.argsort(gaps[members], kind="stable")]
            last = min(np.cumsum(weights[members]).searchsorted(sizes[region] - caps[0]), len(members) - 1)
            prices[region] += gaps[members[last : last + 2]].mean() * (1 + 1e-9) + 1e-12
            _place(points, members[: last + 2], centres, prices, classes, gaps)
    prices[:] = best[1]
    return nearest(points, centres, prices)


def _halves(points: Array, weights: Array, rows: Array, count: int) -> list[Array]:
    """Equal parts, by cutting again and again across the widest axis."""
    if count == 1:
        return [rows]
    low, high = np.quantile(points[rows], [0.1, 0.9], axis=0)
    rows = rows[np.argsort(points[rows, np.argmax(high - low)], kind="stable")]
    totals, left = np.cumsum(weights[rows]), count // 2
    cut = np.clip(totals.searchsorted(totals[-1] * left / count) + 1, left, len(rows) - (count - left))
    return _halves(points, weights, rows[:cut], left) + _halves(points, weights, rows[cut:], count - left)


def balanced_centres(points: Array, weights: Array, count: int, cap: int, seed: int) -> tuple[Array, Array]:
    """Centres and prices for these distinct points. A centre is a median, which far-off points do not drag away."""
    most = max(_LEAST_SAMPLE, _SAMPLE_A_REGION * count)
    some = np.sort(np.random.default_rng(seed).permutation(len(points))[:most])
    sample, mass = points[some], weights[some]
    centres = np.array([np.median(sample[rows], axis=0) for rows in _halves(sample, mass, np.arange(len(some)), count)])
    prices, mean = np.zeros(count), mass.sum() / count
    for _ in range(_ROUNDS):
        prices = 0.8 * (prices - prices.min())
        classes = _balance(sample, mass, centres, prices, (mean, max(1.02 * mean, mass.max())), _SWEEPS[0])
        for _ in range(3):  # Weiszfeld's steps toward the geometric median.
            distances = np.sqrt(((sample - centres[classes]) ** 2).sum(axis=1))
            pulls = mass / (distances + 0.1 * np.median(distances) + 1e-12)
            totals = np.bincount(classes, pulls, count)[:, None]
            sums = np.column_stack([np.bincount(classes, pulls * axis, count) for axis in sample.T])
            centres = np.where(totals > 0, sums / np.maximum(totals, 1e-300), centres)
    mean, cap = weights.sum() / count, max(cap, int(weights.max()))
    # First tighter than asked, or the room that the full regions leave would all be missing from a few.
    for limit, sweeps in ((max(mean + (cap - mean) / 4, weights.max()), 10 * _SWEEPS[0]), (cap, _SWEEPS[1])):
        _balance(points, weights, centres, prices, (mean, limit), sweeps)
    return centres, prices - prices.min()


def _on_globe(degrees: Array) -> Array:
    """Kilometres from the Earth's centre."""
    up, around = np.radians(degrees.T)
    return np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)]) * _EARTH_KM  # type: ignore[no-any-return]


def latitude_first(columns: list[str]) -> list[str] | None:
    """None unless their names show two columns to be a latitude and a longitude."""
    if len(columns) != 2 or not any(each.search(name) for each in (_LATITUDE, _LONGITUDE) for name in columns):
        return None
    leaning = [bool(_LATITUDE.search(name)) - bool(_LONGITUDE.search(name)) for name in columns]
    return columns[::-1] if leaning[1] > leaning[0] else columns


@dataclass(frozen=True)
class Points(Scheme):
    on_globe: bool
    centres: list[list[float]]
    prices: list[float]

    def __post_init__(self) -> None:
        if np.shape(self.centres) != (len(self.labels), len(self.columns)) or len(self.prices) != len(self.labels):
            raise ValueError

    @classmethod
    def design(
        cls, columns: list[str], on_globe: bool, places: Array, count: int, imbalance: float, seed: int
    ) -> "Points":
        distinct, weights = np.unique(places[~np.isnan(places).any(axis=1)], axis=0, return_counts=True)
        check_count(count, len(distinct), "different places")
        if count > _MOST_REGIONS:
            raise SortwellError(f"There may be at most {_MOST_REGIONS:,} regions.")
        cap = size_cap(int(weights.sum()), count, imbalance)
        centres, prices = balanced_centres(_on_globe(distinct) if on_globe else distinct, weights, count, cap, seed)
        if on_globe:
            x, y, z = centres.T
            centres = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
            # On the surface they lie a little further from every point.
            _balance(
                _on_globe(distinct),
                weights,
                _on_globe(centres),
                prices,
                (weights.sum() / count, max(cap, weights.max())),
                _SWEEPS[1],
            )
        return cls(columns, [f"region {at + 1}" for at in range(count)], on_globe, centres.tolist(), prices.tolist())

    def assign(self, places: Array) -> Array:
        """Each row's class, or -1 for a gap."""
        space = _on_globe if self.on_globe else np.ascontiguousarray
        found = nearest(space(places), space(np.array(self.centres, float)), np.array(self.prices, float))
        return np.where(np.isnan(places).any(axis=1), -1, found)
