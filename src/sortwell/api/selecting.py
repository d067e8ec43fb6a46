"""Selecting features by mRMR."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from sortwell import progress
from sortwell.api.outputs import Out, check_table_out, write_table
from sortwell.api.sources import placed, sample_of
from sortwell.errors import SortwellError
from sortwell.features.mrmr import check_request, mrmr
from sortwell.model.examples import gather
from sortwell.model.selecting import Selector, named_picks
from sortwell.options import SELECT_OPTIONS, ReadOptions, Settings, flag_of, refuse_unknown
from sortwell.result import Result
from sortwell.spark import jobs


@dataclass
class Selected(Result):
    target: str
    features: list[dict[str, Any]]
    """In the order picked. Relevance and redundancy are in bits."""
    left_out: dict[str, str]
    out: str | None = None

    @property
    def table(self) -> pl.DataFrame:
        return pl.DataFrame(self.features, ["name", "column", "relevance", "redundancy"])


def select(
    source: Any,
    target: str,
    k: int = 10,
    method: str = "mid",
    *,
    out: Out = None,
    overwrite: bool = False,
    spark: str | None = None,
    **options: Any,
) -> Selected:
    """The `k` columns, or words of text columns, that say most about the target and least about each other."""
    refuse_unknown(options, ReadOptions, Settings)
    check_request(k, method)
    check_table_out(out, [source], overwrite)
    settings = Settings.pick(options)
    for name in set(settings.given()) - set(SELECT_OPTIONS):
        raise SortwellError(f"{flag_of(name)} is for training, and does not go with `select`.")
    with placed(source, spark, ReadOptions.pick(options), target) as (table, spread), progress.step("Selecting"):
        examples = gather(table, target, settings, sample_of(table, spread, table.column(target), settings))
        selector = Selector.of(examples)
        picks = jobs.picks(spread, selector, k, method) if spread else mrmr(*selector.coded(table.read()), k, method)
    result = Selected(examples.target, named_picks(selector.coder, picks), examples.left_out)
    result.out = write_table(result.table, out)
    return result
