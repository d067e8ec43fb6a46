"""The pooled model, which weighs the signals, and each customer's own, which starts from it and adds item features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sortwell.features.mrmr import Block, mrmr
from sortwell.features.quadratic import products
from sortwell.learners.linear import Linear
from sortwell.native import Array, Matrix
from sortwell.native.joining import side_by_side
from sortwell.options import RecommendOptions
from sortwell.recommending.catalogue import Catalogue
from sortwell.recommending.signals import ALIKE, NAMES, Signals

_CELLS_AT_ONCE = 400_000
_POOLED_COST, _OWN_COST = 0.01, 0.15
_SIGNAL_SCALE, _PRODUCT_SCALE, _CONSTANT = 0.15, 0.4, 3.0
"""A customer's weight strays from the pooled one the less, the smaller its feature is."""
_ROUGH, _HEAD = np.array([0.6, 0.5, 0.1, 0, 0.4, 0.6], np.float32), 200
"""Usual weights of the signals, and how many of the items that they rank first the pooled model learns from."""
_ALIKE_KEPT = 0.5
_SVM_UNIT = 2.5
"""The log-odds that a margin of 1 stands for."""
_MOST_POSITIVES, _MOST_FOR_THE_POOL = 400, 30
_FADING = 1 / 3


def in_batches(signals: Signals, customers: Array) -> Iterator[tuple[int, Array]]:
    """Each customer with their `[signal, item]`."""
    step = _CELLS_AT_ONCE // signals.knowledge.moment.items + 1
    for first in range(0, len(customers), step):
        yield from zip(customers[first : first + step].tolist(), signals(customers[first : first + step]), strict=True)


def examples_for(
    positives: Array, barred: Array, items: int, most: int, ratio: float, random: np.random.Generator
) -> tuple[Array, Array]:
    """Places among `positives`; and those items followed by some that are not `barred`."""
    kept = np.sort(random.permutation(len(positives))[:most])
    free = np.ones(items, bool)
    free[barred] = free[positives] = False
    others = np.flatnonzero(free)
    others = random.choice(others, min(max(round(ratio * len(kept)), 1), len(others)), replace=False)
    return kept, np.concatenate([positives[kept], others])


def _fit(
    matrix: Matrix,
    positive: Array,
    weights: Array,
    cost: float,
    options: RecommendOptions,
    prior: Array,
    settles: bool = False,
) -> Array:
    """Weights in log-odds, drawn toward the `prior`."""
    unit = 1.0 if options.learner == "logistic" else _SVM_UNIT
    learner = Linear(
        options.learner,
        cost / unit**2,
        1.0,
        offset=0.0,
        push=-1.0 if unit > 1 else -30.0,
        passes=3,
        settles=settles,
        damping=0.6,
        least_weight=0.0,
        seed=options.seed,
    )
    return learner.fit_one(matrix, positive, weights, prior / unit) * unit


@dataclass(frozen=True)
class Lessons:
    """Rows for the pooled model. They add up across shards."""

    by_customer: dict[str, tuple[Array, Array, Array]]
    """Signals, whether the item was taken, and the row's weight."""

    def __add__(self, other: Lessons) -> Lessons:
        return Lessons(self.by_customer | other.by_customer)

    @property
    def positives(self) -> int:
        return sum(int(taken.sum()) for _, taken, _ in self.by_customer.values())

    @classmethod
    def of(
        cls, signals: Signals, taken: dict[int, tuple[Array, Array]], seeds: Array, options: RecommendOptions
    ) -> Lessons:
        """`taken` holds, for some customers, items and their weights."""
        history, found = signals.history, {}
        for customer, values in in_batches(signals, np.array(list(taken), int)):
            (items, weights) = taken[customer]
            random = np.random.default_rng(seeds[customer])
            # Only the order at the head of a customer's list matters, and other things decide it than further down.
            had = history.items[history.span(customer)]
            rough = np.einsum("f,fi->i", _ROUGH, values)
            rough[np.setdiff1d(had, items)] = -np.inf
            tail = np.argsort(-rough, kind="stable")[_HEAD:]
            items, weights = items[head := ~np.isin(items, tail)], weights[head]
            if not len(items):
                continue
            kept, rows = examples_for(items, np.append(had, tail), len(rough), _MOST_FOR_THE_POOL, 8, random)
            weights = np.append(weights[kept] / signals.knowledge.moment.heaviest, np.ones(len(rows) - len(kept)))
            centred = values[:, rows].T - values[:, rows].mean(axis=1)
            found[history.customers[customer]] = centred, np.arange(len(rows)) < len(kept), weights / len(kept) ** 0.5
        return cls(found)

    def pooled(self, options: RecommendOptions) -> Array:
        """A weight for each signal. With few rows, they stay near the usual ones."""
        prior = _ROUGH.astype(float)
        if not self.by_customer:
            return prior
        values, taken, weights = map(
            np.concatenate, zip(*(self.by_customer[name] for name in sorted(self.by_customer)), strict=True)
        )
        matrix = side_by_side([Matrix.of_dense(values)], constant=_CONSTANT)
        cost = max(_POOLED_COST, 100 / weights.sum())
        return _fit(
            matrix, taken, weights, cost, replace(options, learner="logistic"), np.append(0, prior), settles=True
        )[1:]


