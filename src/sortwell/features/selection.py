"""The features that mRMR picked, as the learners' views need them."""

from dataclasses import dataclass, replace

import numpy as np

from sortwell.features.plain import Plain
from sortwell.features.stacked import Stacked
from sortwell.features.views import Batch, Origin
from sortwell.native import Array
from sortwell.native.matrix import starts_of


@dataclass(frozen=True)
class Selection:
    origins: list[Origin]

    def _kept(self, batch: Batch) -> list[Array]:
        """For each column, which of its features are."""
        kept = [np.zeros(part.matrix.width, bool) for part in batch.parts]
        for (column,), feature, _ in self.origins:
            kept[column][slice(None) if feature is None else feature] = True
        return kept

    def weights(self, weights: Array) -> Array:
        """The columns' weights, with 0 for those that were not picked."""
        kept = weights * np.isin(np.arange(len(weights)), [origin.columns[0] for origin in self.origins])
        return np.asarray(kept / (np.sqrt((kept**2).sum()) or 1), np.float32)

    def stacked(self, view: Stacked, batch: Batch) -> Stacked:
        """The few terms that are left of a text grow, to make up for the others."""
        scales = [np.ones(1)]
        for kept, part in zip(self._kept(batch), batch.parts, strict=True):
            squares = part.matrix.values**2
            scales.append(kept * np.sqrt(squares.sum() / (squares[kept[part.matrix.columns]].sum() or 1)) ** 0.5)
        return replace(view, scales=np.concatenate(scales).astype(np.float32))

    def plain(self, batch: Batch) -> Plain:
        kept = self._kept(batch)
        others = [at for at in batch.places("text", "category", "date") if kept[at].any()]
        starts = starts_of(np.array([len(kept[at]) for at in others], int))
        places = [np.flatnonzero(kept[at]) + start for at, start in zip(others, starts, strict=False)]
        return Plain(
            [at for at in batch.places("number", "date") if kept[at].any()],
            others,
            np.concatenate([starts[:0], *places]),
        )
