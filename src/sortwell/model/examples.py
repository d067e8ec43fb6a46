"""From a table to what can be learnt from it: the labelled rows, and the columns that are fit to use."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sortwell import progress
from sortwell.errors import ColumnError, TableError
from sortwell.features.columns import cells_of
from sortwell.features.part import Cells
from sortwell.limits import MOST_CLASSES
from sortwell.model import marks
from sortwell.model.labels import Classes, empty_cells, refuse_continuous
from sortwell.model.leaks import leaks_into_fill
from sortwell.model.ranges import Quantity
from sortwell.native import Array
from sortwell.options import LabelOptions, Settings
from sortwell.tables import Converter, Kind, Table, as_text, infer_kinds, split_names


@dataclass(frozen=True)
class Examples:
    target: str
    classes: Classes
    labels: Array
    cells: dict[str, Cells]
    kinds: dict[str, Kind]
    left_out: dict[str, str]
    """Why each of the other columns is not used."""
    settings: Settings
    """With column names as the table spells them."""
    groups: Array | None = None
    """For each row, a number that rows with the same `split_by` value share."""
    times: Array | None = None
    rows: pl.DataFrame | None = None
    """The labelled rows as the table has them, to show as examples."""
    places: Array | None = None
    """Where those are in the table."""
    weights: Array | None = None
    quantity: Quantity | None = None
    numbers: Array | None = None
    """Each row's value of that quantity."""
    convert: Converter | None = None
    """It knows how these columns spell their numbers and dates."""

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.labels, minlength=len(self.classes.labels))


@dataclass(frozen=True)
class Target:
    """The target column of a batch of rows."""

    cells: pl.Series
    empty: pl.Series
    labelled: pl.Series
    """The rows whose label a person gave or confirmed."""

    @classmethod
    def of(
        cls,
        frame: pl.DataFrame,
        name: str,
        options: LabelOptions,
        locked: Iterable[int] = (),
        known: Iterable[str] = (),
    ) -> Target:
        """`locked` rows cannot be written, so they never count as empty. `known` labels are no placeholders."""
        cells = marks.text_of(frame, name)
        blank = empty_cells(cells, options, known)
        return cls(cells, blank.clone().scatter(list(locked), False), ~blank & ~marks.own_fills(frame, name))


def _names(table: Table, given: Iterable[str]) -> list[str]:
    return [table.column(name) for name in split_names(given, table.columns)]


def _by_name[Value](table: Table, given: Mapping[str, Value]) -> dict[str, Value]:
    return {table.column(name): value for name, value in given.items()}


def resolve(table: Table, settings: Settings) -> Settings:
    """The settings with every column named as the table names it. An unknown name is an error."""
    return replace(
        settings,
        ignore=tuple(_names(table, settings.ignore)),
        columns=tuple(_names(table, settings.columns)),
        kind=_by_name(table, settings.kind),
        bucket_width=_by_name(table, settings.bucket_width),
        split_by=settings.split_by and table.column(settings.split_by),
        split_time=settings.split_time and table.column(settings.split_time),
        weight=settings.weight and table.column(settings.weight),
    )


def kinds_of(table: Table, frame: pl.DataFrame, settings: Settings) -> dict[str, Kind]:
    widths: dict[str, Kind] = dict.fromkeys(settings.bucket_width, "number")
    asked = widths | dict(settings.kind)
    kinds = infer_kinds(frame, table.options)
    for name, kind in kinds.items():
        # One part of a key, such as the shop in (shop, number), may well tell the class.
        if name in table.keys and kind != "text" and as_text(frame[name]).n_unique() > frame.height / 2:
            kinds[name] = "key"
        elif name in table.coded and kind != "empty":
            kinds[name] = "category"
    return {name: asked.get(name, kind) for name, kind in kinds.items()}


def is_exact(table: Table, frame: pl.DataFrame, target: str, settings: Settings) -> bool:
    """Whether labels that differ only in case or outer spaces are different classes."""
    return settings.exact_labels or target in table.coded or isinstance(frame.schema[target], pl.Enum)


def choose_columns(kinds: Mapping[str, Kind], settings: Settings) -> tuple[dict[str, Kind], dict[str, str]]:
    """The columns to learn from, and the reason for leaving out each other one."""
    used: dict[str, Kind] = {}
    left_out = {}
    for name, kind in kinds.items():
        if marks.is_mark(name):
            continue
        if name in settings.ignore or (settings.columns and name not in settings.columns):
            left_out[name] = "as asked"
        elif name == settings.weight:
            left_out[name] = "it holds the weights"
        elif kind == "empty":
            left_out[name] = "it is empty"
        elif kind == "key" and not settings.columns:
            left_out[name] = "it is a key or a row number"
        else:
            used[name] = "text" if kind == "key" else kind
    return used, left_out


def _varies(cells: Cells) -> bool:
    if isinstance(cells, list):
        return cells.count(cells[0]) < len(cells)
    return not (np.isnan(cells) if np.isnan(cells[0]) else cells == cells[0]).all()


