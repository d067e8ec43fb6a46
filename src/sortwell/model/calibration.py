"""Scores become probabilities that come true as often as they say.

A softmax over the shortlist and "one of the others" gives each its share. A logistic curve then corrects the share of
the first, from its raw score, the size of its class and whether the row repeats a labelled one.
"""

from dataclasses import dataclass, replace

import numpy as np

from sortwell.model.shortlist import Shortlist, places_for
from sortwell.native import Array

_MOST_ROWS = 3_000
"""Enough for the softmax's three figures."""
_TINY = 1e-12


def _softmax(logits: Array) -> Array:
    shares = np.exp(logits - logits.max(axis=0))
    return shares / shares.sum(axis=0)  # type: ignore[no-any-return]


def _fit_choice(features: Array, chosen: Array, prior: Array) -> Array:
    """Newton's method for a softmax over options, drawn toward a prior. `features` is `[feature, option, row]`.

    `einsum` stands where a matrix product could, because BLAS sums in an order that depends on its threads.
    """
    gaps = features - features[:, chosen, np.arange(len(chosen))][:, None]

    def judge(weights: Array) -> tuple[float, Array]:
        shares = _softmax(np.einsum("f,for->or", weights, gaps))
        hits = shares[chosen, np.arange(len(chosen))]
        return float(((weights - prior) ** 2).sum() / 2 - np.log(hits + 1e-300).sum()), shares

    weights = prior
    loss, shares = judge(weights)
    for _ in range(30):
        weighted = gaps * shares
        means = weighted.sum(axis=1)
        curvature = np.einsum("for,gor->fg", weighted, gaps) - np.einsum("fr,gr->fg", means, means)
        slope = means.sum(axis=1) + weights - prior
        step = np.linalg.solve(curvature + np.eye(len(prior)), slope)
        if (step * slope).sum() < 0.05:
            break
        while (tried := judge(weights - step))[0] > loss:
            step /= 2
        weights, (loss, shares) = weights - step, tried
    return weights


@dataclass(frozen=True)
class Calibration:
    classes: int
    slope: float
    size_slope: float
    others_logit: float
    correction: Array

    def __post_init__(self) -> None:
        if self.correction.shape != (6,):
            raise ValueError("The parts of a calibration do not fit together.")

    @classmethod
    def fit(cls, listed: Shortlist, truth: Array, repeat: Array, classes: int, usual: float) -> Calibration:
        """From held-out rows. With few of them it stays near the `usual` slope."""
        some = np.flatnonzero(~repeat)
        some = some[:: len(some) // _MOST_ROWS + 1]
        sample, places = listed.take(some), len(listed.classes)
        others = classes - places
        features = np.zeros((3, places + bool(others), len(some)))
        features[0] = _options(sample, classes)
        features[1, :places], features[2, places:] = sample.sizes, 1
        hits = sample.classes == truth[some]
        chosen = np.where(hits.any(axis=0), hits.argmax(axis=0), places)
        slope, size_slope, others_logit = _fit_choice(features, chosen, np.array([usual, 0, np.log(max(others, 1))]))

        plain = np.array([0.0, 1, 0, 0, 0, 0])
        rough = cls(classes, max(slope, usual / 50), size_slope, others_logit, plain)
        ranked = listed.reordered(rough.tilt)
        signs = rough._signs(ranked, rough._shares(ranked), repeat)
        correction = _fit_choice(np.stack([0 * signs, signs], axis=1), (ranked.classes[0] == truth).astype(int), plain)
        return cls(classes, rough.slope, size_slope, others_logit, correction)

    def centred(self, listed: Shortlist, label: int, rate: float) -> Calibration:
        """Of two classes: shifted until the mean probability of the rarer one over these ranked rows is `rate`."""
        centred, repeat = self, np.zeros(len(listed.total), bool)
        size = listed.sizes[:, 0][listed.classes[:, 0] == label][0]
        for _ in range(4):
            mean = (centred.probabilities(listed, repeat)[0] * (listed.classes == label)).sum(axis=0).mean()
            centred = replace(centred, correction=centred.correction + np.eye(6)[3] * np.log(rate / mean) / size)
        return centred

    @property
    def tilt(self) -> float:
        """How much a class's log size adds to its score in ranking."""
        return self.size_slope / self.slope

    def _shares(self, listed: Shortlist) -> Array:
        places = places_for(self.classes)
        logits = self.slope * _options(listed, self.classes)
        logits[:places] += self.size_slope * listed.sizes[:places]
        logits[places:] += self.others_logit
        return _softmax(logits) + _TINY

    def _signs(self, listed: Shortlist, shares: Array, repeat: Array) -> Array:
        odds = np.log(shares[0] / shares[1:].sum(axis=0))
        return np.array([np.ones(len(odds)), odds, listed.scores[0], listed.sizes[0], repeat, repeat * odds])

    def probabilities(self, listed: Shortlist, repeat: Array) -> tuple[Array, Array]:
        """Of the listed classes, which must be ranked with `tilt`; and of each class that is not listed."""
        classes = self.classes
        places = places_for(classes)
        shares = self._shares(listed)
        odds = (self.correction[:, None] * self._signs(listed, shares, repeat)).sum(axis=0)
        first = np.maximum(1 / (1 + np.exp(-np.clip(odds, -30, 30))), (1 + 1e-9) / classes)
        rest = shares[1:] * ((1 - first) / shares[1:].sum(axis=0))
        rest[places - 1 :] /= max(classes - places, 1)
        # Where the correction takes the first below another, the others are levelled just enough to keep it first.
        even, highest = (1 - first) / (classes - 1), rest.max(axis=0)
        rest = even + (rest - even) * np.minimum(0.999 * (first - even) / np.maximum(highest - even, _TINY), 1)
        unlisted = rest[-1] if classes > places else np.zeros(len(first))
        more = len(listed.classes) - places
        return np.vstack([first, rest[: places - 1], *[np.minimum(unlisted, rest[places - 2])] * more]), unlisted


def _options(listed: Shortlist, classes: int) -> Array:
    """The scores of the shortlist proper, then the mean score of the other classes if there are any."""
    scores = listed.scores[: places_for(classes)]
    others = classes - len(scores)
    return np.vstack([scores, (listed.total - scores.sum(axis=0)) / others]) if others else scores
