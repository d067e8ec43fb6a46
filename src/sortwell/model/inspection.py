"""What a user should know about a table before training on it."""

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from sortwell import progress
from sortwell.errors import ColumnError
from sortwell.features.columns import cells_of
from sortwell.features.part import Cells
from sortwell.model.examples import Target, choose_columns, is_exact, kinds_of, resolve
from sortwell.model.labels import Classes
from sortwell.model.leaks import blank, gives_away, leaks_into_fill
from sortwell.native import Array
from sortwell.options import Settings
from sortwell.result import Result, hidden
from sortwell.tables import Converter, Table, as_text

_MIRRORS_UP_TO = 3
"""A text column with more values than this many for each class is content that repeats, not a copy of the target."""


@dataclass
class Inspection(Result):
    source: str
    rows: int
    read_as: dict[str, str]
    columns: list[dict[str, Any]]
    """`name`, `kind`, `missing` (a count), `distinct`, `example`, and why it is `left_out`, if it is."""
    table: pl.DataFrame = hidden()
    target: str | None = None
    labelled: int | None = None
    empty: int | None = None
    classes: int | None = None
    class_sizes: dict[str, int] = field(default_factory=dict)
    """Largest first."""
    spellings: dict[str, list[str]] = field(default_factory=dict)
    duplicates: int = 0
    """Rows whose inputs an earlier row has too."""
    conflicts: int = 0
    """Sets of equal inputs that have several labels."""
    leaks: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    cells: dict[str, Cells] = hidden()
    """The columns that a model would use: in the labelled rows if there is a target, else in all."""
    labels: list[str] | None = hidden()


def inspect(table: Table, target: str | None, settings: Settings) -> Inspection:
    target, settings = target and table.column(target), resolve(table, settings)
    with progress.step("Reading"):
        frame = table.read()
    kinds = kinds_of(table, frame.select(table.columns), settings)
    if target:
        kinds[target] = "category"
    used, left_out = choose_columns({name: kind for name, kind in kinds.items() if name != target}, settings)
    converted = Converter(used, table.options)(frame)
    columns: list[dict[str, Any]] = []
    for name, kind in kinds.items():
        missing = converted[name].is_null() if used.get(name) in ("number", "date") else blank(frame[name])
        present = as_text(frame[name]).filter(~missing)
        facts = {"missing": int(missing.sum()), "distinct": present.n_unique(), "example": present.first()}
        columns.append({"name": name, "kind": used.get(name, kind), **facts, "left_out": left_out.get(name)})
    found = Inspection(table.name, frame.height, table.facts, columns, frame, target)
    inputs = pl.DataFrame(converted)
    found.duplicates = inputs.height - inputs.n_unique() if converted else 0
    keep = pl.repeat(True, frame.height, eager=True)
    if target:
        try:
            cells = Target.of(frame, target, settings, table.locked(target))
        except ColumnError as doubt:
            found.notes.append(str(doubt))
            everything = tuple(as_text(frame[target]).unique().drop_nulls())
            cells = Target.of(frame, target, Settings(empty_as=settings.empty_as, keep_label=everything))
        exact = is_exact(table, frame, target, settings)
        keep = cells.labelled
        classes = Classes.of(cells.cells.filter(cells.labelled), exact)
        classes = replace(classes, names=table.label_names(target))
        labels = classes.number(cells.cells.filter(keep))
        _describe_classes(found, cells, classes, labels)
        if converted and len(labels):
            pairs = inputs.filter(keep).to_struct("inputs").to_frame().with_columns(label=labels).unique()
            found.conflicts = int((pairs["inputs"].unique_counts() > 1).sum())
            for column in (column for column in columns if column["name"] in used):
                few = used[column["name"]] != "text" or column["distinct"] <= _MIRRORS_UP_TO * len(classes.labels)
                if few and len(classes.labels) > 1 and gives_away(frame[column["name"]].filter(keep), labels):
                    found.leaks[column["name"]] = "its value nearly always settles the class; is it known beforehand?"
            for name in leaks_into_fill(frame, used, keep, cells.empty, labels):
                found.leaks[name] = "the labelled rows have it, but the rows to fill do not, so it is left out"
    found.cells = {name: cells_of(column.filter(keep)) for name, column in converted.items()}
    return found


def _describe_classes(found: Inspection, cells: Target, classes: Classes, labels: Array) -> None:
    shown = [classes.shown(label) for label in classes.labels]
    found.labels = [shown[at] for at in labels.tolist()]
    found.labelled = len(labels)
    found.empty = int(cells.empty.sum())
    found.classes = len(classes.labels)
    found.class_sizes = dict(Counter(found.labels).most_common())
    found.spellings = classes.spellings
