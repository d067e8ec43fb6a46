"""What the decisions so far teach: a model, an order of the empty rows, and how many of them a fill could take."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sortwell.features.part import Cells
from sortwell.filling.cutoff import Cutoff, Sample
from sortwell.model import checking, training
from sortwell.model.clock import Clock
from sortwell.model.examples import Examples, gather
from sortwell.model.explaining import Likeness
from sortwell.model.model import Inputs, Model
from sortwell.model.suggestions import Suggestions
from sortwell.native import Array
from sortwell.options import Settings
from sortwell.reviewing.order import most_settling
from sortwell.reviewing.store import EMPTY, GIVEN, Store
from sortwell.tables import open_table

_MOST_COMPARED, _ROWS_AT_ONCE = 50_000, 20_000


def examples_in(store: Store, settings: Settings) -> Examples:
    """Only people's labels."""
    labels = pl.Series(store.target, store.cells, pl.String).set(pl.Series(store.states != GIVEN), None)
    frame = store.frame[store.inputs].with_columns(labels)
    kept = *settings.keep_label, *labels.unique().drop_nulls()
    source = store.table if store.target in store.table.columns else open_table(frame, store.table.options)
    return gather(
        source,
        store.target,
        replace(settings, keep_label=kept, kind={**settings.kind, store.target: "category"}),
        frame,
    )


@dataclass(frozen=True)
class Lesson:
    order: Array
    model: Model | None = None
    inputs: Inputs | None = None
    fillable: int = 0
    labelled: Array | None = None
    """The rows that `likeness` knows."""
    likeness: Likeness | None = None

    @classmethod
    def of(cls, store: Store, groups: Array, model: Model | None, precision: float) -> Lesson:
        empty = np.flatnonzero(store.states == EMPTY)
        given = np.flatnonzero(store.states == GIVEN)
        if model is None:
            return cls(empty[most_settling(groups[empty], None)])
        inputs = Inputs(model, store.table)

        def cells(rows: Array) -> dict[str, Cells]:
            return inputs(store.frame[inputs.names][rows])

        given = given[:: len(given) // _MOST_COMPARED + 1]
        likeness = Likeness(model, cells(given)) if len(given) else None
        # In pieces, so that the page never waits long for the interpreter.
        pieces = np.array_split(empty, len(empty) // _ROWS_AT_ONCE + 1)
        found = Suggestions.join([model.suggest(cells(rows)).first(2) for rows in pieces])
        fillable = int(Cutoff.choose(model.record, Sample.of(found), precision).passes(found).sum())
        return cls(empty[most_settling(groups[empty], found)], model, inputs, fillable, given, likeness)


def suspects(store: Store, settings: Settings) -> dict[int, str]:
    """The rows whose label looks wrong, worst first, each with the label that it looks like."""
    examples = examples_in(store, settings)
    found = checking.suspicions(training.plan(examples, Clock()))
    assert examples.places is not None
    worst = np.argsort(-found.score, kind="stable")[: np.count_nonzero(found.score >= checking.SUSPECT)]
    return {int(examples.places[at]): examples.classes.labels[found.suggested[at]] for at in worst}
