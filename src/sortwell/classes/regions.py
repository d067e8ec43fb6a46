"""Points become regions of equal size.

A point belongs to the centre for which distance plus price is least. A region that is too full raises its price, so the
rule that balances the known points also places new ones.
"""

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell.classes.schemes import Scheme, check_count, size_cap
from sortwell.errors import SortwellError
from sortwell.native import Array, kernel

_LATITUDE, _LONGITUDE = re.compile("lat(?!e)|breite", re.IGNORECASE), re.compile("lon|lng|länge", re.IGNORECASE)
_EARTH_KM = 6371.0
_ROUNDS, _LEAST_SAMPLE, _SAMPLE_A_REGION = 12, 20_000, 100
_STEPS_A_ROUND, _LAST_STEPS, _SWEEPS = 4, 24, 3_000
_NEAR, _DAMPING, _EVEN = 0.1, 0.05, 0.005
_MOST_REGIONS = 1_000
_Places = tuple[Array, Array, Array]


@kernel
def _place(points: Array, rows: Array, centres: Array, prices: Array, costs: Array, found: _Places) -> None:
    """`centres` has a row for each axis, so that the distances to all are worked out side by side."""
    classes, seconds, gaps = found
    for row in rows:
        for centre in range(len(costs)):
            costs[centre] = 0
        for axis in range(len(centres)):
            at = points[row, axis]
            for centre in range(len(costs)):
                costs[centre] += (at - centres[axis, centre]) ** 2
        for centre in range(len(costs)):
            costs[centre] = np.sqrt(costs[centre]) + prices[centre]
        first, second, least, next_least = 0, 0, np.inf, np.inf
        for centre, cost in enumerate(costs):
            second = first if cost < least else centre if cost < next_least else second
            first = centre if cost < least else first
            next_least = min(next_least, max(cost, least))
            least = min(least, cost)
        classes[row], seconds[row], gaps[row] = first, second, next_least - least


def _places(points: Array, centres: Array, prices: Array) -> _Places:
    """Each point's cheapest centre, the next, and the gap between their costs."""
    found = np.empty(len(points), np.int64), np.empty(len(points), np.int64), np.empty(len(points))
    _place(points, np.arange(len(points)), centres.T.copy(), prices, np.empty(len(prices)), found)
    return found


def nearest(points: Array, centres: Array, prices: Array) -> Array:
    return _places(points, centres, prices)[0]


def _level(points: Array, weights: Array, centres: Array, prices: Array, steps: int) -> Array:
    """Move all `prices` at once toward equal sizes, by Newton's method, damped the more where a step does harm."""
    count, mean = len(prices), weights.sum() / len(prices)
    least, damping, step = np.inf, 2 * _DAMPING, np.zeros(count)
    for _ in range(steps):
        tried, seconds, gaps = _places(points, centres, prices + step)
        errors = np.bincount(tried, weights, count) - mean
        if (error := errors.std() / mean) <= least:
            prices += step
            least, classes, excess, damping = error, tried, errors, damping / 2
            # The weight that crosses each border for a unit of price, judged from the points that lie nearest to it.
            usual = np.median(gaps[:: len(gaps) // 1000 + 1]) + 1e-12
            pulls = weights * (_NEAR * usual) / (gaps + _NEAR * usual) ** 2
            flows = np.bincount(classes * count + seconds, pulls, count**2).reshape(count, count)
            flows = (flows + flows.T) / 2
        else:
            damping *= 6
        if least < _EVEN:
            break
        step = np.linalg.solve(np.diag(flows.sum(axis=1) + damping * mean / usual) - flows, excess)
        step = step.astype(np.float32).astype(float)  # Rounding hides the order in which the threads of BLAS added.
    return classes


def _settle(points: Array, weights: Array, centres: Array, prices: Array, cap: int) -> None:
    """Level, then raise `prices` until no region is above the cap. One that is sheds points down to the mean."""
    _level(points, weights, centres, prices, _STEPS_A_ROUND)
    mean, cap = weights.sum() / len(prices), max(cap, int(weights.max()))
    classes, _, gaps = found = _places(points, centres, prices)
    axes, costs = centres.T.copy(), np.empty(len(prices))
    best = np.inf, prices.copy()
    for _ in range(_SWEEPS):
        sizes = np.bincount(classes, weights, len(centres))
        best = min(best, (sizes.max(), prices.copy()), key=lambda pair: pair[0])
        if sizes.max() <= cap:
            return
        rows = np.flatnonzero((sizes > cap)[classes])
        for members in np.split(
            rows[np.argsort(classes[rows], kind="stable")],
            np.cumsum(np.unique(classes[rows], return_counts=True)[1])[:-1],
        ):
            region = classes[members[0]]
            _place(points, members, axes, prices, costs, found)
            members = members[np.argsort(gaps[members], kind="stable")]
            last = min(np.cumsum(weights[members]).searchsorted(sizes[region] - mean), len(members) - 1)
            prices[region] += gaps[members[last : last + 2]].mean() * (1 + 1e-9) + 1e-12
            _place(points, members[: last + 2], axes, prices, costs, found)
    prices[:] = best[1]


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
    prices = np.zeros(count)
    for _ in range(_ROUNDS):
        classes = _level(sample, mass, centres, prices, _STEPS_A_ROUND)
        for _ in range(3):  # Weiszfeld's steps toward the geometric median.
            distances = np.sqrt(((sample - centres[classes]) ** 2).sum(axis=1))
            pulls = mass / (distances + 0.1 * np.median(distances) + 1e-12)
            totals = np.bincount(classes, pulls, count)[:, None]
            sums = np.column_stack([np.bincount(classes, pulls * axis, count) for axis in sample.T])
            centres = np.where(totals > 0, sums / np.maximum(totals, 1e-300), centres)
    _level(sample, mass, centres, prices, _LAST_STEPS)
    _settle(points, weights, centres, prices, cap)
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
    ) -> Points:
        known = pl.DataFrame(places[~np.isnan(places).any(axis=1)], orient="row")
        counted = known.group_by(known.columns).len().sort(known.columns)
        distinct, weights = counted.drop("len").to_numpy(order="c"), counted["len"].to_numpy().astype(float)
        check_count(count, len(distinct), "different places")
        if count > _MOST_REGIONS:
            raise SortwellError(f"There may be at most {_MOST_REGIONS:,} regions.")
        cap = size_cap(int(weights.sum()), count, imbalance)
        centres, prices = balanced_centres(_on_globe(distinct) if on_globe else distinct, weights, count, cap, seed)
        if on_globe:
            x, y, z = centres.T
            centres = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
            # On the surface they lie a little further from every point.
            _settle(_on_globe(distinct), weights, _on_globe(centres), prices, cap)
        return cls(columns, [f"region {at + 1}" for at in range(count)], on_globe, centres.tolist(), prices.tolist())

    def assign(self, places: Array) -> Array:
        """Each row's class, or -1 for a gap."""
        space = _on_globe if self.on_globe else np.ascontiguousarray
        found = nearest(space(places), space(np.array(self.centres, float)), np.array(self.prices, float))
        return np.where(np.isnan(places).any(axis=1), -1, found)