def gather(table: Table, target: str, settings: Settings, frame: pl.DataFrame | None = None) -> Examples:
    """From all of the table, or from a `frame` of some of its rows."""
    target, settings = table.column(target), resolve(table, settings)
    if target in (settings.split_by, settings.split_time):
        raise ColumnError(f"Rows cannot be split by the target, {target!r}: no held-out class would be known.")
    if target == settings.weight:
        raise ColumnError(f"--weight needs a column of numbers other than the target, {target!r}.")
    with progress.step("Reading"):
        locked, frame = (table.locked(target), table.read()) if frame is None else ({}, frame)
    found = Target.of(frame, target, settings, locked)
    given = found.cells.filter(found.labelled)
    if given.is_empty():
        raise ColumnError(
            f"Column {target!r} has no labelled rows to learn from. Label some rows of each class first, "
            "or give `fill` a trained model with --model."
        )
    classes = Classes.of(given, is_exact(table, frame, target, settings))
    if len(classes.labels) == 1:
        raise ColumnError(
            f"Column {target!r} has only one class, {classes.labels[0]!r}. Label some rows of a second class first."
        )
    classes = replace(classes, names=table.label_names(target))
    if target not in settings.kind and target not in table.coded and not classes.names:
        refuse_continuous(given, classes)
    return examples_of(table, frame.drop(target), target, classes, classes.number(given), settings, found)


def examples_of(
    table: Table,
    inputs: pl.DataFrame,
    target: str,
    classes: Classes,
    labels: Array,
    settings: Settings,
    found: Target | None = None,
) -> Examples:
    """`labels` are for the rows that `found` calls labelled, or for all rows."""
    if len(classes.labels) > MOST_CLASSES:
        raise ColumnError(f"{target!r} has {len(classes.labels):,} classes, and the limit is {MOST_CLASSES:,}.")
    settings = resolve(table, settings)
    labelled = found.labelled if found else pl.repeat(True, inputs.height, eager=True)
    kinds, left_out = choose_columns(kinds_of(table, inputs, settings), settings)
    if found and not settings.columns:
        for name in leaks_into_fill(inputs, kinds, labelled, found.empty, labels):
            left_out[name] = "the labelled rows have it, but the rows to fill do not"
            del kinds[name]
    # The whole table is converted, because any of its rows may show how numbers and dates are spelled.
    converted = (convert := Converter(kinds, table.options))(inputs)
    cells = {name: cells_of(column.filter(labelled)) for name, column in converted.items()}
    for name in [name for name, column in cells.items() if not _varies(column)]:
        left_out[name] = "it is the same in every labelled row"
        del cells[name], kinds[name]
    quantity, numbers = _quantity(table, inputs, classes, labels, labelled)
    if quantity and quantity.column in cells and not settings.columns:
        left_out[quantity.column] = "the classes were cut from it"
        del cells[quantity.column], kinds[quantity.column]
    if not cells:
        reasons = "".join(f" {name!r} is left out: {why}." for name, why in left_out.items())
        raise ColumnError(f"{table.name} has no column to learn {target!r} from.{reasons}")
    return Examples(
        target=target,
        classes=classes,
        labels=labels,
        cells=cells,
        kinds=kinds,
        left_out=left_out,
        settings=settings,
        groups=_groups(inputs, settings, labelled),
        times=_times(table, inputs, settings, labelled),
        rows=inputs[list(kinds)].filter(labelled),
        places=labelled.arg_true().to_numpy(),
        weights=_weights(table, inputs, settings, labelled),
        quantity=quantity,
        numbers=numbers,
        convert=convert,
    )


def _quantity(
    table: Table, frame: pl.DataFrame, classes: Classes, labels: Array, labelled: pl.Series
) -> tuple[Quantity | None, Array | None]:
    """An ignored column may be it too, so its kind is looked at here."""
    if not any(label.startswith("under ") for label in classes.labels):
        return None, None
    numbers = {}
    for name in (name for name, kind in infer_kinds(frame, table.options).items() if kind in ("number", "key")):
        with suppress(TableError):
            numbers[name] = cells_of(Converter({name: "number"}, table.options)(frame)[name].filter(labelled))
    found = Quantity.find(classes.labels, labels, numbers)
    return found, np.asarray(numbers[found.column]) if found else None


def _weights(table: Table, frame: pl.DataFrame, settings: Settings, labelled: pl.Series) -> Array | None:
    if not (name := settings.weight):
        return None
    weights = np.asarray(cells_of(Converter({name: "number"}, table.options)(frame)[name].filter(labelled)))
    if len(bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))):
        row = labelled.arg_true()[int(bad[0])]
        raise ColumnError(
            f"--weight needs a number from 0 up in every labelled row, and {name!r} lacks one in {len(bad):,}. "
            f"The first is on line {table.lines(frame.height)[row]}: {as_text(frame[name])[row] or ''!r}."
        )
    if not weights.any():
        raise ColumnError(f"Every weight in {name!r} is 0, which leaves nothing to learn from.")
    return weights


def _groups(frame: pl.DataFrame, settings: Settings, labelled: pl.Series) -> Array | None:
    """A row with no value is in a group of its own."""
    if not settings.split_by:
        return None
    values = as_text(frame[settings.split_by]).filter(labelled).str.strip_chars().str.to_lowercase().fill_null("")
    alone = len(values) + 1 + np.arange(len(values))
    return np.where((values == "").to_numpy(), alone, values.rank("dense").to_numpy())


def _times(table: Table, frame: pl.DataFrame, settings: Settings, labelled: pl.Series) -> Array | None:
    """A row with no time counts as old."""
    if not (name := settings.split_time):
        return None
    is_date = kinds_of(table, frame.select(name), settings)[name] == "date"
    converted = Converter({name: "date" if is_date else "number"}, table.options)(frame)[name].filter(labelled)
    if converted.null_count() > len(converted) / 2:
        raise ColumnError(f"--split-time needs a column of dates or numbers, and most cells of {name!r} are neither.")
    times = np.asarray(cells_of(converted))
    return np.where(np.isnan(times), -np.inf, times)
