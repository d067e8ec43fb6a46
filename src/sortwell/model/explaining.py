"""Why a model says what it says, in the user's own words."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sortwell.features.buckets import spell_date, spell_number
from sortwell.features.nearest import Nearest
from sortwell.features.part import Cells, take_cells
from sortwell.features.stacked import Stacked
from sortwell.features.views import Batch, Legend, Origin
from sortwell.learners import Clue
from sortwell.model.model import Model
from sortwell.model.shortlist import places_for
from sortwell.native import Array, Matrix

_SPARE_CLUES = 6
"""Times as many as are wanted, since character n-grams have no name."""


def column_importances(model: Model) -> list[dict[str, Any]]:
    """Each column's share of what the model relies on, largest first."""
    legend, shares = Legend(model.columns), np.zeros(len(model.columns))
    for member in model.blend.members:
        weights, own = member.scorer.importances(), np.zeros(len(shares))
        if isinstance(member.view, Stacked):  # A light column's features are small, so its weights count for less.
            own += np.diff(np.cumsum(weights)[legend.starts]) * member.view.weights
            weights[: 1 + legend.starts[-1]] = 0
        used = np.flatnonzero(weights)
        for origin, weight in zip(member.view.origins(used, legend), weights[used].tolist(), strict=True):
            for column in origin.columns:
                own[column] += weight / len(origin.columns)
        shares += member.share * own / (own.sum() or 1)
    shares /= shares.sum() or 1
    return [
        {"name": model.columns[at].name, "kind": model.columns[at].kind, "importance": float(shares[at])}
        for at in np.argsort(-shares, kind="stable")
    ]


def _clue_name(clue: Clue, origin: Origin, legend: Legend) -> str:
    name = legend.name(origin)
    if not (clue.split and name):
        return name
    value, high, gap = clue.split
    if origin.feature is not None:
        return f"not {name}" if gap else name
    is_date = legend.columns[origin.columns[0]].kind == "date"
    spelled = spell_date(value) if is_date else spell_number(float(f"{value:.6g}"))
    return f"{name} {spelled} or more" if high else f"{name} under {spelled}"


def strongest_features(model: Model, top: int) -> dict[str, list[dict[str, Any]]]:
    """For each class, by the learner that has most say among those with features to name."""
    legend, found = Legend(model.columns), {}
    members = sorted(model.blend.members, key=lambda member: -member.share)
    member, every = next((each, lists) for each in members if (lists := each.scorer.clues(_SPARE_CLUES * top + 20)))
    origins = iter(member.view.origins(np.array([clue.feature for clues in every for clue in clues], int), legend))
    for label, clues in zip(model.labels, every, strict=True):
        named: dict[str, float] = {}
        for clue in clues:
            named.setdefault(_clue_name(clue, next(origins), legend), clue.weight)
        found[label] = [{"name": name, "weight": weight} for name, weight in named.items() if name][:top]
    return found


@dataclass(frozen=True)
class Reasons:
    """`base` and the contributions add up to the score of the suggested class."""

    prediction: str
    probability: float
    score: float
    base: float
    contributions: dict[str, float]
    """Those that speak most for the class come first."""
    repeat: bool
    """Whether a labelled row had the same inputs."""

    def side(self, sign: int, top: int) -> list[dict[str, Any]]:
        """What spoke for the class, or against it."""
        found = [{"name": name, "value": value} for name, value in self.contributions.items() if sign * value > 0]
        return found[::sign][:top]


def reasons(model: Model, cells: Mapping[str, Cells], place: int = 0) -> list[Reasons]:
    """For each row's first suggestion, or that in another place."""
    found: dict[int, Reasons] = {}
    for part, rows in model.parts(cells):
        found |= zip(rows.tolist(), _reasons(part, take_cells(cells, rows), min(place, part.classes - 1)), strict=True)
    return [found[row] for row in range(len(found))]


def _reasons(model: Model, cells: Mapping[str, Cells], place: int) -> list[Reasons]:
    batch, legend = Batch.of(model.columns, cells), Legend(model.columns)
    matrices = [member.matrix(batch) for member in model.blend.members]
    found = model.suggest_for(batch, matrices, places_for(model.classes))
    classes = found.classes[place]
    rows = np.arange(len(classes))
    readings = [column.encoder.read(cells[column.name]) for column in model.columns]
    bases, sums = np.zeros(len(rows)), [defaultdict[str, float](float) for _ in rows]
    for member, matrix in zip(model.blend.members, matrices, strict=True):
        shares, base = member.scorer.contributions(matrix, classes)
        bases += member.weight * base
        used, which = np.unique(shares.columns, return_inverse=True)
        origins = member.view.origins(used, legend)
        for row, at, value in zip(
            shares.owners().tolist(), which.tolist(), (member.weight * shares.values).tolist(), strict=True
        ):
            columns, feature, name = origins[at]
            if name:
                sums[row][name] += value
            elif not columns:
                bases[row] += value
            else:
                named, otherwise = readings[columns[0]][row]
                names = named.get(-1 if feature is None else feature) or [otherwise]
                for words in names:
                    sums[row][legend.titled(columns[0], words)] += value / len(names)
    scores = model.blend.scores(matrices, rows)[rows, classes]
    figures = zip(
        classes.tolist(), found.ranked.chance_of(classes).tolist(), scores.tolist(), bases.tolist(), strict=True
    )
    return [
        Reasons(model.labels[label], chance, score, base, dict(sorted(own.items(), key=lambda pair: -pair[1])), repeat)
        for (label, chance, score, base), own, repeat in zip(figures, sums, found.repeat.tolist(), strict=True)
    ]


class Likeness:
    """Finds, among some rows, those most like others by the model's own features."""

    def __init__(self, model: Model, cells: Mapping[str, Cells]) -> None:
        self._model = model
        self._nearest = Nearest.of(self._matrix(cells))

    def _matrix(self, cells: Mapping[str, Cells]) -> Matrix:
        matrix = Stacked(self._model.column_weights)(Batch.of(self._model.columns, cells))
        return matrix.where(matrix.columns > 0)

    def __call__(self, cells: Mapping[str, Cells], top: int, barred: Array) -> tuple[Array, Array]:
        return self._nearest(self._nearest.ranked(self._matrix(cells)), top, barred)
