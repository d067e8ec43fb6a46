"""How well suggestions match the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from sortwell.native import Array

CALIBRATION_BINS = 15
_MOST_CONFUSED = 10


@dataclass(frozen=True)
class Answers:
    """Suggestions for rows whose class is known."""

    labels: Sequence[str]
    """The model's classes, then any that only these rows have."""
    truth: Array
    suggested: Array
    """`[place, row]`"""
    confidence: Array
    rows: Array
    """Each answer's place among the labelled rows."""
    recorded: Array | None = None
    """In training: the same for each row of the model's record."""

    @property
    def right(self) -> Array:
        return self.suggested[0] == self.truth  # type: ignore[no-any-return]

    def chance_of(self, label: int) -> Array:
        """Where there are two classes."""
        return np.where(self.suggested[0] == label, self.confidence, 1 - self.confidence)


def calibration_bins(confidence: Array, right: Array) -> tuple[Array, Array, Array]:
    """For each bin of confidence: its rows, their summed confidence, and how many were right."""
    bins = np.minimum((confidence * CALIBRATION_BINS).astype(int), CALIBRATION_BINS - 1)
    rows, said, hits = (np.bincount(bins, each, CALIBRATION_BINS) for each in (None, confidence, right))
    return rows, said, hits


@dataclass(frozen=True)
class Quality:
    rows: int
    top1: float
    top3: float
    baseline_top1: float
    """Of always guessing the commonest class."""
    baseline_top3: float
    macro_f1: float
    weighted_f1: float
    calibration_error: float
    auc: float | None
    per_class: dict[str, dict[str, float]]
    confused: list[dict[str, Any]]
    """The commonest mistakes, as `given`, `suggested` and `rows`."""

    @classmethod
    def of(cls, answers: Answers, sizes: Array) -> Quality:
        """`sizes` are the counts of the model's classes in its training rows."""
        truth, count = answers.truth, len(answers.labels)
        support = np.bincount(truth, minlength=count)
        said = np.bincount(answers.suggested[0], minlength=count)
        hits = np.bincount(truth[answers.right], minlength=count)
        present = np.flatnonzero(support + said)
        precision, recall = hits / np.maximum(said, 1), hits / np.maximum(support, 1)
        f1 = 2 * hits[present] / (support + said)[present]
        commonest = support[np.argsort(-sizes, kind="stable")[:3]] / len(truth)
        _, confident, right = calibration_bins(answers.confidence, answers.right)
        figures = zip(present.tolist(), *(each[present].tolist() for each in (precision, recall, support)), strict=True)
        return cls(
            rows=len(truth),
            top1=float(answers.right.mean()),
            top3=float((answers.suggested[:3] == truth).any(axis=0).mean()),
            baseline_top1=float(commonest[0]),
            baseline_top3=float(commonest.sum()),
            macro_f1=float(f1.mean()),
            weighted_f1=float(np.average(f1, weights=support[present])),
            calibration_error=float(np.abs(confident - right).sum() / len(truth)),
            auc=_auc(answers) if len(sizes) == count == 2 and support.all() else None,
            per_class={answers.labels[at]: {"precision": p, "recall": r, "support": n} for at, p, r, n in figures},
            confused=_confused(answers),
        )

    def relabelled(self, shown: Callable[[str], str]) -> Self:
        confused = [pair | {side: shown(pair[side]) for side in ("given", "suggested")} for pair in self.confused]
        return replace(self, per_class={shown(name): each for name, each in self.per_class.items()}, confused=confused)

    @property
    def table(self) -> pl.DataFrame:
        """A row for each class."""
        return pl.DataFrame([{"label": label, **figures} for label, figures in self.per_class.items()])


def _confused(answers: Answers) -> list[dict[str, Any]]:
    labels = answers.labels
    pairs, counts = np.unique((answers.truth * len(labels) + answers.suggested[0])[~answers.right], return_counts=True)
    return [
        {
            "given": labels[pairs[at] // len(labels)],
            "suggested": labels[pairs[at] % len(labels)],
            "rows": int(counts[at]),
        }
        for at in np.argsort(-counts, kind="stable")[:_MOST_CONFUSED]
    ]


def _auc(answers: Answers) -> float:
    ranks = pl.Series(answers.chance_of(1)).rank().to_numpy()
    positives = int(answers.truth.sum())
    pairs = positives * (len(ranks) - positives)
    return float((ranks[answers.truth == 1].sum() - positives * (positives + 1) / 2) / pairs)
