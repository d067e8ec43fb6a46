"""A kernel SVM: a row scores by how near it lies to the labelled rows that mark each class's edge.

Points are rounded to whole numbers so small that float32 holds every dot product exactly. BLAS then gives the same
result at any thread count and batch size.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from sortwell.learners import Clue
from sortwell.learners.weights import LinearWeights, Triples
from sortwell.native import Array, Matrix, in_parallel, kernel
from sortwell.native.lanes import padded
from sortwell.progress import Advance, unheard

MOST_ROWS = 20_000
"""Nearness is held for every two rows, in two bytes."""
_FEW = 10
_LONGEST = 4_000
_WHOLE = 65_535
_ROWS_AT_ONCE = 256
_OFFSET, _LEAST_STEP = -1.1, 0.01


@kernel
def _nearness(dots: Array, squares: Array, others: Array, sharpness: float) -> None:
    """Turn dot products into (1 + sharpness · distance²)⁻⁴, which is close to a Gaussian and needs no `exp`."""
    one, two, factor = np.float32(1), np.float32(2), np.float32(sharpness)
    for row in range(len(dots)):
        line, own = dots[row], squares[row]
        for at in range(len(line)):
            root = one / (one + factor * (own + others[at] - two * line[at]))
            line[at] = (root * root) * (root * root)


def _with_squares(points: Array) -> tuple[Array, Array]:
    return points, (points * points).sum(axis=1)


def _near(points: tuple[Array, Array], others: tuple[Array, Array], sharpness: float) -> Array:
    dots = points[0] @ others[0].T
    _nearness(dots, points[1], others[1], sharpness)
    return np.asarray(dots)


def _points(matrix: Matrix, rows: Array, scale: float) -> Array:
    points = matrix.values.reshape(-1, matrix.width)[rows] * np.float32(scale)
    lengths = np.sqrt((points * points).sum(axis=1, keepdims=True))
    return np.round(points * (_LONGEST / np.maximum(lengths, _LONGEST)))


@kernel
def _fit_class(near: Array, signs: Array, costs: Array, order: Array, duals: Array, scores: Array) -> None:
    """Dual coordinate descent on the squared hinge, keeping every row's score up to date. Duals carry their sign."""
    for row in order:
        dual, slack = signs[row] * duals[row], 1 / (2 * costs[row])
        best = max(dual - (signs[row] * scores[row] - 1 + dual * slack) / (1 + slack), 0.0)
        if abs(best - dual) > _LEAST_STEP * min(costs[row], 1):
            duals[row], step, line = signs[row] * best, np.float32(signs[row] * (best - dual) / _WHOLE), near[row]
            for at in range(len(line)):
                scores[at] += step * np.float32(line[at])


@dataclass(frozen=True)
class Landmarks:
    """For a matrix with every value stored, whose rows have about unit length."""

    sharpness: float
    cost: float = 3.0
    opaque: bool = False
    """Whether single coordinates mean nothing, as in an embedding."""
    passes: int = 6
    seed: int = 0
    name = "kernel"
    slope = 4.5

    def fit(
        self,
        matrix: Matrix,
        labels: Array,
        classes: int,
        rows: Array,
        row_weights: Array | None = None,
        start: Sequence[None] = (),
        advance: Advance = unheard,
    ) -> tuple[Nearness, None]:
        random = np.random.default_rng(self.seed)
        rows = _thinned(random.permutation(rows if row_weights is None else rows[row_weights[rows] > 0]), labels)
        costs = np.full(len(rows), self.cost) * (1 if row_weights is None else row_weights[rows])
        lengths = np.sqrt((matrix.values.reshape(-1, matrix.width)[rows] ** 2).sum(axis=1))
        scale = _LONGEST / max(float(lengths.max()), 1)
        points, sharpness = _points(matrix, rows, scale), self.sharpness / 4 / scale**2
        near = np.empty((len(rows), len(rows)), np.uint16)
        _, squares = everyone = _with_squares(points)
        for first in range(0, len(rows), _ROWS_AT_ONCE):  # BLAS has threads of its own.
            some = slice(first, first + _ROWS_AT_ONCE)
            shares = _near((points[some], squares[some]), everyone, sharpness)
            np.multiply(shares, _WHOLE, out=near[some], casting="unsafe")
            advance(0.4 * len(near[some]) / len(rows))
        order = np.concatenate([random.permutation(len(rows)) for _ in range(self.passes)])

        def fit_class(label: int) -> Triples:
            own = labels[rows] == label
            duals, scores = np.zeros(len(rows)), np.full(len(rows), _OFFSET, np.float32)
            _fit_class(near, np.where(own, 1.0, -1.0), costs, np.append(np.flatnonzero(own), order), duals, scores)
            advance(0.6 / classes)
            marks = np.flatnonzero(duals).astype(np.uint32)
            return marks, np.full(len(marks), label, np.uint32), duals[marks].astype(np.float32)

        blocks = in_parallel(fit_class, range(classes))
        used = np.unique(np.concatenate([marks for marks, _, _ in blocks]))
        blocks = [(used.searchsorted(marks).astype(np.uint32), *rest) for marks, *rest in blocks]  # type: ignore[misc]
        weights = LinearWeights.join(blocks, len(used), classes, _OFFSET)
        return Nearness(points[used].astype(np.int16), scale, sharpness, weights, self.opaque), None


