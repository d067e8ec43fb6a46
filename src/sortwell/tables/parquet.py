"""Parquet files."""

from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl

from sortwell import storage
from sortwell.errors import TableError
from sortwell.options import ReadOptions
from sortwell.tables.edits import apply_edit, is_blank, misfit
from sortwell.tables.header import name_columns
from sortwell.tables.table import Editor, Table

BATCH_ROWS = 50_000


class Parquet(Table):
    """Read with its own types, and written back with them and its metadata."""

    def __init__(self, address: storage.Address, options: ReadOptions) -> None:
        self.address = address
        self.name = str(address)
        self.options = options
        self.facts = {"format": "Parquet"}
        with self._open() as file:
            stored = list(pl.read_parquet_schema(file))
            file.seek(0)
            self._metadata = pl.read_parquet_metadata(file)
        if not stored:
            raise TableError(f"{self.name} is empty: it has no columns.")
        self.columns = list(name_columns(stored, [True] * len(stored)).values())
        self._stored = dict(zip(self.columns, stored, strict=True))

    def batches(self) -> Iterator[pl.DataFrame]:
        with self._open() as file:
            scan = pl.scan_parquet(file).rename({stored: name for name, stored in self._stored.items()})
            rows = scan.select(pl.len()).collect().item()
            for start in range(0, max(rows, 1), BATCH_ROWS):
                yield scan.slice(start, BATCH_ROWS).collect()

    def rewrite(self, file: BinaryIO, editor: Editor, drop: Sequence[str] = ()) -> None:
        edited = (apply_edit(batch, editor(batch), drop).rename(self._stored, strict=False) for batch in self.batches())
        # Polars writes the Arrow schema anew, and the old one would lack the added columns.
        write_parquet(file, edited, {key: value for key, value in self._metadata.items() if key != "ARROW:schema"})

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with storage.reading(self.address) as file:
            try:
                yield file
            except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
                reason = str(error).partition("\n")[0]
                raise TableError(f"{self.name} is damaged, or is not a Parquet file ({reason}).") from error


def write_parquet(file: BinaryIO, batches: Iterable[pl.DataFrame], metadata: dict[str, str] | None = None) -> None:
    """Polars cannot append to a Parquet file, so the batches wait on disk and are then streamed into one."""
    with TemporaryDirectory(prefix="sortwell-") as folder:
        parts: list[Path] = []
        schema: dict[str, pl.DataType] = {}
        firsts: dict[str, pl.Series] = {}
        for batch in batches:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            batch.write_parquet(parts[-1], compression="lz4")
            schema = schema or dict(batch.schema)
            # A column may turn into text in a batch where it was empty, but only if it is empty in all the others.
            for column in (column for column in batch if not is_blank(column)):
                first = firsts.setdefault(column.name, column.drop_nulls().head(1))
                if first.dtype != column.dtype:
                    text, typed = sorted((first, column), key=lambda each: each.dtype != pl.String)
                    raise misfit(column.name, typed.dtype, text.drop_nulls()[0])
        schema |= {name: first.dtype for name, first in firsts.items()}
        scans = [pl.scan_parquet(part, glob=False).cast(pl.Schema(schema)) for part in parts]
        if metadata and find_spec("pyarrow"):
            # PyArrow, and so pandas, looks for metadata inside the Arrow schema, where Polars does not put it.
            arrow = pl.DataFrame(schema=schema).to_arrow().schema.with_metadata(metadata)
            metadata = metadata | {"ARROW:schema": b64encode(arrow.serialize()).decode()}
        pl.concat(scans, parallel=False).sink_parquet(file, metadata=metadata, row_group_size=BATCH_ROWS)