@dataclass(frozen=True)
class Taste:
    """One customer's model. An item's score is the sum of each weight times that row of `values`."""

    names: list[str]
    weights: Array
    values: Array
    """`[feature, item]`"""

    @classmethod
    def pooled(cls, signals: Array, pooled: Array) -> Taste:
        return cls(list(NAMES), pooled, signals - signals.mean(axis=1, keepdims=True))

    def fitted(
        self, catalogue: Catalogue, liked: Array, weights: Array, barred: Array, seed: int, options: RecommendOptions
    ) -> Taste:
        """From the pooled model, to one that has learnt from the items that this customer `liked`."""
        count = self.values.shape[1]
        kept, rows = examples_for(
            liked, barred, count, _MOST_POSITIVES, options.undersample, np.random.default_rng(seed)
        )
        if len(rows) == len(kept):
            return self
        positive = np.arange(len(rows)) < len(kept)
        picked = _select(catalogue.features.take(rows), positive, options.select)
        names = self.names + [catalogue.names[at] for at in picked]
        values = np.vstack([self.values, catalogue.by_feature.take(picked).dense()])
        scales = np.append(np.full(len(NAMES), _SIGNAL_SCALE), np.ones(len(picked))).astype(np.float32)
        if options.quadratic:
            seconds, firsts = np.tril_indices(len(picked))
            apart = firsts < seconds
            pairs = products(values[len(NAMES) :].T, 1.0).dense().T
            apart &= pairs[:, rows].any(axis=1)
            names += [
                f"{names[len(NAMES) + a]} × {names[len(NAMES) + b]}"
                for a, b in zip(firsts[apart], seconds[apart], strict=True)
            ]
            values = np.vstack([values, pairs[apart]])
            scales = np.append(scales, np.full(apart.sum(), _PRODUCT_SCALE, np.float32))
        prior = np.zeros(1 + len(names))
        prior[1 : 1 + len(NAMES)] = self.weights / _SIGNAL_SCALE
        if len(picked):  # They say what the customer likes in words, so they take over part of the signal that cannot.
            prior[1 + ALIKE] *= _ALIKE_KEPT
        prior[0] = (
            np.log(len(kept) / (len(rows) - len(kept))) - np.mean(self.weights @ self.values[:, rows])
        ) / _CONSTANT
        matrix = Matrix.of_dense(np.column_stack([np.full(len(rows), _CONSTANT), values[:, rows].T * scales]))
        row_weights = np.append(weights[kept], np.full(len(rows) - len(kept), weights[kept].mean()))
        return Taste(names, _fit(matrix, positive, row_weights, _OWN_COST, options, prior)[1:] * scales, values)


def _select(features: Matrix, positive: Array, k: int) -> Array:
    """mRMR among the features that at least two of the customer's items have."""
    sizes = np.bincount(features.columns[: features.starts[positive.sum()]], minlength=features.width)
    shared = np.flatnonzero(sizes > 1)
    if not len(shared):
        return shared
    places = np.full(features.width, len(shared))  # All other features go to a spare last row.
    places[shared] = np.arange(len(shared))
    codes = np.zeros((len(shared) + 1, features.height), np.uint8)
    codes[places[features.columns], features.owners()] = 1
    return shared[[pick.feature for pick in mrmr([Block(codes[:-1], 2)], positive, k)]]


def fading(signals: Signals, customer: int) -> Array:
    """How much each item that the customer liked counts in their own model."""
    history, moment = signals.history, signals.knowledge.moment
    weights, ages = history.weights[span := history.span(customer)], history.ages[span]
    return np.asarray((weights / moment.heaviest * (0.3 + 0.7 * 0.5 ** (ages / (moment.span * _FADING))))[weights > 0])
