"""The items, with their words, categories and buckets as named features that an item has or lacks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sortwell.features.columns import cells_of, fit_columns
from sortwell.features.views import Legend
from sortwell.model.examples import choose_columns, kinds_of
from sortwell.native import Matrix
from sortwell.native.joining import side_by_side
from sortwell.options import Settings
from sortwell.tables import Converter
from sortwell.tables.strict import Rows


@dataclass(frozen=True)
class Catalogue:
    keys: pl.Series
    titles: list[str]
    """What to call each item in a reason."""
    features: Matrix
    """Ones."""
    names: list[str]

    @classmethod
    def of(cls, rows: Rows, key: str) -> Catalogue:
        keys = rows.keys(key)
        frame, settings = rows.frame.drop(keys.name)[keys.arg_sort()], Settings(features="words", stop_words=True)  # type: ignore[arg-type]
        kinds = choose_columns(kinds_of(rows.table, frame, settings), settings)[0]
        keys = keys.sort()
        if not kinds:
            return cls(keys, keys.to_list(), Matrix.of_dense(np.empty((len(keys), 0))), [])
        cells = {name: cells_of(each) for name, each in Converter(kinds, rows.table.options)(frame).items()}
        columns, parts, _ = fit_columns(cells, kinds, settings)
        legend = Legend(columns)
        every = side_by_side([part.matrix.where(part.evidence[part.matrix.owners()]) for part in parts])
        names = [
            f"“{name}”" if column.kind == "text" else legend.titled(at, name)
            for at, column in enumerate(columns)
            for name in column.encoder.names()
        ]
        worded = np.array([any(map(str.isalnum, name)) for name in names], bool)
        kept = np.flatnonzero(worded & (every.column_sizes() > 1))
        every = every.select(kept)
        texts = next((cells[name] for name, kind in kinds.items() if kind == "text"), keys.to_list())
        titles = [" ".join(text.split())[:40] or key for text, key in zip(texts, keys, strict=True)]
        return cls(
            keys,
            titles,
            Matrix(every.starts, every.columns, np.ones_like(every.values), every.width),
            [names[at] for at in kept],
        )

    @cached_property
    def unit_rows(self) -> Any:
        """The features by their rarity, so that two items' product is their cosine."""
        rarity = np.log(len(self.keys) / np.maximum(self.features.column_sizes(), 1))[self.features.columns]
        lengths = np.sqrt(np.bincount(self.features.owners(), rarity**2, len(self.keys)))
        values = (rarity / np.maximum(lengths, 1e-9)[self.features.owners()]).astype(np.float32)
        return Matrix(self.features.starts, self.features.columns, values, self.features.width).scipy()

    @cached_property
    def by_feature(self) -> Matrix:
        return Matrix.of_scipy(self.features.scipy().T.tocsr())
