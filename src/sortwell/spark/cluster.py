"""A session, and a table spread over it."""

import operator
import os
import pickle
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Any

import polars as pl

from sortwell import progress
from sortwell.errors import SortwellError, install_hint
from sortwell.options import ReadOptions
from sortwell.tables import Table, as_text, is_spark, open_table

ROW = "sortwell_row"
_FAULT = re.compile(r"<sortwell>([0-9a-f]*)</sortwell>")
_FIRST_ROWS = 2_000


def _session(master: str | None, stack: ExitStack) -> Any:
    try:
        import pyarrow  # noqa: F401
        from pyspark.sql import SparkSession
    except ImportError:
        raise SortwellError(f"PySpark is not installed. {install_hint('spark')}") from None
    if running := SparkSession.getActiveSession():
        return running
    if not shutil.which("java", path=str(Path(home, "bin")) if (home := os.environ.get("JAVA_HOME")) else None):
        raise SortwellError(
            "Spark needs Java 17 or later, and there is none. Install it, or set JAVA_HOME to its folder."
        )
    builder = SparkSession.builder.appName("sortwell").config("spark.ui.showConsoleProgress", "false")
    if master and master != "submitted":
        builder = builder.master(master).config("spark.ui.enabled", "false").config("spark.log.level", "OFF")
    if (master or "").startswith("local"):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    try:
        with progress.step("Starting Spark"):
            session = builder.getOrCreate()
    except Exception as error:  # From Java, through Py4J.
        lines = [line.strip(" :") for line in str(error).splitlines() if line.strip()]
        raise SortwellError(f"Spark did not start with --spark {master}: {' '.join(lines[:2])}") from None
    stack.callback(session.stop)
    return session


class Cluster:
    def __init__(self, master: str | None, stack: ExitStack) -> None:
        self._stack, self.session = stack, _session(master, stack)

    def spread(self, source: Any, options: ReadOptions | None = None) -> Spread:
        """A Spark frame as it is. Any other table streams into a folder of Parquet files, as text."""
        if is_spark(source):
            table = open_table(pl.DataFrame(source.limit(_FIRST_ROWS).toArrow()), options or ReadOptions())
            return Spread(source.toDF(*table.columns), table, staged=False)
        shared = os.environ.get("SORTWELL_SPARK_FOLDER")
        if not shared and not self.session.sparkContext.master.startswith("local"):
            raise SortwellError(
                "The executors cannot see this table. Set SORTWELL_SPARK_FOLDER to a folder that they share with the "
                "driver, or pass a Spark DataFrame to the library."
            )
        table, done = open_table(source, options or ReadOptions()), 0
        folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="sortwell-", dir=shared)))
        with progress.step("Handing the rows to Spark"):
            for at, batch in enumerate(table.batches()):
                numbers = pl.int_range(done, done := done + batch.height, eager=True).alias(ROW)
                pl.DataFrame([*map(as_text, batch), numbers]).write_parquet(folder / f"{at}.parquet")
        return Spread(self.session.read.parquet(f"file://{folder.resolve()}"), table, staged=True)


@contextmanager
def cluster(master: str | None) -> Iterator[Cluster]:
    """An executor's `SortwellError` comes out of it as it was raised."""
    try:
        with ExitStack() as stack:
            yield Cluster(master, stack)
    except Exception as error:
        if fault := _FAULT.search(str(error)):
            raise SortwellError(bytes.fromhex(fault[1]).decode()) from None
        if "java.lang.OutOfMemoryError" in str(error) or isinstance(error, ConnectionRefusedError):
            raise SortwellError(
                "Spark's Java process stopped or ran out of memory. Give it more, as with SPARK_DRIVER_MEMORY=4g."
            ) from error
        raise


@contextmanager
def _on_executor() -> Iterator[None]:
    os.environ.setdefault("SORTWELL_THREADS", "1")  # Spark runs a task for each core.
    try:
        yield
    except SortwellError as error:
        raise RuntimeError(f"{error} <sortwell>{str(error).encode().hex()}</sortwell>") from None


def _blobs(values: Iterable[tuple[int, Any]]) -> Iterator[Any]:
    import pyarrow as pa

    for place, value in values:
        yield pa.record_batch(
            {"place": pa.array([place], pa.int64()), "blob": pa.array([pickle.dumps(value)], pa.binary())}
        )


