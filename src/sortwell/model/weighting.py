"""How much each row counts in learning. Measuring and calibrating count every row alike, so rates stay real."""

import numpy as np

from sortwell.model.choice import class_number
from sortwell.model.examples import Examples
from sortwell.native import Array


def class_weights(examples: Examples) -> Array | None:
    asked, sizes = examples.settings.class_weight, examples.sizes
    if isinstance(asked, str):
        return np.asarray(sizes.mean() / sizes)
    if not asked:
        return None
    weights = np.ones(len(sizes))
    for label, weight in asked.items():
        weights[class_number(examples.classes, label, "--class-weight")] = weight
    return weights


def undersampled(labels: Array, ratio: float, seed: int) -> Array:
    """True for a random part of each class, at most `ratio` times the size of the median class, or the rarer of two."""
    sizes = np.bincount(labels)
    most = round(max(ratio, 1 / ratio) * np.sort(sizes)[(len(sizes) - 1) // 2])
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    kept = np.zeros(len(labels), bool)
    kept[order[np.arange(len(order)) - labels[order].searchsorted(labels[order]) < most]] = True
    return kept


def row_weights(examples: Examples) -> Array | None:
    """Those above 0 have a mean of 1. None if all are 1."""
    settings = examples.settings
    labels = examples.labels
    by_class = class_weights(examples)
    if examples.weights is None and by_class is None and not settings.undersample:
        return None
    weights = np.ones(len(labels)) if examples.weights is None else examples.weights / examples.weights.max()
    if settings.undersample:
        kept = undersampled(labels, settings.undersample, settings.seed)
        if by_class is not None:  # Undersampling has done part of their work.
            by_class = by_class * examples.sizes / np.bincount(labels[kept])
        weights = weights * kept
    if by_class is not None:
        weights = weights * by_class[labels]
    return np.asarray(weights / weights[weights > 0].mean())
