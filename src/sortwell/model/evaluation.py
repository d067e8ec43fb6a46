"""Measuring a model on a labelled table that it has not learnt from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.errors import ColumnError
from sortwell.model.examples import Target
from sortwell.model.labels import UNKNOWN, Classes
from sortwell.model.model import Inputs, Model
from sortwell.model.quality import Answers
from sortwell.options import LabelOptions
from sortwell.tables import Table


@dataclass(frozen=True)
class Exam:
    answers: Answers
    rows: pl.DataFrame
    """The labelled rows, to show as examples."""
    repeats: int
    """Rows whose inputs the model has learnt from."""


def examine(model: Model, table: Table, target: str, options: LabelOptions) -> Exam:
    inputs = Inputs(model, table)
    with progress.step("Evaluating"):
        frame = table.read()
        found = Target.of(frame, target, model.label_options(options), known=model.labels)
        given = found.cells.filter(found.labelled)
        if given.is_empty():
            raise ColumnError(f"Column {target!r} has no labelled rows to compare the model's suggestions with.")
        suggestions = model.suggest(inputs(frame, found.labelled))
    truth = model.known.number(given)
    unknown = given.filter(truth == UNKNOWN)
    others = Classes.of(unknown, model.known.exact)
    truth[truth == UNKNOWN] = model.classes + others.number(unknown)
    labels = [*model.labels, *others.labels]
    answers = Answers(labels, truth, suggestions.classes, suggestions.probabilities[0], np.arange(len(truth)))
    return Exam(answers, frame[inputs.names].filter(found.labelled), int(suggestions.repeat.sum()))
