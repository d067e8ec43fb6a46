"""Where results go, and what they may never replace."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePath
from typing import Any

import polars as pl

from sortwell import progress, storage
from sortwell.errors import SortwellError
from sortwell.model import archive, marks
from sortwell.result import Result, hidden
from sortwell.spark.cluster import Spread
from sortwell.tables import Edit, Editor, Table, apply_edit, check_output, open_table, save

type Out = storage.Address | None


def refuse_inputs(out: storage.Address, flag: str, inputs: Sequence[Any]) -> None:
    if any(isinstance(each, str | os.PathLike) and storage.same(out, each) for each in inputs):
        raise SortwellError(f"{flag} names {out}, which is being read and is never overwritten. Choose another name.")


def refuse_twins(outs: dict[str, Any]) -> None:
    """From each flag to the file that it names."""
    named = [(flag, out) for flag, out in outs.items() if isinstance(out, str | os.PathLike)]
    for (flag, out), (other, twin) in combinations(named, 2):
        if storage.same(out, twin):
            raise SortwellError(f"{flag} and {other} both name {out}. Each needs a file of its own.")


def check_out(
    out: storage.Address, flag: str, inputs: Sequence[Any], overwrite: bool, remade: Callable[[Any], bool]
) -> None:
    """Only a file that the same command can make again is replaced unasked."""
    refuse_inputs(out, flag, inputs)
    storage.check_writable(out)
    if not overwrite and storage.has_content(out) and not remade(out):
        raise SortwellError(
            f"{out} already exists, and may hold someone's work. Choose another name for {flag}, or pass --overwrite."
        )


def _holds_predictions(out: storage.Address) -> bool:
    try:
        columns = open_table(out).columns
    except SortwellError:
        return False
    return "prediction_1" in columns and marks.STATUS not in columns


def check_table_out(
    out: Out, inputs: Sequence[Any], overwrite: bool, predictions: bool = False, flag: str = "--out"
) -> None:
    if out is not None:
        check_out(out, flag, inputs, overwrite, lambda old: predictions and _holds_predictions(old))
        check_output(out)


def check_model_out(out: Out, inputs: Sequence[Any], overwrite: bool) -> None:
    if out is not None:
        check_out(out, "--out", inputs, overwrite, archive.holds)


def _is_report(out: storage.Address) -> bool:
    with storage.reading(out) as file:
        return " · sortwell</title>".encode() in file.read(4096)


def check_report(report: Out, others: Sequence[Any], overwrite: bool) -> None:
    if report is not None:
        if PurePath(report).suffix.lower() not in (".html", ".htm"):
            raise SortwellError(f"--report writes a web page, so its name must end in .html, not {str(report)!r}.")
        check_out(report, "--report", others, overwrite, _is_report)


def write_page(report: storage.Address, draw: Callable[[], str]) -> None:
    with progress.step("Drawing the report"):
        page = draw()
    with storage.writing(report) as file:
        file.write(page.encode())


def write_report(report: Out, template: str, **shown: object) -> None:
    if report is not None:
        from sortwell.report.page import render

        write_page(report, lambda: render(template, **shown))


def write_table(frame: pl.DataFrame | Table, out: Out) -> str | None:
    """A table that a job made anew. Gives its name, if it is to be written."""
    if out is not None:
        save(open_table(frame), out, lambda batch: Edit(pl.DataFrame()))
    return None if out is None else os.fspath(out)


@dataclass
class Written(Result):
    """The result of a job that edits rows."""

    out: str | None = None
    _frame: pl.DataFrame | None = hidden()

    @property
    def table(self) -> pl.DataFrame:
        """The edited rows, read back from `out` if they were written there."""
        if self._frame is None:
            self._frame = open_table(self.out, wanted=marks.STATUS).read()
        return self._frame

    def write(self, table: Table, out: Out, editor: Editor, rows: int | None = None, drop: Sequence[str] = ()) -> int:
        """Run the editor over the table, into `out` or else into memory. Gives the count of rows."""
        done = 0
        with progress.step("Writing", rows) as advance:

            def counted(batch: pl.DataFrame) -> Edit:
                nonlocal done
                done += batch.height
                advance(batch.height)
                return editor(batch)

            if out is None:
                frame = table.read()
                self._frame = apply_edit(frame, counted(frame), drop)
            else:
                save(table, out, counted, drop)
                self.out = os.fspath(out)
        return done

    def write_spread(self, spread: Spread, out: Out, editor: Editor) -> None:
        """As `write`, with the editor run by Spark. The result of a Spark frame is one too."""
        from sortwell.spark import jobs

        if spread.staged:
            self.write(spread.table, out, jobs.remote(spread, editor))
        elif out is not None:
            raise SortwellError("The result of a Spark DataFrame is one too. Save it with its own `write`, not `out`.")
        else:
            self._frame = jobs.edited(spread, editor)
