"""Labels that are probably wrong, and classes that are probably one, by models that never saw the rows they judge."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.model.calibration import Calibration
from sortwell.model.shortlist import Shortlist, places_for, shortlist
from sortwell.model.training import Plan
from sortwell.native import Array

_ALIKE = 0.3
"""Two classes look like one where, on average, this share of each is taken for the other. Chance gives a half."""
SUSPECT = 0.4
"""The score from which a label is called wrong."""
_LEAST_ROWS = 5
_DOUBT = 5.0
"""The gap in log-odds, between the best class and the given one, at which a row scores a half."""


@dataclass(frozen=True)
class Suspicions:
    """For each labelled row."""

    suggested: Array
    probability: Array
    score: Array
    """From 0 to 1."""


def suspicions(plan: Plan) -> Suspicions:
    job, labels = plan.job, plan.job.examples.labels
    folds = [np.flatnonzero(job.folds.fold == number) for number in np.unique(job.folds.fold)]
    given = np.zeros(len(labels))
    sizes = np.zeros(len(labels))
    judged = np.zeros(len(labels), bool)

    def run(held: Array) -> Shortlist:
        others = np.setdiff1d(np.arange(len(labels)), held)
        fit = job.fit(plan.recipe, others, advance=advance)
        sizes[held] = fit.log_sizes[labels[held]]
        judged[held] = np.isin(labels[held], labels[others])

        def scores(rows: Array) -> Array:
            found = fit.scores(rows)
            given[rows] = found[np.arange(len(rows)), labels[rows]]
            return found

        return shortlist(scores, fit.blend.offset, held, places_for(job.classes), fit.log_sizes)

    with progress.step("Judging every row", len(folds)) as advance:
        listed = Shortlist.join(job.each(run, folds, plan.recipe)).take(np.argsort(np.concatenate(folds)))
    new = np.zeros(len(labels), bool)
    calibration = Calibration.fit(listed, labels, new, job.classes, plan.recipe.slope)
    listed = listed.reordered(calibration.tilt)
    gap = calibration.slope * (listed.scores[0] - given) + calibration.size_slope * (listed.sizes[0] - sizes)
    # A class that no other fold has cannot be suggested, so its rows cannot be judged.
    gap = np.maximum(gap, 0) * (judged & (listed.classes[0] != labels))
    return Suspicions(listed.classes[0], calibration.probabilities(listed, new)[0][0], gap / (gap + _DOUBT))


def alike_classes(labels: Array, suggested: Array, names: list[str]) -> list[dict[str, Any]]:
    """The pairs that are hardest to tell apart come first."""
    pairs, counts = np.unique(np.column_stack([labels, suggested]), axis=0, return_counts=True)
    taken = {(given, said): count for (given, said), count in zip(pairs.tolist(), counts.tolist(), strict=True)}
    found = []
    for a, b in sorted({(min(pair), max(pair)) for pair in taken if pair[0] != pair[1]}):
        sides = [(taken.get((one, other), 0), taken.get((one, one), 0)) for one, other in ((a, b), (b, a))]
        if min(map(sum, sides)) >= _LEAST_ROWS:
            overlap = sum(wrong / (wrong + right) for wrong, right in sides) / 2
            if overlap >= _ALIKE:
                found.append({"classes": [names[a], names[b]], "overlap": overlap, "rows": sides[0][0] + sides[1][0]})
    return sorted(found, key=lambda pair: -pair["overlap"])
