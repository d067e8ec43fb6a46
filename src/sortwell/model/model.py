"""A trained model, and how it is asked."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl

from sortwell import storage
from sortwell.errors import ColumnError, SortwellError
from sortwell.features.columns import Column, cells_of, identities
from sortwell.features.embeddings import Embedded
from sortwell.features.part import Cells
from sortwell.features.views import Batch
from sortwell.model import archive
from sortwell.model.blend import Blend
from sortwell.model.calibration import Calibration
from sortwell.model.choice import NONE, Choice, Demand, Ranked, positive_class
from sortwell.model.labels import Classes
from sortwell.model.quality import Quality
from sortwell.model.ranges import Quantity
from sortwell.model.shortlist import log_sizes, places_for, shortlist
from sortwell.model.suggestions import Record, Suggestions
from sortwell.native import Array, Matrix, in_parallel, thread_count
from sortwell.options import LabelOptions, ModelOptions, ReadOptions, refuse_unknown
from sortwell.tables import Converter, Kind, Table, open_table

_LEAST_CHUNK, _MOST_CHUNK = 500, 8_000
_RELIES = 0.7
"""A model relies on a column whose weight is this share of the largest."""


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """What `sortwell.train` and `sortwell.load` give."""

    target: str
    known: Classes
    sizes: Array
    columns: list[Column]
    column_weights: Array
    blend: Blend
    calibration: Calibration
    choice: Choice
    seen: Array
    """The sorted identities of the labelled rows."""
    seen_labels: Array
    """The class of each, where its rows agree."""
    record: Record
    quality: Quality
    """On held-out rows."""
    trials: list[dict[str, Any]]
    """What tuning tried, with figures from rows that `quality` leaves out."""
    selected: list[dict[str, Any]]
    """The features that mRMR picked, if it was asked to."""
    quantity: Quantity | None
    language: str | None
    left_out: dict[str, str]
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        counts = {len(self.known.labels), len(self.sizes), self.calibration.classes}
        counts |= {member.scorer.shape[1] for member in self.blend.members}
        if (
            len(counts) > 1
            or self.seen.shape != self.seen_labels.shape
            or len(self.column_weights) != len(self.columns)
        ):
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
    def kinds(self) -> dict[str, Kind]:
        """The columns that it needs."""
        return {column.name: column.kind for column in self.columns}

    @property
    def learner(self) -> str:
        return "+".join(dict.fromkeys(member.learner for member in self.blend.members))

    @property
    def encoder(self) -> str | None:
        """The sentence encoder that predicting needs."""
        return next((each.view.name for each in self.blend.members if isinstance(each.view, Embedded)), None)

    @property
    def goals(self) -> list[dict[str, Any]]:
        """Each figure that `good_enough` asked for, and what held-out rows gave."""
        reached = {name: getattr(self.quality, name) or 0.0 for name in self.settings["good_enough"]}
        return [
            {"metric": name, "wanted": wanted, "reached": reached[name], "met": reached[name] >= wanted}
            for name, wanted in self.settings["good_enough"].items()
        ]

    @property
    def straddled(self) -> list[dict[str, Any]]:
        """Where it answers in bands: the buckets that an edge falls inside, with their labelled rows in each band."""
        return []

    @property
    def positive(self) -> int:
        return positive_class(self.settings["positive"], self.known, self.sizes)

    @property
    def cutoff(self) -> float | None:
        """Of two classes: the probability from which the positive one is suggested."""
        leaning = np.ones(2) if self.choice.leaning is None else self.choice.leaning
        return float(1 - leaning[self.positive] / leaning.sum()) if self.classes == 2 else None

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
            "encoder": self.encoder,
            "cutoff": self.cutoff,
            "goals": self.goals,
            "straddled": self.straddled,
            "selected": self.selected,
            "trials": self.trials,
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

    def adjusted(self, options: ModelOptions) -> Self:
        """With its encoder in another place, or with another cut-off."""
        model = self
        settings = self.settings | {name: getattr(options, name) for name in options.given()}
        if options.embeddings and self.encoder:
            members = [
                replace(each, view=replace(each.view, name=options.embeddings))
                if isinstance(each.view, Embedded)
                else each
                for each in self.blend.members
            ]
            model = replace(model, blend=Blend(members))
        for member in model.blend.members:
            if isinstance(member.view, Embedded):
                member.view.encoder()
        if demand := Demand.of(replace(options, positive=settings["positive"]), self.known, self.sizes):
            leaning = demand.leaning(*self.record.take(~self.record.repeat).of_class(demand.positive))
            model = replace(model, choice=replace(self.choice, leaning=leaning))
        return replace(model, settings=settings) if options.given() else model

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
        return frame.hstack(self.predictions(Inputs(self, table)(frame), top))

    def check_room(self, table: Table, top: int) -> None:
        """Refuse to write predictions over columns that the table already has."""
        for name in table.columns:
            stem, _, place = name.rpartition("_")
            if stem in ("prediction", "probability") and place.isdecimal() and int(place) <= top:
                raise ColumnError(f"{table.name} already has a column {name!r}. Rename or delete it first.")

    def predictions(self, cells: Mapping[str, Cells], top: int) -> list[pl.Series]:
        """The columns that `predict` adds."""
        return self.spell(self.suggest(cells, top), top)

    def parts(self, cells: Mapping[str, Cells]) -> Iterator[tuple[Model, Array]]:
        """The models that answer for these rows, each with its rows."""
        yield self, np.arange(len(cells[self.columns[0].name]))

    def spell(self, suggestions: Suggestions, top: int) -> list[pl.Series]:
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
        pairs = zip(self.columns, self.column_weights, strict=True)
        return [bool(weight) and (column.kind in ("text", "category") or not on_text) for column, weight in pairs]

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
            batch = Batch.of(self.columns, {name: column[first : first + size] for name, column in cells.items()})
            return self.suggest_for(batch, [member.matrix(batch) for member in self.blend.members], places)

        return Suggestions.join(in_parallel(chunk, range(0, max(rows, 1), size)))

    def suggest_for(self, batch: Batch, matrices: Sequence[Matrix], places: int) -> Suggestions:
        identity, offset = identities(batch.parts), self.blend.offset
        scores, rows = partial(self.blend.scores, matrices), np.arange(len(identity))
        listed = shortlist(scores, offset, rows, places, self._log_sizes, self.calibration.tilt)
        nearest = np.minimum(self.seen.searchsorted(identity), len(self.seen) - 1)
        repeat = self.seen[nearest] == identity
        ranked = Ranked(listed.classes, *self.calibration.probabilities(listed, repeat))
        ranked = self.choice(ranked, np.where(repeat, self.seen_labels[nearest], NONE))
        evidence = np.any(
            [part.evidence for part, can in zip(batch.parts, self._witnesses, strict=True) if can], axis=0
        )
        return Suggestions(*ranked, listed.scores[0] - offset, evidence, identity, repeat, np.zeros(len(rows), bool))


class Inputs:
    """Takes a model's columns, by name, from the batches of one table."""

    def __init__(self, model: Model, table: Table) -> None:
        try:
            self._names = {name: table.column(name) for name in model.kinds}
        except ColumnError as error:
            raise ColumnError(f"The model needs a column that is missing. {error}") from None
        self.names = list(self._names.values())
        self._convert = Converter({self._names[name]: kind for name, kind in model.kinds.items()}, table.options)

    def __call__(self, frame: pl.DataFrame, rows: pl.Series | None = None) -> dict[str, Cells]:
        converted = self._convert(frame)
        return {
            name: cells_of(converted[there] if rows is None else converted[there].filter(rows))
            for name, there in self._names.items()
        }