_BLOBS = "place long, blob binary"


def spark_schema(frame: pl.DataFrame) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema

    return from_arrow_schema(frame.clear().to_arrow(compat_level=pl.CompatLevel.oldest()).schema)


@dataclass(frozen=True)
class Blobs:
    """Python objects that sortwell's own tasks made, one in each row of a Spark frame."""

    frame: Any

    def kept(self) -> Blobs:
        from pyspark import StorageLevel

        return Blobs(self.frame.persist(StorageLevel.DISK_ONLY))

    def total[Sum](self, work: Callable[[Any], Sum] = lambda value: value) -> Sum:
        """The sum is made on the executors."""

        def summed(rows: Iterable[Any]) -> Iterator[tuple[int, Any]]:
            with _on_executor():
                values = (work(pickle.loads(row.blob)) for row in rows)
                yield from ((0, reduce(operator.add, values, first)) for first in values)

        sums = self.frame.rdd.mapPartitions(summed).reduceByKey(operator.add, 1).values().collect()
        if not sums:
            raise SortwellError("The table has no rows.")
        return sums[0]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[Any]:
        """A partition at a time."""
        return (pickle.loads(row.blob) for row in self.frame.toLocalIterator())

    def frames(self, work: Callable[[Any], pl.DataFrame], like: pl.DataFrame) -> Any:
        def unpack(batch: pl.DataFrame) -> pl.DataFrame:
            return pl.concat([like, *(work(pickle.loads(blob)) for blob in batch["blob"])])

        return mapped(self.frame, unpack, spark_schema(like))


def _numbered(frame: Any) -> tuple[Any, Callable[[Any], pl.DataFrame]]:
    """PySpark takes a dot or a backtick in a column's name for syntax. Also gives what puts the names back."""
    names = {f"c{at}": name for at, name in enumerate(frame.columns)}
    return frame.toDF(*names), lambda batch: pl.DataFrame(batch).rename(names)


def mapped(frame: Any, work: Callable[[pl.DataFrame], pl.DataFrame], schema: Any) -> Any:
    from pyspark.sql.pandas.types import to_arrow_schema

    wanted, (frame, named) = to_arrow_schema(schema), _numbered(frame)

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        with _on_executor():
            for batch in batches:
                yield from (work(named(batch)).to_arrow(compat_level=pl.CompatLevel.oldest()).cast(wanted).to_batches())

    return frame.mapInArrow(run, schema)


def of_partitions(frame: Any, work: Callable[[Iterator[pl.DataFrame]], Iterable[tuple[int, Any]]]) -> Blobs:
    frame, named = _numbered(frame)

    def run(batches: Iterable[Any]) -> Iterator[Any]:
        with _on_executor():
            yield from _blobs(work(map(named, batches)))

    return Blobs(frame.mapInArrow(run, _BLOBS))


def of_groups(frame: Any, work: Callable[[pl.DataFrame], Any]) -> Blobs:
    """The last column names the group."""
    frame, named = _numbered(frame)

    def run(group: Any) -> Any:
        import pyarrow as pa

        with _on_executor():
            return pa.Table.from_batches(_blobs([(0, work(named(group)[:, :-1]))]))

    return Blobs(frame.groupBy(frame.columns[-1]).applyInArrow(lambda group: run(group), _BLOBS))


@dataclass(frozen=True)
class Spread:
    frame: Any
    table: Table
    """The source, or the first rows of a Spark frame. It stays on the driver."""
    staged: bool
    """Whether `frame` is a copy of `table`, with each row's number in `ROW`."""

    @property
    def first(self) -> pl.DataFrame:
        return next(self.table.batches()).head(_FIRST_ROWS)

    @property
    def outline(self) -> Table:
        """The table's name, columns and options, light enough to send to the executors."""
        options = replace(self.table.options, table=None, query=None)
        outline = open_table(pl.DataFrame(schema=dict.fromkeys(self.table.columns, pl.String)), options)
        outline.name = self.table.name
        return outline

    def each(self, work: Callable[[pl.DataFrame], Any]) -> Blobs:
        """What `work` makes of each batch."""
        return of_partitions(self.frame.drop(ROW), lambda batches: ((0, work(batch)) for batch in batches))
