"""Editing rows, selecting features and training groups, on a table that is spread over a cluster."""

import copy
import operator
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sortwell.features.mrmr import Block, Pick, bits, greedy, locate
from sortwell.filling.files import FileFill
from sortwell.filling.outcome import Outcome
from sortwell.model.grouping import GroupOutcome, GroupTrainer, group_keys, labelled_rows
from sortwell.model.selecting import Selector
from sortwell.native import Array
from sortwell.spark.cluster import ROW, Blobs, Spread, mapped, of_groups, of_partitions, spark_schema
from sortwell.tables import Edit, Editor, apply_edit

_KEY, _CHANGE, _VALUES = "sortwell_group", "sortwell_change", "sortwell_values"


def edited(spread: Spread, editor: Editor) -> Any:
    """A Spark frame. A column whose type the edit leaves alone keeps Spark's own."""
    from pyspark.sql.types import StructField, StructType

    before = spread.first
    after, own = apply_edit(before, copy.copy(editor)(before)), spread.frame.schema
    kinds = {
        each.name: own[each.name] if before.schema.get(each.name) == after.schema[each.name] else each
        for each in spark_schema(after)
    }
    schema = StructType([StructField(name, each.dataType) for name, each in kinds.items()])
    return mapped(spread.frame, lambda batch: apply_edit(batch, editor(batch)), schema)


def remote(spread: Spread, editor: Editor) -> Editor:
    """For a staged table: an editor that the executors have run already, and whose edits stream back in order."""
    like = editor(spread.first)

    def edits(batches: Iterator[pl.DataFrame]) -> Iterator[tuple[int, pl.DataFrame]]:
        for batch in batches:
            breaks = np.flatnonzero(np.diff(batch[ROW].to_numpy(), prepend=-2) != 1).tolist()
            for first, end in zip(breaks, [*breaks[1:], batch.height], strict=True):
                edit = editor(batch[first:end].drop(ROW))
                yield (
                    batch[ROW][first],
                    edit.added.hstack([edit.change.alias(_CHANGE), edit.values.alias(_VALUES)] if edit.target else []),
                )

    waiting = iter(Blobs(of_partitions(spread.frame, edits).kept().frame.orderBy("place")))
    held: list[pl.DataFrame] = []

    def edit(batch: pl.DataFrame) -> Edit:
        if batch.is_empty():
            return editor(batch)
        while sum(map(len, held)) < batch.height:
            held.append(next(waiting))
        own = (whole := pl.concat(held)).head(batch.height)
        held[:] = [whole[batch.height :]]
        return Edit(own[like.added.columns], like.target, own[_CHANGE], own[_VALUES]) if like.target else Edit(own)

    return edit


def counted(spread: Spread, fill: FileFill) -> Outcome:
    def count(batch: pl.DataFrame) -> Outcome:
        fill.outcome = Outcome(fill.outcome.precision)
        fill(batch)
        return fill.outcome

    return spread.each(count).total()


@dataclass(frozen=True)
class _Counts:
    """Tables of joint counts. Whole, those of many words and classes would not fit in Java's memory."""

    totals: Array
    """Rows for each code of the other feature. A feature's code 0 has what its other codes leave."""
    others: list[Any]
    """For each block, a sparse table with a row for each feature."""

    @classmethod
    def of(cls, blocks: list[Block], against: Array, levels: int) -> _Counts:
        from scipy.sparse import csr_array

        tables = (block.counts(against, levels)[:, 1:].reshape(len(block), -1) for block in blocks)
        return cls(np.bincount(against, minlength=levels), list(map(csr_array, tables)))

    def __add__(self, other: _Counts) -> _Counts:
        return _Counts(self.totals + other.totals, list(map(operator.add, self.others, other.others, strict=True)))

    def tables(self) -> Iterator[Array]:
        for each in self.others:
            others = each.toarray().reshape(each.shape[0], -1, len(self.totals))
            yield np.concatenate([self.totals - others.sum(axis=1, keepdims=True), others], axis=1)


def picks(spread: Spread, selector: Selector, k: int, method: str) -> list[Pick]:
    """Rows are coded once. Each pick then takes one pass that adds up tables of counts."""
    coded = spread.each(selector.coded).kept()
    classes = len(selector.classes.labels) + 1

    def measure(feature: int | None) -> Array:
        def count(batch: tuple[list[Block], Array]) -> _Counts:
            against = (batch[1], classes) if feature is None else locate(batch[0], feature)
            return _Counts.of(batch[0], *against)

        return np.hstack([bits(table) for table in coded.total(count).tables()])

    try:
        return greedy(measure, k, method)
    finally:
        coded.frame.unpersist()


def trained_groups(spread: Spread, trainer: GroupTrainer) -> Iterator[GroupOutcome]:
    from pyspark.sql.types import StringType, StructField, StructType

    def keyed(batch: pl.DataFrame) -> pl.DataFrame:
        rows = labelled_rows(batch, trainer.target, trainer.settings)
        return rows.with_columns(group_keys(rows[trainer.by]).alias(_KEY))

    frame = spread.frame.drop(ROW)
    rows = mapped(frame, keyed, StructType([*frame.schema, StructField(_KEY, StringType())]))
    # Spark would otherwise give all the groups of a small table to one task.
    rows = rows.repartition(
        max(frame.rdd.getNumPartitions(), 2 * frame.sparkSession.sparkContext.defaultParallelism), _KEY
    )
    done = of_groups(rows, trainer).kept()
    done.frame.count()
    yield from done
    done.frame.unpersist()
