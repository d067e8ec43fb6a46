"""A bounded sample of rows that depends only on what they hold, so every way of parting a table gives the same one."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from sortwell.model.examples import Target
from sortwell.native import Array
from sortwell.native.hashing import keys_of
from sortwell.options import LabelOptions
from sortwell.tables import as_text

_MOST_ROWS, _MOST_CELLS = 200_000, 20_000_000
_DIGEST, _LABELLED = "sortwell_digest", "sortwell_labelled"


def _digests(frame: pl.DataFrame) -> Array:
    """Only equal rows share one. The order of the columns changes nothing."""
    cells = pl.DataFrame([as_text(frame[name]) for name in sorted(frame.columns)])
    return keys_of(cells.select(pl.concat_str(pl.all().fill_null(""), separator="\x1f")).to_series().to_list())


def in_own_order(frame: pl.DataFrame) -> pl.DataFrame:
    return frame[np.argsort(_digests(frame), kind="stable")]


@dataclass(frozen=True)
class Sampled:
    """The first labelled rows `in_own_order`, and the first others. It adds up across batches."""

    marked: pl.DataFrame

    @classmethod
    def of(cls, frame: pl.DataFrame, target: str, options: LabelOptions) -> Sampled:
        labelled = Target.of(frame, target, options).labelled.alias(_LABELLED)
        return cls._first(frame.hstack([pl.Series(_DIGEST, _digests(frame)), labelled]))

    @classmethod
    def _first(cls, marked: pl.DataFrame) -> Sampled:
        most = min(_MOST_ROWS, _MOST_CELLS // marked.width)
        order = marked[_DIGEST].arg_sort()
        labelled = marked[_LABELLED].gather(order)
        return cls(marked[pl.concat([order.filter(labelled).head(most), order.filter(~labelled).head(most // 10)])])

    def __add__(self, other: Sampled) -> Sampled:
        return self._first(pl.concat([self.marked, other.marked]))

    @property
    def frame(self) -> pl.DataFrame:
        return self.marked.drop(_DIGEST, _LABELLED)
