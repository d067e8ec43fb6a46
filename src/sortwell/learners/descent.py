"""Dual coordinate descent for sixteen one-against-the-rest classifiers at once.

Weights are laid out `[feature, lane]`, so one walk over a row scores, or updates, all sixteen. For each class the
kernel minimises  ½‖w‖² + Σ cost · loss(sign · (w·x + offset))  with the squared hinge or the logistic loss.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sortwell.native import Array, kernel
from sortwell.native.compiling import helper
from sortwell.native.hashing import mix
from sortwell.native.lanes import LANES, above, load, multiply_add, prefetch, spread, store

_ONE, _TWO, _THREE, _FOUR = (np.uint64(n) for n in range(1, 5))


@helper
def _logistic_dual(margin: float, dual: float, curvature: float, cost: float) -> float:
    """Solve  z + margin + curvature · (cost · σ(z) − dual) = 0,  and give cost · σ(z).

    The left side bends one way on each side of zero, so Newton's steps from zero toward the root never overshoot.
    """
    z = min(max(0.0, -margin - curvature * (cost - dual)), -margin + curvature * dual)
    for _ in range(30):
        share = 1 / (1 + np.exp(-z))
        step = (z + margin + curvature * (cost * share - dual)) / (1 + curvature * cost * share * (1 - share))
        z -= step
        if abs(step) < 1e-3:
            break
    return cost / (1 + np.exp(-z))  # type: ignore[no-any-return]


@helper
def _add(
    columns: Array, values: Array, first: np.uint64, end: np.uint64, steps: Array, weights: Array, used: Array
) -> None:
    step = load(steps, 0)
    for at in range(first, end):
        place = np.uint64(columns[at]) * np.uint64(LANES)
        store(weights, place, multiply_add(values[at], step, load(weights, place)))
        used[columns[at]] = True


@kernel
def resume(matrix: tuple[Array, Array, Array], rows: Array, duals: Array, weights: Array, used: Array) -> None:
    """Add to the weights what these rows' signed duals stand for."""
    starts, columns, values = matrix
    for row in rows:
        _add(columns, values, np.uint64(starts[row]), np.uint64(starts[row + 1]), duals[row], weights, used)


@kernel
def sweep(
    matrix: tuple[Array, Array, Array],
    examples: tuple[Array, Array, Array],
    rule: tuple[bool, float, float, float, float],
    block: tuple[int, int],
    rows: Array,
    seed: np.uint64,
    damping: float,
    state: tuple[Array, Array, Array, Array],
) -> int:
    """Visit the rows once, shuffled unless `seed` is zero, and move those worth another visit to the front.

    Gives their count. `examples` holds each row's class, cost and squared length. A row of another class costs
    `against` times as much, is pushed down only once it scores above `push`, and is watched while above `watch`.
    Duals carry their sign. `block` is the first class, and the count of classes.
    """
    starts, columns, values = matrix
    labels, costs, squares = examples
    first_class, real = block[0], (1 << block[1]) - 1
    logistic, offset, against, push, watch = rule
    weights, duals, used, scratch = state
    scores, steps = scratch[0], scratch[1]
    if seed:
        for last in range(len(rows) - 1, 0, -1):
            other = (mix(seed, np.uint64(last)) >> np.uint64(32)) * np.uint64(last + 1) >> np.uint64(32)
            rows[last], rows[other] = rows[other], rows[last]
    kept = 0
    for place, row in enumerate(rows):
        # Shuffled rows lie far apart in memory, so a later one is fetched while this one is scored.
        later = rows[min(place + 2, len(rows) - 1)]
        prefetch(duals, later * LANES)
        for ahead in range(starts[later], starts[later + 1], LANES):
            prefetch(columns, ahead)
            prefetch(values, ahead)
        first, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        # Four sums, because each addition must wait for the one before it.
        a, b, c, d = spread(offset), spread(0), spread(0), spread(0)
        at = first
        while at + _FOUR <= end:
            a = multiply_add(values[at], load(weights, columns[at] * LANES), a)
            b = multiply_add(values[at + _ONE], load(weights, columns[at + _ONE] * LANES), b)
            c = multiply_add(values[at + _TWO], load(weights, columns[at + _TWO] * LANES), c)
            d = multiply_add(values[at + _THREE], load(weights, columns[at + _THREE] * LANES), d)
            at += _FOUR
        while at < end:
            a = multiply_add(values[at], load(weights, columns[at] * LANES), a)
            at += _ONE
        score = multiply_add(1, multiply_add(1, a, b), multiply_add(1, c, d))

        own = labels[row] - first_class
        lanes = above(score, push) | above(0, load(duals, row * LANES)) | (1 << own if 0 <= own < LANES else 0)
        lanes &= real
        if lanes or above(score, watch) & real:
            rows[kept] = row
            kept += 1
        if not lanes:
            continue
        store(scores, 0, score)
        store(steps, 0, spread(0))
        moved = False
        while lanes:
            lane = trailing_zeros(lanes)
            lanes &= lanes - 1
            sign, cost = (1.0, costs[row]) if lane == own else (-1.0, costs[row] * against)
            margin, dual = sign * scores[lane], sign * duals[row, lane]
            if logistic:
                best = dual + damping * (_logistic_dual(margin, dual, squares[row], cost) - dual)
            else:
                best = max(dual - damping * (margin - 1 + dual / (2 * cost)) / (squares[row] + 1 / (2 * cost)), 0.0)
            duals[row, lane], steps[lane] = sign * best, sign * (best - dual)
            moved |= best != dual
        if moved:
            _add(columns, values, first, end, steps, weights, used)
    return kept


@kernel
def squared_lengths(starts: Array, values: Array, squares: Array) -> None:
    for row in range(len(squares)):
        for at in range(starts[row], starts[row + 1]):
            squares[row] += values[at] * values[at]
