"""Reading a table, and looking it over."""

from typing import Any

import polars as pl

from sortwell.api.outputs import Out, check_report, write_page
from sortwell.api.sources import open_labelled
from sortwell.model import inspection
from sortwell.model.examples import kinds_of, resolve
from sortwell.options import ReadOptions, Settings, refuse_unknown
from sortwell.tables import Converter, open_table


def read(source: Any, *, typed: bool = False, **options: Any) -> pl.DataFrame:
    """The table in a file, however it was saved, or in a database.

    Cells of delimited text and workbooks come as the text they hold, so nothing is lost. With `typed`, columns of
    numbers and dates come as Float64 and Datetime; `kind={"price": "number"}` overrides a guess.
    """
    settings = Settings(kind=options.pop("kind", {}))
    refuse_unknown(options, ReadOptions)
    table = open_table(source, ReadOptions(**options))
    frame = table.read()
    if not typed:
        return frame
    kinds = kinds_of(table, frame, resolve(table, settings))
    converter = Converter({name: kind for name, kind in kinds.items() if kind in ("number", "date")}, table.options)
    return frame.with_columns(converter(frame).values())


def inspect(
    source: Any, target: str | None = None, *, report: Out = None, overwrite: bool = False, **options: Any
) -> inspection.Inspection:
    """How a table is read, its columns and class sizes, its duplicates, and columns that give the target away."""
    refuse_unknown(options, ReadOptions, Settings)
    check_report(report, [source], overwrite)
    found = inspection.inspect(open_labelled(source, ReadOptions.pick(options), target), target, Settings.pick(options))
    if report is not None:
        from sortwell.report.inspection import inspection_page

        write_page(report, lambda: inspection_page(found))
    return found
