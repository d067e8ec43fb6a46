"""The confidence from which a row is filled.

Held-out rows give a one-sided 95% bound on the precision above every confidence. The rows to fill are often harder:
they hold new kinds of things, or classes that nobody has labelled yet. Such rows score much as the held-out rows that
the model got wrong, so the scores of the rows to fill show how many times more mistakes to expect, without any label.
"""

import math
from dataclasses import dataclass

import numpy as np

from sortwell.model.suggestions import Record, Suggestions
from sortwell.native import Array

_RISK = 0.05
_BINS = 12
_FACTORS = np.exp(np.arange(-5, 51) / 10)
"""How many times more mistakes than on held-out rows."""
_GAINS = np.linspace(0.85, 1.2, 36)
"""The final model learnt from more rows than the held-out ones did, so it scores a little higher on the same rows."""
_USUAL_GAIN, _GAIN_SPREAD = 1.02, 0.015
_FACTOR_PULL = 2.0
_ALIKE_ODDS = 3.0
"""The prior's extra log-odds that the rows to fill are no harder. Without it, noise alone would cost fills."""
_CAUTION, _FEW = 0.3, 100
_WEAKEST = 0.9
_MOST_SAMPLED = 50_000


def rows_needed(precision: float) -> int:
    """The fewest held-out rows that can show this precision, when all are right."""
    return math.ceil(math.log(_RISK) / math.log(precision))


def lower_bound(hits: Array | int, count: Array | int) -> Array:
    """Clopper and Pearson's one-sided bound on the share that is right. There must be at least one hit."""
    from scipy.special import betaincinv  # Only a fill should wait for SciPy.

    return np.asarray(betaincinv(hits, count - hits + 1, _RISK))


@dataclass(frozen=True)
class Sample:
    """The distinct new rows to fill, or a fair share of them. It adds up, in bounded memory."""

    identities: Array
    strengths: Array
    confidences: Array

    @classmethod
    def of(cls, suggestions: Suggestions) -> Sample:
        new = suggestions.evidence & ~suggestions.repeat
        return cls._first(suggestions.identity[new], suggestions.strength[new], suggestions.probabilities[0][new])

    @classmethod
    def _first(cls, identities: Array, *figures: Array) -> Sample:
        keys, first = np.unique(identities, return_index=True)
        return cls(keys[:_MOST_SAMPLED], *(each[first[:_MOST_SAMPLED]] for each in figures))

    def __add__(self, other: Sample) -> Sample:
        return self._first(*map(np.append, vars(self).values(), vars(other).values(), strict=True))


def mistake_factor(held_out: Array, right: Array, to_fill: Array) -> float:
    """The posterior mean of how many times the odds of a mistake rise, from the strengths of both sets of rows.

    A few rows to fill cannot show that they are like the labelled ones, so they are taken to be somewhat harder.
    """
    if right.all() or not right.any() or not len(to_fill):
        return 1.0
    edges = np.unique(np.quantile(np.append(held_out, to_fill), np.arange(1, _BINS) / _BINS))

    def counts(strengths: Array, gains: Array) -> Array:
        below = np.sort(strengths).searchsorted(edges / gains[:, None])
        return np.asarray(np.diff(below, prepend=0, append=len(strengths)))

    rights = counts(held_out[right], _GAINS) + 0.5
    wrongs = counts(held_out[~right], np.ones(1)) + 0.1
    expected = rights[:, None] + _FACTORS[:, None] * wrongs
    expected /= expected.sum(axis=2, keepdims=True)
    # The held-out counts are noisy too, so many rows to fill say no more than the held-out rows can.
    seen = counts(to_fill, np.ones(1)) * len(held_out) / (len(held_out) + len(to_fill))
    belief = (seen * np.log(expected)).sum(axis=2) - np.abs(_GAINS[:, None] - _USUAL_GAIN) / _GAIN_SPREAD
    belief += _ALIKE_ODDS * (_FACTORS <= 1) - _FACTOR_PULL * np.abs(np.log(_FACTORS))
    weights = np.exp(belief - belief.max()).sum(axis=0)
    return max(float(np.average(_FACTORS, weights=weights)), 1 + _CAUTION * math.exp(-len(to_fill) / _FEW))


@dataclass(frozen=True)
class Threshold:
    confidence: float = math.inf
    strength: float = -math.inf
    """Rows weaker than any that were right when held out are not filled, however clear their best class is."""
    precision: float = 0.0
    """The estimate for the rows that pass."""

    @classmethod
    def find(cls, record: Record, rows: Array, wanted: float, factor: float = 1.0) -> Threshold:
        """The lowest confidence whose bound holds, with `factor` times the odds of a mistake."""
        # A row that is more likely wrong than right is never worth its place in the average.
        rows = np.flatnonzero(rows & (record.confidence >= wanted / 2))
        rows = rows[np.argsort(-record.confidence[rows], kind="stable")]
        confidence, right = record.confidence[rows], record.right[rows]
        hits, count = np.cumsum(right), np.arange(1, len(rows) + 1)
        ends = np.flatnonzero((np.diff(confidence, append=-1.0) < 0) & (_raised(hits / count, factor) >= wanted))
        # The bound rises until the next mistake, so only the last end before each needs a look.
        ends = ends[np.diff((count - hits)[ends], append=-1) != 0]
        bounds = lower_bound(hits[ends], count[ends])
        if not len(ends := ends[_raised(bounds, factor) >= wanted]):
            return cls()
        end = ends[-1] + 1
        weakest = float(record.strength[rows[:end][right[:end]]].min())
        estimate = _raised(np.array((hits[end - 1] + 0.5) / (end + 1)), factor)
        return cls(float(confidence[end - 1]), min(weakest, _WEAKEST * weakest), float(estimate))

    def clears(self, confidence: Array, strength: Array) -> Array:
        return (confidence >= self.confidence) & (strength >= self.strength)


def _raised(precision: Array, factor: float) -> Array:
    return precision / (precision + factor * (1 - precision))  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Cutoff:
    new: Threshold
    repeat: Threshold
    """For rows with the same inputs as a labelled row, which cannot be of a new kind."""
    factor: float

    @classmethod
    def choose(cls, record: Record, sample: Sample, precision: float) -> Cutoff:
        new = ~record.repeat
        factor = mistake_factor(record.strength[new], record.right[new], sample.strengths)
        for_repeats = (Threshold.find(record, rows, precision) for rows in (new, record.repeat))
        return cls(Threshold.find(record, new, precision, factor), min(for_repeats, key=lambda t: t.confidence), factor)

    def passes(self, suggestions: Suggestions) -> Array:
        signs = suggestions.probabilities[0], suggestions.strength
        return suggestions.evidence & np.where(suggestions.repeat, self.repeat.clears(*signs), self.new.clears(*signs))
