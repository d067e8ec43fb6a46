"""`select` on a table: what is learnt from a sample of its rows, and the counts of any batch of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sortwell.features.coding import Coder
from sortwell.features.columns import cells_of, fit_columns
from sortwell.features.mrmr import Block, Pick
from sortwell.features.views import Legend
from sortwell.model.examples import Examples, Target
from sortwell.model.labels import Classes
from sortwell.native import Array
from sortwell.options import Settings
from sortwell.tables import Converter


@dataclass(frozen=True)
class Selector:
    target: str
    classes: Classes
    settings: Settings
    coder: Coder
    convert: Converter

    @classmethod
    def of(cls, examples: Examples) -> Selector:
        columns, parts, _ = fit_columns(examples.cells, examples.kinds, examples.settings)
        assert examples.convert
        return cls(
            examples.target,
            examples.classes,
            examples.settings,
            Coder.fit(columns, examples.cells, parts),
            examples.convert,
        )

    def coded(self, frame: pl.DataFrame) -> tuple[list[Block], Array]:
        """Of the labelled rows. The classes that the sample lacked count as one more."""
        found = Target.of(frame, self.target, self.settings)
        cells = {name: cells_of(column) for name, column in self.convert(frame.filter(found.labelled)).items()}
        columns = self.coder.columns
        labels = self.classes.number(found.cells.filter(found.labelled))
        parts = {
            at: columns[at].encoder.encode(cells[columns[at].name])
            for at in (*self.coder.categories, *self.coder.terms)
        }
        return self.coder.blocks(cells, parts, np.arange(len(labels))), np.where(
            labels < 0, len(self.classes.labels), labels
        ).astype(np.uint32)


def named_picks(coder: Coder, picks: list[Pick]) -> list[dict[str, Any]]:
    legend = Legend(coder.columns)
    origins = coder.origins([pick.feature for pick in picks])
    return [
        {
            "name": legend.name(origin),
            "column": coder.columns[origin.columns[0]].name,
            "relevance": pick.relevance,
            "redundancy": pick.redundancy,
        }
        for pick, origin in zip(picks, origins, strict=True)
    ]
