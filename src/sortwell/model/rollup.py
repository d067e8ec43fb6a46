"""A model of fine classes that answers in coarser ones, by adding up probabilities."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from sortwell import storage
from sortwell.features.part import Cells
from sortwell.model.choice import Ranked
from sortwell.model.labels import Classes
from sortwell.model.model import Model
from sortwell.model.quality import Answers, Quality
from sortwell.model.suggestions import Record, Suggestions
from sortwell.native import Array, Matrix
from sortwell.tables import Kind

_CELLS_AT_ONCE = 1 << 22
_TINY = 1e-9


@dataclass(frozen=True)
class Grouping:
    labels: list[str]
    shares: Matrix
    """A row for each fine class: the share of it that belongs to each group."""
    group_of: Callable[[str], str | None]
    """For any other fine label that a table may hold."""
    limits: Array | None = None
    """Of bands: the lowest value of each but the first."""
    straddled: Sequence[dict[str, Any]] = ()
    order: Array | None = None
    """Of bands: the fine classes from the lowest up."""

    def added_up(self, ranked: Ranked, places: int) -> Ranked:
        shares = self.shares.scipy()
        chunks = []
        step = _CELLS_AT_ONCE // self.shares.height + 1
        for first in range(0, max(len(ranked.unlisted), 1), step):
            listed, chances, unlisted = (each[..., first : first + step] for each in ranked)
            fine = np.repeat(unlisted[None], self.shares.height, axis=0)
            np.put_along_axis(fine, listed, chances, 0)
            sums = shares.T @ fine if self.order is None else self._in_bands(fine[self.order])
            best = np.argsort(-sums, axis=0, kind="stable")[:places]
            chunks.append((best, np.take_along_axis(sums, best, 0).clip(0, 1)))
        classes, probabilities = map(np.hstack, zip(*chunks, strict=True))
        rest = np.maximum(1 - probabilities.sum(axis=0), 0) / max(self.shares.width - len(classes), 1)
        return Ranked(classes, probabilities, rest)

    def _in_bands(self, ordered: Array) -> Array:
        """A row that may well be in the next bucket up lies at the top of its own. So inside a bucket, the log-odds of
        lying below an edge run straight from one end to the other."""
        from scipy.special import expit, logit

        below = np.vstack([0 * ordered[:1], ordered.cumsum(axis=0)])
        edges = [below[0]]
        for position in self.shares.dense().astype(float).sum(axis=0).cumsum()[:-1].round(5):
            at = min(int(position), len(ordered) - 1)
            ends, part = below[at : at + 2], position - at
            if 0 < at < len(ordered) - 1 and part:
                edge = expit(np.dot([1 - part, part], logit(ends.clip(_TINY, 1 - _TINY)))).clip(*ends)
            else:
                edge = ends[0] + part * ordered[at]
            edges.append(edge)
        return np.diff([*edges, below[-1]], axis=0)

    def groups(self, classes: Array) -> Array:
        """A group for rows of these fine classes. The rows of a class that is shared out are dealt by its shares."""
        totals = np.cumsum(self.shares.values, dtype=float)
        turns = np.arange(len(classes)) * 0.6180339887 % 1
        places = totals.searchsorted(classes + turns).clip(
            self.shares.starts[classes], self.shares.starts[classes + 1] - 1
        )
        return np.asarray(self.shares.columns[places], np.int64)


@dataclass(frozen=True, repr=False, eq=False)
class Rolled(Model):
    fine: Model
    grouping: Grouping

    def __post_init__(self) -> None:
        """The fine model's parts have been checked."""

    @classmethod
    def of(cls, fine: Model, grouping: Grouping) -> Rolled:
        old = fine.record
        sizes = (grouping.shares.scipy().T @ fine.sizes).round().astype(np.int64)
        ranked = grouping.added_up(old.ranked(fine.classes), 3)
        truth = grouping.groups(old.truth)
        if grouping.limits is not None and old.numbers is not None:
            truth = np.where(np.isnan(old.numbers), truth, grouping.limits.searchsorted(old.numbers, "right"))
        record = Record.of(ranked, truth, old.strength, old.repeat, old.share)
        new = record.take(~record.repeat)
        answers = Answers(grouping.labels, new.truth, new.classes, new.confidence, np.arange(len(new.truth)))
        changed: dict[str, Any] = {"known": Classes(grouping.labels, False, {}), "sizes": sizes, "record": record}
        kept = {each.name: getattr(fine, each.name) for each in fields(Model)}
        unasked: dict[str, Any] = {
            "settings": fine.settings | {"positive": None, "good_enough": {}},
            "quality": Quality.of(answers, sizes),
        }
        return cls(**kept | changed | unasked, fine=fine, grouping=grouping)

    @property
    def kinds(self) -> dict[str, Kind]:
        return self.fine.kinds

    @property
    def cutoff(self) -> float | None:
        return 0.5 if self.classes == 2 else None

    @property
    def straddled(self) -> list[dict[str, Any]]:
        return list(self.grouping.straddled)

    def save(self, address: storage.Address) -> None:
        self.fine.save(address)

    def parts(self, cells: Mapping[str, Cells]) -> Iterator[tuple[Model, Array]]:
        return self.fine.parts(cells)

    def suggest(self, cells: Mapping[str, Cells], top: int = 3) -> Suggestions:
        found = self.fine.suggest(cells, min(top, 3))
        return replace(found, **self.grouping.added_up(found.ranked, max(top, 3))._asdict())
