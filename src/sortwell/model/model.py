"""A trained model, and the suggestions that it makes."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import polars as pl

from sortwell import storage
from sortwell.errors import ColumnError, SortwellError
from sortwell.features.columns import Column, cells_of, identities, stack
from sortwell.features.part import Cells
from sortwell.learners import Scorer
from sortwell.model import archive
from sortwell.model.calibration import Calibration
from sortwell.model.labels import Classes
from sortwell.model.quality import Quality
from sortwell.model.shortlist import log_sizes, places_for, shortlist
from sortwell.native import Array, in_parallel, thread_count
from sortwell.options import LabelOptions, ReadOptions, refuse_unknown
from sortwell.tables import Converter, Table, open_table

_LEAST_CHUNK, _MOST_CHUNK = 500, 8_000
_RELIES = 0.7
"""A model relies on a column whose weight is this share of the largest."""


@dataclass(frozen=True)
class Suggestions:
    """The last axis of every array runs over the rows."""

    classes: Array
    probabilities: Array
    unlisted: Array
    """The probability of each class that is not among `classes`."""
    strength: Array
    """How far the first class's raw score rose. It is low for a row unlike any labelled one."""
    evidence: Array
    identity: Array
    repeat: Array
    """Whether a labelled row had the same inputs."""

    @classmethod
    def join(cls, chunks: Sequence[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        return cls(*(np.hstack([getattr(chunk, field.name) for chunk in chunks]) for field in fields(cls)))

    def take(self, rows: Array) -> "Suggestions":
        return Suggestions(*(array.take(rows, axis=-1) for array in vars(self).values()))

    def first(self, top: int) -> Self:
        return replace(self, classes=self.classes[:top].copy(), probabilities=self.probabilities[:top].copy())


@dataclass(frozen=True)
class Record:
    """How the model did on held-out rows, with each group of rows counted once. A fill takes its cut-off from this."""

    confidence: Array
    strength: Array
    right: Array
    repeat: Array
    share: float
    """Of the labelled rows, the share that gets into the record."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `sortwell.train` and `sortwell.load` give."""

    target: str
    known: Classes
    sizes: Array
    columns: list[Column]
    column_weights: Array
    scorer: Scorer
    calibration: Calibration
    seen: Array
    """The sorted identities of the labelled rows."""
    record: Record
    quality: Quality
    """On held-out rows."""
    learner: str
    language: str | None
    left_out: dict[str, str]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        shape = 1 + sum(column.encoder.width for column in self.columns), len(self.known.labels)
        if self.scorer.shape != shape or not len(self.sizes) == self.calibration.classes == shape[1]:
            raise ValueError("The parts of a model do not fit together.")

    def __repr__(self) -> str:
        return f"<Model of {self.target!r}: {self.classes} classes, {self.rows} rows, held-out top-1 {self.top1:.1%}>"

    @property
    def rows(self) -> int:
        return int(self.sizes.sum())

    @property
    def classes(self) -> int:
        return len(self.sizes)

    @property
    def labels(self) -> list[str]:
        return self.known.labels

    @property
    def top1(self) -> float:
        return self.quality.top1

    @property
    def top3(self) -> float:
        return self.quality.top3

    @property
    def table(self) -> pl.DataFrame:
        """Held-out precision and recall of each class."""
        return self.quality.table

    def to_json(self) -> dict[str, Any]:
        columns = zip(self.columns, self.column_weights.tolist(), strict=True)
        return {
            **{
                name: getattr(self, name)
                for name in ("target", "rows", "classes", "top1", "top3", "learner", "language")
            },
            "held_out_rows": self.quality.rows,
            "baseline_top1": self.quality.baseline_top1,
            "calibration_error": self.quality.calibration_error,
            "columns": [{"name": column.name, "kind": column.kind, "weight": weight} for column, weight in columns],
            "left_out": self.left_out,
            "spellings": self.known.spellings,
        }

    @cached_property
    def fingerprint(self) -> str:
        """Tells this model from others, in a ledger. Its held-out confidences depend on all that it learnt."""
        return hashlib.sha256(self.seen.tobytes() + self.record.confidence.tobytes()).hexdigest()[:16]

    def named(self) -> Self:
        """A copy to show to people, with names for labels that are codes."""
        shown = self.known.shown
        known = replace(self.known, labels=[shown(label) for label in self.labels])
        return replace(self, known=known, quality=self.quality.relabelled(shown))

    def label_options(self, given: LabelOptions) -> LabelOptions:
        """A placeholder that meant empty in training still does."""
        return LabelOptions((*given.empty_as, *self.settings["empty_as"]), given.keep_label)

    def save(self, address: storage.Address) -> None:
        archive.save(self, address)

    def predict(self, rows: Any, top: int = 3, **reading: Any) -> pl.DataFrame:
        """The rows plus `prediction_1`, `probability_1` and so on. They are a dict, a list of dicts, a frame or a path.

        >>> model.predict({"service": "Gents cut", "price": 18})["prediction_1"][0]  # doctest: +SKIP
        "Men's haircut"
        """
        refuse_unknown(reading, ReadOptions)
        table = open_table(rows, ReadOptions(**reading))
        self.check_room(table, top)
        frame = table.read()
        return frame.hstack(self.spell(self.suggest(Inputs(self, table)(frame), top), top))

    def check_room(self, table: Table, top: int) -> None:
        """Refuse to write predictions over columns that the table already has."""
        for name in table.columns:
            stem, _, place = name.rpartition("_")
            if stem in ("prediction", "probability") and place.isdecimal() and int(place) <= top:
                raise ColumnError(f"{table.name} already has a column {name!r}. Rename or delete it first.")

    def spell(self, suggestions: Suggestions, top: int) -> list[pl.Series]:
        """The columns that `predict` adds."""
        columns = []
        for place in range(min(top, self.classes)):
            columns.append(self.label_column(f"prediction_{place + 1}", suggestions.classes[place]))
            columns.append(pl.Series(f"probability_{place + 1}", suggestions.probabilities[place]))
        return columns

    def label_column(self, name: str, classes: Array) -> pl.Series:
        if len(classes) < 100:  # Starting a Polars query costs more than this loop.
            return pl.Series(name, [self.labels[at] for at in classes.tolist()], pl.String)
        return self._label_series.gather(classes).rename(name)

    @cached_property
    def _label_series(self) -> pl.Series:
        return pl.Series(self.labels)

    @cached_property
    def _log_sizes(self) -> Array:
        return log_sizes(self.sizes)

    @cached_property
    def _witnesses(self) -> list[bool]:
        """The columns that can be evidence. Numbers and dates cannot, where the model relies on text."""
        heavy = self.column_weights >= _RELIES * self.column_weights.max()
        on_text = any(column.kind == "text" and relied for column, relied in zip(self.columns, heavy, strict=True))
        return [column.kind in ("text", "category") or not on_text for column in self.columns]

    def suggest(self, cells: Mapping[str, Cells], top: int = 3) -> Suggestions:
        """At least the `top` likeliest classes of each row."""
        if top < 1:
            raise SortwellError(f"--top takes a whole number from 1 up, not {top}.")
        rows = len(cells[self.columns[0].name])
        size = (
            _MOST_CHUNK if rows < 2 * _LEAST_CHUNK else min(max(-(-rows // thread_count()), _LEAST_CHUNK), _MOST_CHUNK)
        )
        places = max(min(top, self.classes), places_for(self.classes))

        def chunk(first: int) -> Suggestions:
            parts = [column.encoder.encode(cells[column.name][first : first + size]) for column in self.columns]
            matrix, identity = stack(parts, self.column_weights), identities(parts)
            listed = shortlist(
                self.scorer, matrix, np.arange(matrix.height), places, self._log_sizes, self.calibration.tilt
            )
            repeat = self.seen.take(self.seen.searchsorted(identity), mode="clip") == identity
            evidence = np.any([part.evidence for part, can in zip(parts, self._witnesses, strict=True) if can], axis=0)
            probabilities, unlisted = self.calibration.probabilities(listed, repeat)
            strength = listed.scores[0] - self.scorer.offset
            return Suggestions(listed.classes, probabilities, unlisted, strength, evidence, identity, repeat)

        return Suggestions.join(in_parallel(chunk, range(0, max(rows, 1), size)))


class Inputs:
    """Takes a model's columns, by name, from the batches of one table."""

    def __init__(self, model: Model, table: Table) -> None:
        try:
            self._names = {column.name: table.column(column.name) for column in model.columns}
        except ColumnError as error:
            raise ColumnError(f"The model needs a column that is missing. {error}") from None
        self.names = list(self._names.values())
        self._convert = Converter({self._names[column.name]: column.kind for column in model.columns}, table.options)

    def __call__(self, frame: pl.DataFrame, rows: pl.Series | None = None) -> dict[str, Cells]:
        converted = self._convert(frame)
        return {
            name: cells_of(converted[there] if rows is None else converted[there].filter(rows))
            for name, there in self._names.items()
        }
