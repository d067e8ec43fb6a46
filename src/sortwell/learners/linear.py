"""The linear learner: one classifier for each class, trained in blocks of sixteen on threads."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from sortwell.learners import rivals
from sortwell.learners.descent import resume, squared_lengths, sweep
from sortwell.learners.weights import LinearWeights, Triples, take_block
from sortwell.native import Array, Matrix, in_parallel
from sortwell.native.lanes import LANES, aligned_zeros
from sortwell.progress import Advance, unheard

type Loss = Literal["svm", "logistic"]
type Duals = list[tuple[Array, Array]]
"""For each block of classes, the rows that shaped it and their signed duals. A later fit can start from them."""

_RUN = 16
"""A pass over all rows takes them in runs of this many neighbours, which memory serves far faster than single rows."""
_FULL_PASS_EVERY = 5
_CROWDED, _SETTLING = 4, (0.2, 0.05, 0.02, 0.01, 0.005)
"""With so many rows for each feature, rows contradict each other, and the last few visited pull the weights their way.
Further passes with these ever smaller steps still that."""


@dataclass(frozen=True)
class Linear:
    """How to fit. The figures of `for_loss` were chosen on splits of the training parts of public tables."""

    loss: Loss
    cost: float
    against: float
    """The cost of a row of another class, as a share of `cost`. Rare classes would drown at 1."""
    offset: float
    """Where every score starts. Low enough that most rows of other classes never need an update."""
    push: float
    """The score above which a row of another class is pushed down. The exact solution has -1, or no limit."""
    passes: int
    damping: float
    """The share of a full step that the last pass takes, which stills the noise of the passes before it."""
    least_weight: float
    rate: float = 1.0
    """The share of a full step that every pass takes."""
    settles: bool = True
    """False where the cost is so low that no row can pull far."""
    seed: int = 0

    @property
    def name(self) -> str:
        return self.loss

    @property
    def slope(self) -> float:
        return 4.5 / -self.offset

    @classmethod
    def for_loss(cls, loss: Loss) -> Linear:
        if loss == "svm":
            return cls(loss, 1.8, against=0.4, offset=-1.3, push=-0.85, passes=4, damping=0.6, least_weight=0.02)
        return cls(loss, 30.0, against=0.4, offset=-6.0, push=-4.5, passes=4, damping=0.6, least_weight=0.06)

    def fit(
        self,
        matrix: Matrix,
        labels: Array,
        classes: int,
        rows: Array,
        row_weights: Array | None = None,
        start: Sequence[Duals] = (),
        advance: Advance = unheard,
    ) -> tuple[LinearWeights, Duals]:
        """Learn from these rows of the matrix, starting from the mean of some earlier fits, which saves a pass."""
        costs = np.full(matrix.height, self.cost) if row_weights is None else self.cost * row_weights.astype(float)
        rows = rows[costs[rows] > 0]
        examples = _examples(matrix, labels, costs)
        runs = np.random.default_rng(self.seed).permutation(len(rows) // _RUN + 1)[:, None] * _RUN + np.arange(_RUN)
        everyone = rows[runs[runs < len(rows)]]
        by_block = rows[np.argsort(labels[rows] // LANES, kind="stable")]
        members = np.split(by_block, np.searchsorted(labels[by_block] // LANES, np.arange(1, -(-classes // LANES))))
        # A fit that is far from its optimum would go further from a start, and outgrow the held-out fits' calibration.
        crowded = len(rows) > _CROWDED * matrix.width and self.settles
        start = () if crowded or row_weights is not None else start
        passes = max(self.passes - bool(start), 1)
        index = rivals.Rivals.among(matrix, rows) if len(members) >= rivals.LEAST_BLOCKS and not crowded else None
        buffers = threading.local()

        def fit_block(block: int) -> tuple[Triples, tuple[Array, Array]]:
            if not hasattr(buffers, "state"):
                buffers.state = _state(matrix)
            weights, duals, used, _ = buffers.state
            span = block * LANES, min(classes - block * LANES, LANES)

            def visit(some: Array, turn: int, shuffle: bool, damping: float = 1.0) -> Array:
                seed = self._shuffle(block, turn) if shuffle else np.uint64(0)
                step = damping * self.rate
                return some[: sweep(matrix.arrays, examples, self._rule, span, some, seed, step, buffers.state)]

            resumed = rows[:0]
            if start:
                for earlier in start:
                    duals[earlier[block][0]] += earlier[block][1] / len(start)
                resumed = np.unique(np.concatenate([fit[block][0] for fit in start]))
                resume(matrix.arrays, resumed, duals, weights, used)
            # With its own rows learnt first, one pass over all rows finds those that a block can mistake for them.
            live = visit(members[block], 0, shuffle=True)
            for turn, damping in enumerate(self._dampings(passes, crowded)):
                settles = turn >= passes
                full = settles or turn % _FULL_PASS_EVERY == 0
                if full and index:
                    live = index.of(len(members[block]), np.append(live, resumed), weights, used, block + turn)
                elif full:
                    live = everyone.copy()
                live = visit(live, turn + 1, bool(settles or index or not full), damping)
            found = live.copy(), duals[live]
            duals[live] = 0
            advance(1 / len(members))
            return take_block(weights, used, block * LANES, classes, self.least_weight), found

        blocks, found = map(list, zip(*in_parallel(fit_block, range(len(members))), strict=True))
        vars(buffers).clear()
        return LinearWeights.join(blocks, matrix.width, classes, self.offset), found

    def fit_one(self, matrix: Matrix, positive: Array, row_weights: Array, prior: Array) -> Array:
        """The weights of a single small classifier, drawn toward `prior`."""
        examples = _examples(matrix, ~positive, self.cost * row_weights.astype(float))
        rows = np.flatnonzero(row_weights > 0)
        weights, *_ = state = _state(matrix)
        weights[:, 0] = prior
        crowded = len(rows) > _CROWDED * matrix.width and self.settles
        for turn, damping in enumerate([1.0, *self._dampings(self.passes, crowded)]):
            sweep(matrix.arrays, examples, self._rule, (0, 1), rows.copy(), self._shuffle(0, turn), damping, state)
        return weights[:, 0].copy()

    @property
    def _rule(self) -> tuple[bool, float, float, float, float]:
        return self.loss == "logistic", self.offset, self.against, self.push, self.push + 0.06 * self.push

    def _dampings(self, passes: int, crowded: bool) -> list[float]:
        return [*[1.0] * max(passes - 1, 1), *[self.damping] * (passes > 1), *_SETTLING * crowded]

    def _shuffle(self, block: int, turn: int) -> np.uint64:
        return np.uint64(1 + hash((self.seed, block, turn)) % 2**63)


def _examples(matrix: Matrix, labels: Array, costs: Array) -> tuple[Array, Array, Array]:
    squared_lengths(matrix.starts, matrix.values, squares := np.zeros(matrix.height))
    return labels.astype(np.int64), costs, squares


def _state(matrix: Matrix) -> tuple[Array, Array, Array, Array]:
    """Weights, duals, the features that were used, and scratch."""
    return aligned_zeros(matrix.width), aligned_zeros(matrix.height), np.zeros(matrix.width, bool), aligned_zeros(2)