def _thinned(rows: Array, labels: Array) -> Array:
    """At most `MOST_ROWS`, with the classes in proportion, but a few of each."""
    if len(rows) <= MOST_ROWS:
        return rows
    rows = rows[np.argsort(labels[rows], kind="stable")]
    place_in_class = np.arange(len(rows)) - np.searchsorted(labels[rows], labels[rows])
    share = place_in_class / np.bincount(labels[rows])[labels[rows]]
    return rows[np.lexsort((share, np.minimum(place_in_class, _FEW)))[:MOST_ROWS]]


@dataclass(frozen=True)
class Nearness:
    points: Array
    scale: float
    sharpness: float
    weights: LinearWeights
    """A row for each point."""
    opaque: bool

    def __post_init__(self) -> None:
        if self.points.ndim != 2 or len(self.points) != self.weights.shape[0]:
            raise ValueError("The landmarks and their weights do not fit together.")

    @property
    def offset(self) -> float:
        return self.weights.offset

    @property
    def shape(self) -> tuple[int, int]:
        return self.points.shape[1], self.weights.shape[1]

    @cached_property
    def _marks(self) -> tuple[Array, Array]:
        return _with_squares(self.points.astype(np.float32))

    @cached_property
    def _by_class(self) -> Any:
        by_mark = self.weights.weights
        return replace(by_mark, width=padded(by_mark.width)).scipy().T

    def _score(self, points: Array) -> Array:
        def some(chunk: Array) -> Array:
            # SciPy adds each row's terms in the same order, however many rows there are.
            scores = self._by_class @ _near(self._marks, _with_squares(chunk), self.sharpness)
            return np.ascontiguousarray(scores.T + np.float32(self.offset))

        return np.vstack([some(chunk) for chunk in np.array_split(points, len(points) // _ROWS_AT_ONCE + 1)])

    def scores(self, matrix: Matrix, rows: Array) -> Array:
        return self._score(_points(matrix, rows, self.scale))

    def contributions(self, matrix: Matrix, classes: Array) -> tuple[Matrix, Array]:
        shares, base = self._walk(_points(matrix, np.arange(matrix.height), self.scale), classes)
        every = Matrix.of_dense(shares)
        return every.where(every.values != 0), base

    def _walk(self, points: Array, classes: Array) -> tuple[Array, Array]:
        """From the average row to each point one coordinate at a time, in both orders, crediting each step's change."""

        def score(known: Array) -> Array:
            return self._score(points * known)[np.arange(len(points)), classes]

        width, shares = points.shape[1], np.zeros(points.shape)
        if self.opaque:
            shares[:, 0] = score(np.ones(width, bool)) - self.offset
            return shares, np.full(len(points), self.offset)
        for order in (np.arange(width), np.arange(width)[::-1]):
            path = np.array([score(order < steps) for steps in range(width + 1)])
            shares += np.diff(path, axis=0).T[:, order] / 2
        return shares, path[0]

    def importances(self) -> Array:
        points = self._marks[0][:: len(self.points) // 200 + 1]
        classes = self._score(points)[:, : self.shape[1]].argmax(axis=1)
        return np.abs(self._walk(points, classes)[0]).mean(axis=0)

    def clues(self, most: int) -> list[list[Clue]]:
        return []
