"""Measuring a model on a labelled table that it has not learnt from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.errors import ColumnError
from sortwell.model.examples import Target
from sortwell.model.labels import UNKNOWN, Classes
from sortwell.model.model import Inputs, Model
from sortwell.model.quality import Answers, Quality
from sortwell.model.rollup import Rolled
from sortwell.model.suggestions import Suggestions
from sortwell.options import LabelOptions
from sortwell.tables import Converter, Table


@dataclass(frozen=True)
class Exam:
    answers: Answers
    rows: pl.DataFrame
    """The labelled rows, to show as examples."""
    repeats: int
    """Rows whose inputs the model has learnt from."""
    fine: dict[str, float] | None


def examine(model: Model, table: Table, target: str, options: LabelOptions) -> Exam:
    inputs = Inputs(model, table)
    with progress.step("Evaluating"):
        frame = table.read()
        found = Target.of(frame, target, model.label_options(options), known=model.labels)
        given = found.cells.filter(found.labelled)
        if given.is_empty():
            raise ColumnError(f"Column {target!r} has no labelled rows to compare the model's suggestions with.")
        cells = inputs(frame, found.labelled)
        suggestions, fine = model.suggest(cells), None
    if isinstance(model, Rolled):
        quality = Quality.of(_answers(model.fine, given, model.fine.suggest(cells)), model.fine.sizes)
        fine = {"top1": quality.top1, "top3": quality.top3}
        given = _coarse(model, given, table, frame.filter(found.labelled))
    answers = _answers(model, given, suggestions)
    return Exam(answers, frame[inputs.names].filter(found.labelled), int(suggestions.repeat.sum()), fine)


def _answers(model: Model, given: pl.Series, suggestions: Suggestions) -> Answers:
    truth = model.known.number(given)
    unknown = given.filter(truth == UNKNOWN)
    others = Classes.of(unknown, model.known.exact)
    truth[truth == UNKNOWN] = model.classes + others.number(unknown)
    labels = [*model.labels, *others.labels]
    return Answers(labels, truth, suggestions.classes, suggestions.probabilities[0], np.arange(len(truth)))


def _coarse(model: Rolled, given: pl.Series, table: Table, frame: pl.DataFrame) -> pl.Series:
    """Each row's true group. For a band, the row's own number has the last word, if the table holds it."""
    grouping, names = model.grouping, pl.Series(model.grouping.labels)
    coarse = given.replace({label: grouping.group_of(label) or label for label in given.unique()})
    fine = model.fine.known.number(given)
    coarse = coarse.scatter(np.flatnonzero(fine >= 0), names.gather(grouping.groups(fine[fine >= 0])))
    if grouping.limits is not None and model.quantity and (column := model.quantity.column) in table.columns:
        numbers = Converter({column: "number"}, table.options)(frame)[column].to_numpy()
        known = np.flatnonzero(~np.isnan(numbers))
        coarse = coarse.scatter(known, names.gather(grouping.limits.searchsorted(numbers[known], "right")))
    return coarse
