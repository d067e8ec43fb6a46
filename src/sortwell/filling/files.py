"""Filling a file or a frame, and undoing that. Each gives an editor, which `tables.save` runs over the batches."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell.filling import history
from sortwell.filling.cutoff import Cutoff, Sample
from sortwell.filling.outcome import Outcome
from sortwell.model import marks
from sortwell.model.examples import Target
from sortwell.model.labels import fold
from sortwell.model.model import Inputs, Model
from sortwell.model.suggestions import Suggestions
from sortwell.native import Array
from sortwell.options import FillOptions, LabelOptions
from sortwell.tables import Edit, Table


class Targets:
    """Reads the target column of each batch in turn, minding the cells that the table has locked."""

    def __init__(self, table: Table, target: str, model: Model, options: LabelOptions) -> None:
        self._name, self._known = target, model.labels
        self._options = model.label_options(options)
        self.locked = np.array(sorted(table.locked(target) if target in table.columns else ()), np.int64)
        self.rows = 0

    def __call__(self, batch: pl.DataFrame) -> Target:
        first, self.rows = self.rows, self.rows + batch.height
        here = self.locked[(self.locked >= first) & (self.locked < self.rows)] - first
        return Target.of(batch, self._name, self._options, here.tolist(), self._known)


@dataclass(frozen=True)
class Look:
    """What a first pass over the rows shows. It adds up across batches."""

    rows: int
    sample: Sample
    extra: frozenset[str]
    """The marks that only some files need."""

    def __add__(self, other: Look) -> Look:
        return Look(self.rows + other.rows, self.sample + other.sample, self.extra | other.extra)


class FileFill:
    """Once it has been given the sum of a `look` at every batch, it edits the batches."""

    def __init__(self, table: Table, target: str, model: Model, labels: LabelOptions, options: FillOptions) -> None:
        self._model, self._target, self._refill = model, target, options.refill
        self._inputs = Inputs(model, table)
        self._targets = Targets(table, target, model, labels)
        self._extra = frozenset(name for name in (marks.WAS, marks.REJECTED) if name in table.columns)
        self.outcome = Outcome(options.precision, locked=len(self._targets.locked))

    def look(self, batch: pl.DataFrame) -> Look:
        found = self._targets(batch)
        needs = {marks.WAS: found.empty & found.cells.is_not_null(), marks.REJECTED: _cleared(batch, found)}
        sample = Sample.of(self._model.suggest(self._inputs(batch, found.empty)))
        return Look(batch.height, sample, frozenset(name for name, rows in needs.items() if rows.any()))

    def settle(self, seen: Look) -> None:
        self._extra, self._targets.rows = self._extra | seen.extra, 0
        self.cutoff = Cutoff.choose(self._model.record, seen.sample, self.outcome.precision)

    def __call__(self, batch: pl.DataFrame) -> Edit:
        found = self._targets(batch)
        suggestions = self._model.suggest(self._inputs(batch, found.empty))
        rejected = history.rejections(batch, _cleared(batch, found))
        sure = self.cutoff.passes(suggestions)
        barred = sure & self._barred(suggestions, rejected.filter(found.empty))
        self.outcome.count(suggestions, self.cutoff, sure & ~barred, barred)

        # A row that the model filled before keeps its record until a person changes its value.
        own = marks.own_fills(batch, self._target)
        confirmed = marks.status_of(batch) == "confirmed"
        keeps = (own | confirmed) & ~found.empty
        self.outcome.filled_before += int(own.sum())
        rows = found.empty.arg_true()

        def column(old: pl.Series, new: pl.Series) -> pl.Series:
            return old.set(~keeps, None).scatter(rows, new).rename(new.name)

        statuses = pl.Series(marks.STATUS, ["no_evidence", "unsure", "filled"])
        status = column(marks.status_of(batch), statuses.gather(suggestions.evidence + 1 * (sure & ~barred)))
        added = [status.fill_null("given")]
        blind = pl.Series(~suggestions.evidence)
        confidence = pl.Series(marks.CONFIDENCE, np.floor(suggestions.probabilities[0] * 1e4) / 1e4)
        added.append(column(history.confidences(batch), confidence.set(blind, None)))
        for place, name in enumerate(marks.SUGGESTIONS):
            labels = pl.Series(name, dtype=pl.String).clear(len(rows))
            if place < self._model.classes:
                labels = self._model.label_column(name, suggestions.classes[place]).set(blind, None)
            added.append(column(marks.text_of(batch, name), labels))
        change = found.empty & (added[0] == "filled")
        if marks.WAS in self._extra:
            was = found.cells.set(~change, None).filter(found.empty).rename(marks.WAS)
            added.append(column(marks.text_of(batch, marks.WAS), was))
        if marks.REJECTED in self._extra:
            added.append(rejected)
        return Edit(pl.DataFrame(added), self._target, change, added[2])

    def _barred(self, suggestions: Suggestions, rejected: pl.Series) -> Array:
        barred = np.zeros(len(rejected), bool)
        if not self._refill:
            for row, cell in zip(rejected.is_not_null().arg_true(), rejected.drop_nulls(), strict=True):
                label = self._model.labels[suggestions.classes[0, row]]
                barred[row] = fold(label) in map(fold, history.rejected_values(cell))
        return barred


def _cleared(batch: pl.DataFrame, found: Target) -> pl.Series:
    return found.empty & (marks.status_of(batch) == "filled")


@dataclass
class FileUndo:
    """Empties the cells that are still the model's own, and records each as a rejection."""

    target: str | None
    restored: int = 0
    kept: int = 0
    """Fills that a person has changed, cleared or confirmed since."""

    def __call__(self, batch: pl.DataFrame) -> Edit:
        status = marks.status_of(batch)
        was_filled = (status == "filled") | (
            (status == "confirmed") & marks.text_of(batch, marks.CONFIDENCE).is_not_null()
        )
        own = marks.own_fills(batch, self.target) if self.target else pl.repeat(False, batch.height, eager=True)
        self.restored += int(own.sum())
        self.kept += int((was_filled & ~own).sum())
        added = [marks.text_of(batch, marks.STATUS).set(own, "unsure"), history.rejections(batch, own)]
        was = marks.text_of(batch, marks.WAS)
        if marks.WAS in batch.columns:
            added.append(was.set(own, None))
        return Edit(pl.DataFrame(added), self.target, own, was)
