"""Rows that a job makes a batch at a time, to be saved without ever being whole in memory."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

import polars as pl

from sortwell.options import ReadOptions
from sortwell.tables.frames import Frame


class Streamed(Frame):
    def __init__(self, schema: pl.Schema, make: Callable[[], Iterable[pl.DataFrame]]) -> None:
        super().__init__(schema.to_frame(), ReadOptions())
        self._make = make

    def read(self) -> pl.DataFrame:
        return pl.concat(self.batches())

    def batches(self) -> Iterator[pl.DataFrame]:
        return chain([self._frame], self._make())
