"""One model for each group of rows, and a pooled one for the groups that are small or new."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import polars as pl

from sortwell.features.categories import plain
from sortwell.features.part import Cells, take_cells
from sortwell.model.model import Model
from sortwell.model.stored import from_bytes
from sortwell.model.suggestions import Suggestions
from sortwell.native import Array
from sortwell.options import ModelOptions
from sortwell.tables import Kind

_MOST_OPEN = 512


@dataclass(frozen=True, repr=False, eq=False)
class Grouped(Model):
    """Its classes, record and quality are those of all groups together. Its other fields are the pooled model's."""

    by: str
    pooled: Array
    stored: dict[str, Array]
    """Each group's model, as the bytes of its file."""
    groups: list[dict[str, Any]]
    pooled_top1: float | None
    """Held out, over the same groups."""

    def __post_init__(self) -> None:
        """Each part is checked when it is opened."""

    @property
    def kinds(self) -> dict[str, Kind]:
        return super().kinds | {self.by: "category"}

    @cached_property
    def _open(self) -> Any:
        @lru_cache(_MOST_OPEN)
        def opened(key: str | None) -> tuple[Model, Array]:
            model = from_bytes(self.pooled if key is None else self.stored[key]).adjusted(
                ModelOptions.pick(self.settings)
            )
            return model, self.known.number(pl.Series(model.labels))

        return opened

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_open"}

    def adjusted(self, options: ModelOptions) -> Self:
        return replace(self, settings=self.settings | {name: getattr(options, name) for name in options.given()})

    def group(self, name: str | None) -> Model:
        """The model that serves this group."""
        key = plain(name or "")
        return self._open(key if key in self.stored else None)[0]  # type: ignore[no-any-return]

    def _keyed(self, cells: Mapping[str, Cells]) -> Iterator[tuple[str | None, Array]]:
        keys = {cell: key if (key := plain(cell)) in self.stored else None for cell in set(cells[self.by])}
        frame = pl.DataFrame(
            {"key": pl.Series([keys[cell] for cell in cells[self.by]], dtype=pl.String)}
        ).with_row_index()
        found = frame.group_by("key", maintain_order=True).agg("index").rows() or [(None, [])]
        return ((key, np.array(rows, int)) for key, rows in found)

    def parts(self, cells: Mapping[str, Cells]) -> Iterator[tuple[Model, Array]]:
        return ((self._open(key)[0], rows) for key, rows in self._keyed(cells))

    def suggest(self, cells: Mapping[str, Cells], top: int = 3) -> Suggestions:
        places, found, order = min(max(top, 3), self.classes), [], []
        for key, rows in self._keyed(cells):
            model, numbers = self._open(key)
            own = model.suggest(take_cells({name: cells[name] for name in model.kinds}, rows), min(top, 1) * places)
            classes, probabilities = widened(own.classes, own.probabilities, numbers, places)
            rest = np.maximum(1 - probabilities.sum(axis=0), 0) / max(self.classes - places, 1)
            found.append(
                replace(
                    own,
                    classes=classes,
                    probabilities=probabilities,
                    unlisted=rest,
                    pooled=np.full(len(rows), key is None),
                )
            )
            order.append(rows)
        return Suggestions.join(found).take(np.argsort(np.concatenate(order)))

    def predictions(self, cells: Mapping[str, Cells], top: int) -> list[pl.Series]:
        found = self.suggest(cells, top)
        return [
            *self.spell(found, top),
            pl.Series("sortwell_model", ["own", "pooled"]).gather(found.pooled.astype(int)),
        ]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"by": self.by, "groups": self.groups, "pooled_top1": self.pooled_top1}


def widened(classes: Array, probabilities: Array, numbers: Array, places: int) -> tuple[Array, Array]:
    """A group's suggestions among all classes, of which `numbers` are its own. Others fill up the places, at 0."""
    others = np.setdiff1d(np.arange(places), numbers)[: max(places - len(classes), 0)]
    spare = np.repeat(others[:, None], classes.shape[1], axis=1)
    return np.vstack([numbers[classes[:places]], spare]), np.vstack([probabilities[:places], 0.0 * spare])
