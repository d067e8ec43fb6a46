"""Minimum redundancy, maximum relevance: picking features one by one, by mutual information in bits.

All that it needs is tables of joint counts, which add up across partitions of the rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sortwell.errors import SortwellError
from sortwell.native import Array, Matrix, in_parallel, kernel

_NOTHING = 1e-9
_LEAST_REDUNDANCY = 1e-4
"""Keeps the quotient finite."""
_LOGS_KEPT = 1 << 16
_FINEST = 1e11
"""Scores are rounded to this, so that ties go to the first feature however their sums were ordered."""
_State = tuple[Array, Array, Array]


@kernel
def _count_dense(codes: Array, against: Array, counts: Array) -> None:
    """Two features at a time, since each count must wait for the one before it in the same cell."""
    width, flat = np.uint32(counts.shape[2]), counts.reshape(len(counts), -1)
    for one in range(0, len(codes) - 1, 2):
        first, second, ours, theirs = codes[one], codes[one + 1], flat[one], flat[one + 1]
        for row in range(len(against)):
            ours[np.uint32(first[row] * width + against[row])] += 1
            theirs[np.uint32(second[row] * width + against[row])] += 1
    for row in range(len(against) * (len(codes) % 2)):
        counts[-1, codes[-1, row], against[row]] += 1


@kernel
def _count_sparse(by_feature: tuple[Array, Array, Array], against: Array, counts: Array) -> None:
    """`counts` starts with every row at code 0."""
    starts, rows, codes = by_feature
    for feature in range(len(counts)):
        for at in range(starts[feature], starts[feature + 1]):
            counts[feature, int(codes[at]), against[rows[at]]] += 1
            counts[feature, 0, against[rows[at]]] -= 1


@dataclass(frozen=True)
class Block:
    """Some features whose values are the codes 0 to `levels` - 1, with a row for each feature."""

    codes: Array | Matrix
    """uint8; or sparse, where 0 is left out."""
    levels: int

    def __len__(self) -> int:
        return self.codes.height if isinstance(self.codes, Matrix) else len(self.codes)

    def feature(self, at: int) -> Array:
        rows = self.codes.take(np.array([at])).dense() if isinstance(self.codes, Matrix) else self.codes[at:]
        return np.asarray(rows[0], np.uint32)

    def counts(self, against: Array, levels: int) -> Array:
        """`[feature, its code, the other's code]`"""
        counts = np.zeros((len(self), self.levels, levels), np.int64)
        if isinstance(self.codes, Matrix):
            counts[:, 0] = np.bincount(against, minlength=levels)
            _count_sparse(self.codes.arrays, against, counts)
        else:
            _count_dense(self.codes, against, counts)
        return counts


@lru_cache(maxsize=1)
def _n_log_n() -> Array:
    counts = np.arange(_LOGS_KEPT)
    return np.asarray(counts * np.log2(np.maximum(counts, 1)))


@kernel
def _bits(counts: Array, known: Array, found: Array) -> None:
    def term(count: int) -> float:
        return known[count] if count < len(known) else count * np.log2(count)  # type: ignore[no-any-return]

    rows, theirs = 0, 0.0
    for other in range(counts.shape[2]):
        total = 0
        for code in range(counts.shape[1]):
            total += counts[0, code, other]
        rows, theirs = rows + total, theirs + term(total)
    for feature in range(len(counts)):
        joint = own = 0.0
        for code in range(counts.shape[1]):
            total = 0
            for other in range(counts.shape[2]):
                joint, total = joint + term(counts[feature, code, other]), total + counts[feature, code, other]
            own += term(total)
        found[0, feature], found[1, feature] = (term(rows) + joint - own - theirs) / rows, (term(rows) - own) / rows


def bits(counts: Array) -> Array:
    """Each feature's mutual information with the other, then each feature's entropy."""
    _bits(counts, _n_log_n(), found := np.empty((2, len(counts))))
    return found


def locate(blocks: Sequence[Block], feature: int) -> tuple[Array, int]:
    """A feature's codes, and how many there can be."""
    for block in blocks:
        if feature < len(block):
            break
        feature -= len(block)
    return block.feature(feature), block.levels


class Pick(NamedTuple):
    feature: int
    relevance: float
    redundancy: float
    """Its mean information with the earlier picks."""


def check_request(k: object, method: object) -> None:
    if method not in ("mid", "miq"):
        raise SortwellError(f"--method takes 'mid' or 'miq', not {method!r}.")
    if not isinstance(k, int | np.integer) or k < 1:
        raise SortwellError(f"--k takes a whole number from 1 up, not {k!r}.")


@kernel
def _next_pick(own: Array, information: Array, last: int, picked: int, is_quotient: bool, state: _State) -> int:
    """Take in what each feature shares with the `last` pick, and give the next. `own` is against the target."""
    shared, left, copies = state
    best, top = -1, -np.inf
    for feature in range(len(left)):
        relevance, entropy = own[0, feature], own[1, feature]
        if picked:
            shared[feature] += information[feature]
            copies[feature] |= information[feature] > max(entropy, own[1, last]) - _NOTHING
        if left[feature]:
            redundancy = shared[feature] / max(picked, 1)
            score = relevance / (redundancy + _LEAST_REDUNDANCY) if is_quotient else relevance - redundancy
            score = np.rint(score * _FINEST)
            if best < 0 or copies[feature] < copies[best] or (copies[feature] == copies[best] and score > top):
                best, top = feature, score
    return best


def greedy(measure: Callable[[int | None], Array], k: int, method: str) -> list[Pick]:
    """`measure` gives the `bits` of all features against one of them, or against the target.

    A constant feature is never picked, and a copy of a pick only when nothing else is left.
    """
    relevance, entropy = own = np.maximum(measure(None), 0)
    shared, left, _ = state = np.zeros(len(entropy)), entropy > _NOTHING, np.zeros(len(entropy), bool)
    picks, best = list[Pick](), 0
    for picked in range(min(k, int(left.sum()))):
        best = _next_pick(own, measure(best)[0] if picked else relevance, best, picked, method == "miq", state)
        picks.append(Pick(best, float(relevance[best]), max(float(shared[best]) / max(picked, 1), 0)))
        left[best] = False
    return picks


def mrmr(blocks: Sequence[Block], labels: Array, k: int, method: str = "mid") -> list[Pick]:
    def measure(feature: int | None) -> Array:
        against = (labels.astype(np.uint32), int(labels.max()) + 1) if feature is None else locate(blocks, feature)
        found = in_parallel(lambda block: bits(block.counts(*against)), blocks)
        return np.concatenate([np.empty((2, 0)), *found], axis=1)

    return greedy(measure, k, method)
