"""Measuring a run's precision on a random sample of its fills.

The sample is the head of one fixed shuffle, and the verdicts are the cells themselves, so an audit survives a restart.
"""

import zlib
from dataclasses import dataclass

import numpy as np

from sortwell.filling.cutoff import lower_bound, rows_needed
from sortwell.reviewing.store import OWN, Fills, Store

_ENOUGH = 400


@dataclass(frozen=True)
class Audit:
    run: str
    filled: int
    standing: int
    """Fills that are still the model's own."""
    judged: int
    right: int
    precision: float | None
    low: float
    high: float
    """One-sided 95% bounds."""
    wanted: float
    needed: int
    """The sample that shows the wanted precision, if all of it is right."""
    verdict: str
    """One of met, missed, close and more."""
    waiting: list[int]
    """The next rows of the sample."""

    @classmethod
    def of(cls, store: Store, fills: Fills, wanted: float) -> Audit:
        order = np.random.default_rng(zlib.crc32(fills.run.encode())).permutation(len(fills.rows))
        unjudged = np.flatnonzero(store.states[fills.rows[order]] == OWN)
        judged = int(unjudged[0]) if len(unjudged) else len(order)
        right = sum(store.cells[fills.rows[at]] == fills.values[at] for at in order[:judged].tolist())
        low = float(lower_bound(right, judged)) if right else 0.0
        high = 1 - float(lower_bound(judged - right, judged)) if right < judged else 1.0
        if judged == len(order):
            low = high = right / judged
        verdict = "met" if low >= wanted else "missed" if high < wanted else "close" if judged >= _ENOUGH else "more"
        waiting = fills.rows[order[unjudged[:50]]].tolist()
        share = right / judged if judged else None
        return cls(
            fills.run,
            len(order),
            len(unjudged),
            judged,
            right,
            share,
            low,
            high,
            wanted,
            rows_needed(wanted),
            verdict,
            waiting,
        )
