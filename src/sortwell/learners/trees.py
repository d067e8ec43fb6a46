"""Boosted trees, by XGBoost."""

import json
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from sortwell.learners import Clue
from sortwell.native import Array, Matrix
from sortwell.native.lanes import padded
from sortwell.progress import Advance, unheard

_MOST_ROUNDS, _PATIENCE = 1_000, 10
_STOPPING_SHARE, _LEAST_TO_STOP = 8, 80
"""One row in this many decides when to stop, if there are enough."""
_ROUNDS_FOR_FEW = 40
_DENSE_UP_TO, _MANY_FEATURES = 40, 8
_SHARES_AT_ONCE = 1 << 24
_TWO_DIGITS = np.uint32(0xFFC00000)


def _input(matrix: Matrix) -> Any:
    """XGBoost takes NaN, and what a sparse row leaves out, as missing. It reads a narrow array quicker."""
    from scipy.sparse import csr_matrix

    return matrix.dense(np.nan) if matrix.width <= _DENSE_UP_TO else csr_matrix(matrix.scipy()).sorted_indices()


@dataclass(frozen=True)
class Trees:
    depth: int = 6
    rate: float = 0.1
    features: float = 0.6
    """The share of the features that each split may choose from."""
    rows: float = 1.0
    """The share of the rows that each tree learns from."""
    rounds: int | None = None
    """Unless given, boosting stops when rows that were set aside no longer gain."""
    seconds: float | None = None
    seed: int = 0
    first_word: int | None = None
    """From this feature on, values are learnt rounded down to two binary digits. Each distinct value would cost every
    node of every tree a bin, and how strongly a word is present says little."""
    name = "xgboost"
    slope = 1.0

    def fit(
        self,
        matrix: Matrix,
        labels: Array,
        classes: int,
        rows: Array,
        row_weights: Array | None = None,
        start: Sequence[int] = (),
        advance: Advance = unheard,
    ) -> tuple[Forest, int]:
        """Also gives the count of rounds, with which a later fit needs to set no rows aside."""
        import xgboost

        if self.first_word is not None:
            rounded = (matrix.values.view(np.uint32) & _TWO_DIGITS).view(np.float32)
            values = np.where(matrix.columns >= self.first_word, rounded, matrix.values)
            matrix = Matrix(matrix.starts, matrix.columns, values, matrix.width)

        def data(some: Array) -> Any:
            weights = None if row_weights is None else row_weights[some]
            return xgboost.DMatrix(_input(matrix.take(some)), labels[some], weight=weights, nthread=1)

        began, aside = time.monotonic(), None
        rounds = self.rounds or (round(np.mean(start)) if start else None)
        if not rounds and len(rows) >= _LEAST_TO_STOP:
            stops = np.random.default_rng(self.seed).permutation(len(rows)) % _STOPPING_SHARE == 0
            rows, aside = rows[~stops], data(rows[stops])
        rounds = rounds or (_ROUNDS_FOR_FEW if aside is None else _MOST_ROUNDS)
        learnt = data(rows)
        booster = xgboost.Booster(
            self._parameters(classes, matrix.width), [learnt] if aside is None else [learnt, aside]
        )
        best, least = 0, np.inf
        for done in range(1, rounds + 1):
            booster.update(learnt, done)
            advance(1 / rounds)
            loss = -done if aside is None else float(booster.eval(aside).rpartition(":")[2])
            if loss < least - 1e-3 * abs(min(least, loss)):
                best, least = done, loss
            if done - best >= _PATIENCE or time.monotonic() - began > (self.seconds or np.inf):
                break
        advance(1 - done / rounds)
        best = done if aside is None else best
        return Forest(np.frombuffer(booster[:best].save_raw("ubj"), np.uint8), matrix.width, classes), best

    def _parameters(self, classes: int, width: int) -> dict[str, Any]:
        goal = (
            {"objective": "multi:softprob", "num_class": classes} if classes > 2 else {"objective": "binary:logistic"}
        )
        return goal | {
            "max_depth": self.depth,
            "eta": self.rate,
            "colsample_bynode": self.features,
            "colsample_bytree": 0.5 if width >= _MANY_FEATURES else 1,
            "subsample": self.rows,
            "min_child_weight": 0.5,
            "max_delta_step": 3,
            "base_score": 0.5,
            "seed": self.seed % 2**31,
            "nthread": 1,  # Its sums depend on the count of threads. Fits run side by side instead.
        }


@dataclass(frozen=True)
class Forest:
    stored: Array
    """The booster as UBJSON."""
    features: int
    classes: int
    offset = 0.0

    @property
    def shape(self) -> tuple[int, int]:
        return self.features, self.classes

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.stored))

    def _of_classes(self, margins: Array) -> Array:
        """Two classes have one margin between them. The second axis runs over the classes."""
        return np.stack([-margins, margins], axis=1) / 2 if self.classes == 2 else margins

    def scores(self, matrix: Matrix, rows: Array) -> Array:
        margins = self._booster.inplace_predict(_input(matrix.take(rows)), predict_type="margin")
        scores = np.zeros((len(rows), padded(self.classes)), np.float32)
        scores[:, : self.classes] = self._of_classes(margins)
        return scores

    def contributions(self, matrix: Matrix, classes: Array) -> tuple[Matrix, Array]:
        """Each split on a row's path is credited with the change in the expected score."""
        import xgboost

        def shares(rows: Array) -> Array:
            data = xgboost.DMatrix(_input(matrix.take(rows)), nthread=1)
            found = self._booster.predict(data, pred_contribs=True, approx_contribs=True)
            return self._of_classes(found)[np.arange(len(rows)), classes[rows]]

        chunks = min(matrix.height * self.features * self.classes // _SHARES_AT_ONCE + 1, matrix.height)
        found = np.vstack([shares(rows) for rows in np.array_split(np.arange(matrix.height), chunks)])
        every = Matrix.of_dense(found[:, :-1])
        return every.where(every.values != 0), found[:, -1]

    def _splits(self) -> Iterator[tuple[int, Clue]]:
        """Each split as a clue to a class, with its gain as the weight."""
        model = json.loads(self._booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        for label, tree in zip(model["tree_info"], model["trees"], strict=True):
            for node, (low, high) in enumerate(zip(tree["left_children"], tree["right_children"], strict=True)):
                if low >= 0:
                    rises = tree["base_weights"][high] > tree["base_weights"][low]
                    for each, up in ((1, rises), (0, not rises)) if self.classes == 2 else ((label, rises),):
                        split = tree["split_conditions"][node], up, bool(tree["default_left"][node]) != up
                        yield each, Clue(tree["split_indices"][node], tree["loss_changes"][node], split)

    def importances(self) -> Array:
        gains = np.zeros(self.features)
        for name, gain in self._booster.get_score(importance_type="total_gain").items():
            gains[int(name[1:])] = gain
        return gains

    def clues(self, most: int) -> list[list[Clue]]:
        """A feature's weight is its share of the class's gain. It is named by the split that gains most."""
        splits: list[dict[int, list[Clue]]] = [defaultdict(list) for _ in range(self.classes)]
        for label, clue in self._splits():
            splits[label][clue.feature].append(clue)
        return [_summed(list(own.values()))[:most] for own in splits]


def _summed(features: list[list[Clue]]) -> list[Clue]:
    gain = attrgetter("weight")
    total = sum(clue.weight for clues in features for clue in clues)
    summed = [max(clues, key=gain)._replace(weight=sum(map(gain, clues)) / total) for clues in features]
    return sorted(summed, key=gain, reverse=True)
