"""What the four ways of designing classes share: the checks before, the outputs after, and their result."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from sortwell.api.outputs import Out, Written, check_report, check_table_out, refuse_inputs, write_page
from sortwell.classes.schemes import Scheme
from sortwell.errors import ColumnError
from sortwell.options import ReadOptions, refuse_unknown
from sortwell.result import hidden
from sortwell.tables import Edit, Table, open_table
from sortwell.tables.strict import Rows

CLASS = "class"


@dataclass
class Designed(Written):
    kind: str = ""
    columns: list[str] = field(default_factory=list)
    """What the classes come from. A model must not learn from these."""
    added: str = CLASS
    rows: int = 0
    classes: int = 0
    unclassed: int = 0
    """Rows with nothing to go by."""
    sizes: dict[str, int] = field(default_factory=dict)
    sizes_before: dict[str, int] = field(default_factory=dict)
    before: str = ""
    """What `sizes_before` counts."""
    std_before: float = 0.0
    std_after: float = 0.0
    scheme: str | None = None
    reused: bool = False
    """Whether the scheme was there already."""
    facts: dict[str, Any] = hidden()
    """The keys that only this kind of design has. They are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name in (facts := vars(self).get("facts") or {}):
            return facts[name]
        raise AttributeError(name)

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | self.facts


@dataclass
class Designing:
    inputs: Sequence[Any]
    out: Out
    scheme: Out
    report: Out
    overwrite: bool
    added: str

    def __post_init__(self) -> None:
        check_table_out(self.out, [*self.inputs, self.scheme], self.overwrite)
        check_report(self.report, [*self.inputs, self.out, self.scheme], self.overwrite)
        if self.scheme is not None:
            refuse_inputs(self.scheme, "--scheme", self.inputs)

    def read(self, source: Any, options: dict[str, Any], wanted: str | None, *more: Any) -> Rows:
        refuse_unknown(options, ReadOptions, *more)
        return Rows(open_table(source, ReadOptions.pick(options), wanted))

    def finish(
        self,
        table: Table,
        design: Scheme,
        reused: bool,
        labels: pl.Series,
        before: tuple[str, dict[str, int]],
        **facts: Any,
    ) -> Designed:
        if self.added.casefold() in map(str.casefold, table.columns):
            raise ColumnError(f"{table.name} already has a column {self.added!r}. Name the new one with --added.")
        sizes = dict.fromkeys(design.labels, 0) | dict(
            labels.drop_nulls().alias("label").value_counts().sort("label").rows()
        )
        result = Designed(kind=design.kind(), columns=design.columns, added=self.added, facts=facts, reused=reused)
        result.sizes = sizes
        result.classes = len(sizes)
        result.unclassed = labels.null_count()
        result.before, result.sizes_before = before
        result.std_before, result.std_after = (float(np.std(list(each.values()) or 0)) for each in (before[1], sizes))
        done = 0

        def add(batch: pl.DataFrame) -> Edit:
            nonlocal done
            done += batch.height
            return Edit(labels.slice(done - batch.height, batch.height).alias(self.added).to_frame())

        result.rows = result.write(table, self.out, add)
        if self.scheme is not None:
            result.scheme = os.fspath(self.scheme)
            if not reused:
                design.save(self.scheme)
        if self.report is not None:
            from sortwell.report.classes import classes_page

            write_page(self.report, lambda: classes_page(table.name, result.to_json(), result.table))
        return result
