"""Plots that say what to change next: the learning curve, and for two classes the precision-recall curve."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from markupsafe import Markup

from sortwell.model.choice import Curve
from sortwell.model.suggestions import Record
from sortwell.report.plotting import ACCENT, MAIN, QUIET, plot, share_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RECALLS = 0.5, 0.7, 0.8, 0.9, 0.95
_CURVE_POINTS = 200


def learning_plot(curve: list[dict[str, float]]) -> Markup:
    rows, top1 = ([point[key] for point in curve] for key in ("rows", "top1"))

    def draw(axes: Axes) -> None:
        share_axes(axes, "Labelled rows learnt from", "First suggestion is right", max(min(top1) - 0.05, 0))
        axes.set_xlim(0, 1.05 * rows[-1])
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.locator_params(axis="x", nbins=4)
        axes.plot(rows, top1, "o-", color=MAIN, linewidth=2)

    return plot("Accuracy against the count of labelled rows", draw)


@dataclass(frozen=True)
class Positives:
    """How well the positive one of two classes is found."""

    plot: Markup
    recall: float
    precision: float
    offers: list[tuple[float, float, float]]
    """Recall, precision and cut-off."""

    @classmethod
    def of(cls, record: Record, positive: int) -> Positives:
        new = record.take(~record.repeat)
        chance, truth = new.of_class(positive)
        curve, said = Curve.of(chance, truth), new.classes[0] == positive
        recall, precision = (float((said & truth).sum() / max(each.sum(), 1)) for each in (truth, said))

        def at(recalls: object) -> np.ndarray:
            return np.minimum(curve.recall.searchsorted(np.asarray(recalls)), len(curve.recall) - 1)

        def draw(axes: Axes) -> None:
            share_axes(axes, "Share of them found (recall)", "Right when suggested (precision)")
            axes.axhline(truth.mean(), color=QUIET, linestyle="--", linewidth=1)
            places = at(np.linspace(0.01, 1, _CURVE_POINTS))
            axes.plot(curve.recall[places], curve.precision[places], color=MAIN, linewidth=2)
            axes.plot(recall, precision, "o", color=ACCENT, clip_on=False)

        offers = list(zip(_RECALLS, curve.precision[at(_RECALLS)], curve.cutoffs[at(_RECALLS)], strict=True))
        return cls(plot("Precision against recall", draw), recall, precision, offers)
