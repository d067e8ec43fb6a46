"""Opening a source to learn from."""

import operator
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any

import polars as pl

from sortwell.model.sampling import Sampled
from sortwell.options import LabelOptions, ReadOptions
from sortwell.spark.cluster import Spread, cluster
from sortwell.storage import is_database
from sortwell.tables import Table, is_spark, open_table


def open_labelled(source: Any, options: ReadOptions, target: str | None) -> Table:
    """As `open_table`, but a database's rows show which labels are the model's own, as a filled file's do."""
    table = open_table(source, options, target)
    return with_marks(table, target) if target and is_database(source) else table


def with_marks(table: Any, target: str) -> Table:
    from sortwell.filling.sql.unconfirmed import Marked

    shown = [name for name in table.columns if name.casefold() == target.strip().casefold()]
    return Marked(table, table.column(target)) if shown else table


@contextmanager
def placed(
    source: Any, spark: str | None, options: ReadOptions, target: str | None
) -> Iterator[tuple[Table, Spread | None]]:
    """The table; and where it is on a cluster, if it is a Spark frame or `spark` names a master."""
    table = source if is_spark(source) else open_labelled(source, options, target)
    if spark or is_spark(source):
        with cluster(spark) as running:
            spread = running.spread(table, options)
            yield spread.table, spread
    else:
        yield table, None


def sample_of(table: Table, spread: Spread | None, target: str, options: LabelOptions) -> pl.DataFrame:
    sampled = partial(Sampled.of, target=target, options=options)
    total: Sampled = spread.each(sampled).total() if spread else reduce(operator.add, map(sampled, table.batches()))
    return total.frame
