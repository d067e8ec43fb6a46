"""What a model's confidence is worth: how much can be filled at a precision, and whether it means what it says."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from sortwell.filling.cutoff import Threshold, rows_needed
from sortwell.model.quality import Answers, calibration_bins
from sortwell.model.suggestions import Record
from sortwell.report.plotting import ACCENT, MAIN, QUIET, plot, share_axes
from sortwell.report.wording import as_asked

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_USUAL_PRECISIONS = 0.9, 0.95, 0.98, 0.99
_CURVE_POINTS = 150


@dataclass(frozen=True)
class Offer:
    """What asking for one precision gives on the rows of a record."""

    precision: float
    share: float
    threshold: Threshold
    rows_needed: int


def record_of(answers: Answers) -> Record:
    """Answers keep no strengths, so only their confidence decides."""
    rows = len(answers.truth)
    return Record(
        answers.suggested[:1], answers.confidence[None], answers.truth, np.zeros(rows), np.zeros(rows, bool), 1
    )


def offers(record: Record, asked: float, factor: float) -> dict[float, Offer]:
    """For the usual precisions and the asked one, with `factor` times the odds of a mistake."""
    new, found = ~record.repeat, {}
    for precision in sorted({*_USUAL_PRECISIONS, asked}):
        threshold = Threshold.find(record, new, precision, factor)
        passes = threshold.clears(record.confidence, record.strength)
        found[precision] = Offer(precision, float(passes[new].mean()), threshold, rows_needed(precision))
    return found


def trade_off_plot(record: Record, asked: Offer) -> Markup:
    confidence, right = record.confidence[~record.repeat], record.right[~record.repeat]
    rows = len(right)
    precision = np.cumsum(right[np.argsort(-confidence, kind="stable")]) / np.arange(1, rows + 1)
    # The first few rows swing between none right and all right, which says nothing.
    places = np.unique(np.linspace(rows // 50, rows - 1, _CURVE_POINTS).astype(int))
    lowest = max(math.floor(min(precision[places].min(), asked.precision) * 20 - 0.5) / 20, 0)

    def draw(axes: Axes) -> None:
        share_axes(axes, "Share filled, surest rows first", "Share of those that are right", lowest)
        axes.axhline(asked.precision, color=ACCENT, linestyle="--", linewidth=1)
        label = f"{as_asked(asked.precision)} asked"
        axes.annotate(label, (0, asked.precision), (6, -14), textcoords="offset points", color=ACCENT)
        axes.plot((places + 1) / rows, precision[places], color=MAIN, linewidth=2)
        if asked.share:
            axes.plot(asked.share, precision[round(asked.share * rows) - 1], "o", color=ACCENT, clip_on=False)

    return plot("Precision against the share of rows filled", draw)


def calibration_plot(record: Record) -> Markup:
    rows, said, hits = calibration_bins(record.confidence[~record.repeat], record.right[~record.repeat])
    rows, said, hits = (each[rows > 0] for each in (rows, said, hits))

    def draw(axes: Axes) -> None:
        share_axes(axes, "How sure the model said it was", "How often it was right")
        axes.plot([0, 1], [0, 1], color=QUIET, linestyle="--", linewidth=1)
        areas = 10 + 130 * np.sqrt(rows / rows.max())
        axes.scatter(said / rows, hits / rows, areas, color=MAIN, alpha=0.8, linewidths=0, clip_on=False, zorder=3)

    return plot("How often the model was right against how sure it was", draw)
