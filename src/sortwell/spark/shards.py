"""Events in shards of whole customers, and where it can be, of whole organisations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from sortwell.recommending.events import EventReader, members_of
from sortwell.spark.cluster import ROW, Blobs, Spread, mapped, of_partitions, spark_schema
from sortwell.tables.strict import Rows

CUSTOMERS_A_SHARD = 10_000


@dataclass(frozen=True)
class SparkShards:
    frame: Any
    spread: Sequence[str]

    @classmethod
    def of(
        cls, events: Spread, reader: EventReader, customers: Spread | None, columns: tuple[str, str | None]
    ) -> SparkShards:
        from pyspark.sql import functions as sql

        def converted(source: Spread, read: Callable[[Rows], pl.DataFrame]) -> Any:
            outline = source.outline
            schema = spark_schema(read(Rows(source.table, source.first)))
            return mapped(source.frame.drop(ROW), lambda batch: read(Rows(outline, batch)), schema)

        plain, spread = converted(events, reader), []
        if customers is None:
            plain = plain.withColumn("organisation", sql.lit(None).cast("string"))
        else:
            people = converted(customers, lambda rows: members_of(rows, *columns))
            people = people.groupBy("customer").agg(sql.min("organisation").alias("organisation"))
            sizes = people.dropna().groupBy("organisation").count()
            spread = sorted(
                row.organisation for row in sizes.where(sql.col("count") > CUSTOMERS_A_SHARD // 2).collect()
            )
            plain = plain.join(people, "customer", "full")
        count = plain.agg(sql.approx_count_distinct("customer")).first()[0]
        shards = max(count // CUSTOMERS_A_SHARD + 1, plain.sparkSession.sparkContext.defaultParallelism)
        together = sql.when(~sql.col("organisation").isin(spread), sql.col("organisation")).otherwise(
            sql.col("customer")
        )
        return cls(plain.repartition(shards, together).persist(), spread)

    def each(self, work: Callable[[pl.DataFrame], Any]) -> Blobs:
        def whole(batches: Iterator[pl.DataFrame]) -> list[tuple[int, Any]]:
            return [(0, work(pl.concat(frames)))] if (frames := list(batches)) else []

        return of_partitions(self.frame, whole)

    def total[Sum](self, work: Callable[[pl.DataFrame], Sum]) -> Sum:
        return self.each(work).total()
