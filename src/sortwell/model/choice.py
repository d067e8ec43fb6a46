"""From calibrated probabilities to the order of suggestions: remembered labels, class weights, and a cut-off."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sortwell.errors import SortwellError, choices
from sortwell.model.labels import Classes, fold
from sortwell.native import Array
from sortwell.options import ModelOptions

NONE = -1
"""In place of a remembered class."""
_DOUBT = 3
"""So many rows' worth of doubt that a repeat has its twins' label."""


class Ranked(NamedTuple):
    """`[place, row]`"""

    classes: Array
    probabilities: Array
    unlisted: Array
    """The probability of each class that is not among `classes`."""

    def chance_of(self, labels: Array) -> Array:
        hits = self.classes == labels
        return np.where(hits.any(axis=0), (self.probabilities * hits).sum(axis=0), self.unlisted)


@dataclass(frozen=True)
class Choice:
    trust: float = 0.0
    """For a row that repeats labelled rows of one class: the share of the probability that goes straight to it."""
    leaning: Array | None = None
    """A factor for each class's probability, in ordering alone."""

    def __call__(self, ranked: Ranked, remembered: Array) -> Ranked:
        classes, probabilities, unlisted = ranked
        recalls = self.trust > 0 and bool((known := remembered != NONE).any())
        if recalls:
            trust = self.trust * known
            missing = known & (classes != remembered).all(axis=0)
            classes, probabilities = classes.copy(), probabilities.copy()
            classes[-1, missing], probabilities[-1, missing] = remembered[missing], unlisted[missing]
            spare = (ranked.probabilities[-1] - probabilities[-1]) * (1 - trust)
            probabilities = probabilities * (1 - trust) + (trust + spare) * (classes == remembered)
            unlisted = unlisted * (1 - trust)
        elif self.leaning is None:
            return ranked
        worth = probabilities if self.leaning is None else probabilities * self.leaning[classes]
        order = np.argsort(-worth, axis=0, kind="stable")
        return Ranked(np.take_along_axis(classes, order, 0), np.take_along_axis(probabilities, order, 0), unlisted)


def trust_in_twins(ranked: Ranked, remembered: Array, truth: Array) -> float:
    """The trust that gives these repeats the least squared error."""
    of_twins, of_truth = ranked.chance_of(remembered), ranked.chance_of(truth)
    squares = (ranked.probabilities**2).sum(axis=0)
    gain = ((remembered == truth) - of_truth - of_twins + squares).sum()
    spread = (1 - 2 * of_twins + squares).sum()
    return float(np.clip(gain / (spread + _DOUBT), 0, 0.999))


def agreed_labels(groups: Array, labels: Array, count: int) -> Array:
    """For each of `count` groups, the class that all of its rows have, or NONE."""
    agreed = np.full(count, NONE, np.int32)
    agreed[groups] = labels
    agreed[groups[agreed[groups] != labels]] = NONE
    return agreed


def class_number(classes: Classes, label: str, flag: str) -> int:
    for key in (str, fold):
        if key(label) in (keys := list(map(key, classes.labels))):
            return keys.index(key(label))
    raise SortwellError(f"{flag} names {label!r}, which is not a class. {choices(label, classes.labels)}")


@dataclass(frozen=True)
class Curve:
    """Recall and precision of the positive class, at every cut-off from the highest down."""

    cutoffs: Array
    recall: Array
    precision: Array

    @classmethod
    def of(cls, chance: Array, positive: Array) -> Curve:
        order = np.argsort(-chance, kind="stable")
        ends = np.flatnonzero(np.diff(chance[order], append=-1.0))
        hits, lowest = np.cumsum(positive[order])[ends], chance[order][ends]
        cutoffs = np.clip((lowest + np.append(lowest[1:], 0)) / 2, 1e-15, 1 - 1e-15)
        return cls(cutoffs, hits / max(positive.sum(), 1), hits / (ends + 1))


@dataclass(frozen=True)
class Demand:
    """What is asked of the positive one of two classes."""

    positive: int
    recall: float
    precision: float

    @classmethod
    def of(cls, options: ModelOptions, classes: Classes, sizes: Array) -> Demand | None:
        positive = positive_class(options.positive, classes, sizes)
        if not (options.min_recall or options.min_precision):
            return None
        if len(sizes) != 2:
            raise SortwellError(
                f"--min-recall and --min-precision are for two classes, and there are {len(sizes):,}. To favour rare "
                "classes, pass --class-weight balanced."
            )
        return cls(positive, options.min_recall or 0, options.min_precision or 0)

    def leaning(self, chance: Array, positive: Array, strict: bool = True) -> Array:
        """Factors that put the cut-off where these rows meet the demand; unless `strict`, where they come nearest."""
        curve = Curve.of(chance, positive)
        enough = np.flatnonzero(curve.recall >= self.recall) if curve.recall[-1] else np.zeros(1, int)
        at = enough[np.argmax(curve.precision[enough])]
        if len(met := enough[curve.precision[enough] >= self.precision]):
            at = met[np.argmax(curve.recall[met])] if self.precision else enough[0]
        elif strict:
            raise SortwellError(
                f"No cut-off gives a precision of {self.precision:.1%} on held-out rows. The most is "
                f"{curve.precision[at]:.1%}, at a recall of {curve.recall[at]:.1%}. Ask for less, or label more rows."
            )
        return np.array([1 - curve.cutoffs[at] if label == self.positive else curve.cutoffs[at] for label in (0, 1)])


def positive_class(label: str | None, classes: Classes, sizes: Array) -> int:
    return len(sizes) - 1 - int(np.argmin(sizes[::-1])) if label is None else class_number(classes, label, "--positive")
