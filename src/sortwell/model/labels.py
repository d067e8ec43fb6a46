"""What the cells of a target column mean: empty, or one of the classes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from sortwell.errors import ColumnError
from sortwell.native import Array
from sortwell.options import LabelOptions, ReadOptions
from sortwell.tables import infer_kinds

EMPTY, UNKNOWN = -1, -2
"""In place of a class's number: an empty cell, and a label that the classes lack."""

_PLACEHOLDER = re.compile(
    r"un(categori[sz]ed|classified|assigned|sorted|labell?ed|specified|known|defined)|tb[dac]|to ?do"
    r"|to be (determined|confirmed)|not (set|assigned|specified|categori[sz]ed)|no category|#?n/a|null|nan|\\n"
    r"|missing|blank|empty|unbekannt|inconnu|non classé|sin categoría|未分类|[-–—?._* ]*"
)
_CLASS_NAME = re.compile(r"(?i:class|categor|type|code|label|group|account|(\b|_)id$)|I[dD]$")


def fold(label: str) -> str:
    return label.strip().casefold()


def with_name(label: str, names: Mapping[str, str]) -> str:
    return f"{names[label]} ({label})" if label in names else label


def _is_placeholder(label: str) -> bool:
    return bool(_PLACEHOLDER.fullmatch(label.strip("()[]<>. ")))


def empty_cells(cells: pl.Series, options: LabelOptions, classes: Iterable[str] = ()) -> pl.Series:
    """Which cells hold no label. A placeholder is refused, unless the options or the known classes settle it."""
    empty = {"", *map(fold, options.empty_as)}
    kept = {*map(fold, options.keep_label), *map(fold, classes)}
    folded = {cell: fold(cell) for cell in cells.unique().drop_nulls().sort()}
    doubtful = [cell for cell, plain in folded.items() if plain not in empty | kept and _is_placeholder(plain)]
    if doubtful:
        shown = doubtful[0].strip()
        raise ColumnError(
            f"Column {cells.name!r} holds {' and '.join(repr(cell) for cell in doubtful[:5])}, which may be a class or "
            f"may mean empty. Pass --empty-as={shown!r} to fill such cells, or --keep-label={shown!r} to learn it."
        )
    return cells.is_in([cell for cell, plain in folded.items() if plain in empty]).fill_null(True)


@dataclass(frozen=True)
class Classes:
    labels: list[str]
    """Each in its commonest spelling."""
    exact: bool
    spellings: dict[str, list[str]]
    """For each class that is spelled in several ways, the rarer ones."""
    names: dict[str, str] = field(default_factory=dict)
    """What people call the labels, where those are codes."""

    @classmethod
    def of(cls, cells: pl.Series, exact: bool) -> Classes:
        return cls.of_counts(cells.rename("label").value_counts().rows(), exact)

    @classmethod
    def of_counts(cls, counted: Iterable[tuple[Any, ...]], exact: bool) -> Classes:
        alike = defaultdict(list)
        for label, _ in sorted(counted, key=lambda pair: (-pair[1], pair[0] != pair[0].strip(), pair[0])):
            alike[label if exact else fold(label)].append(label)
        groups = [alike[key] for key in sorted(alike)]
        return cls([first for first, *_ in groups], exact, {first: others for first, *others in groups if others})

    def shown(self, label: str) -> str:
        return with_name(label, self.names)

    def number(self, cells: pl.Series) -> Array:
        """Each cell's class, with EMPTY for null."""
        key = str if self.exact else fold
        places = {key(label): place for place, label in enumerate(self.labels)}
        distinct: Sequence[str] = cells.unique().drop_nulls().to_list()
        numbers = np.array([*(places.get(key(cell), UNKNOWN) for cell in distinct), EMPTY], np.int64)
        which = cells.cast(pl.Enum(distinct)).to_physical().cast(pl.Int64).fill_null(len(distinct))
        return numbers.take(which.to_numpy())


def refuse_continuous(cells: pl.Series, classes: Classes) -> None:
    """A quantity has many values, which are fractions or seldom repeat. Codes have one length or a telling name."""
    labels, name = [label.strip() for label in classes.labels], cells.name
    seldom_repeat = len(labels) >= 0.8 * len(cells) and len(labels) >= 10
    telling = _CLASS_NAME.search(name)
    if not seldom_repeat and (len(labels) < 30 or len(set(map(len, labels))) == 1 or telling):
        return
    fractions = sum(not label.lstrip("-").isdecimal() for label in labels) > len(labels) / 2
    numeric = infer_kinds(cells.rename("value").to_frame(), ReadOptions())["value"] == "number"
    if numeric and (fractions or len(labels) > len(cells) / 10):
        raise ColumnError(
            f"Column {name!r} holds {len(labels):,} different numbers, so it looks like a quantity, not a category. "
            f"Turn it into classes with `sortwell classes buckets`, or pass --kind {name}=category if they are codes."
        )
