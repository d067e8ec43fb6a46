"""Which rows are held out together. Rows with equal inputs, or of one group, always stay on one side."""

from dataclasses import dataclass

import numpy as np

from sortwell.errors import ColumnError
from sortwell.model.examples import Examples
from sortwell.native import Array


@dataclass(frozen=True)
class Split:
    train: Array
    held: Array
    repeats: Array
    """Rows set aside from the training side, though a row with the same inputs stays there. They show how far an
    exact repeat of a labelled row can be trusted, and have no part in the reported quality."""


@dataclass(frozen=True)
class Folds:
    fold: Array
    count: int
    by_time: bool
    """Whether fold 0 is the latest, and a split learns only from older folds."""
    speaks_for_group: Array
    """True for one row of each group, picked at random."""
    speaks_for_inputs: Array
    """True for one row of each set of rows with equal inputs."""
    has_twin: Array
    inputs: Array
    """For each row, the place of its identity among the sorted, distinct ones."""

    def split(self, number: int) -> Split:
        learns = self.fold > number if self.by_time else self.fold != number
        repeats = learns & self.speaks_for_inputs & self.has_twin & (self.fold == (number + 1) % self.count)
        return Split(np.flatnonzero(learns & ~repeats), np.flatnonzero(self.fold == number), np.flatnonzero(repeats))


def _joined(inputs: Array, groups: Array) -> Array:
    """Groups so wide that neither equal inputs nor equal `groups` are ever parted."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = inputs.max() + groups.max() + 2
    links = coo_array((np.ones(len(inputs), bool), (inputs, groups + inputs.max() + 1)), shape=(size, size))
    return connected_components(links, directed=False)[1][inputs]  # type: ignore[no-any-return]


def _number(keys: Array, chance: Array) -> tuple[Array, Array, Array]:
    """Each row's group, and for each group a random row and its size."""
    _, group, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    picked = np.empty(len(sizes), np.int64)
    picked[group[chance]] = chance
    return group, picked, sizes


def make_folds(examples: Examples, identities: Array) -> Folds:
    settings, rows = examples.settings, len(identities)
    random = np.random.default_rng(settings.seed)
    chance = random.permutation(rows)
    inputs, one_of_inputs, copies = group, picked, sizes = _number(identities, chance)
    if examples.groups is not None:
        group, picked, sizes = _number(_joined(inputs, examples.groups), chance)
    if len(picked) < 2:
        what = (
            "the same inputs" if len(copies) < 2 else f"the same {settings.split_by!r}, or are linked by equal inputs"
        )
        raise ColumnError(f"All labelled rows have {what}, so none can be held out to measure the model.")

    if examples.times is None:
        # Not by class: that would leave a held-out row's own class more whole than its rivals, and flatter the model.
        order = random.permutation(len(picked))
        position = (np.arange(len(order)) * settings.holdout + 1e-6) % 1
    else:
        first_seen = np.full(len(picked), np.inf)
        np.minimum.at(first_seen, group, examples.times)
        order = np.argsort(-first_seen, kind="stable")
        position = (np.cumsum(sizes[order]) - sizes[order]) / rows
        position[-1] = max(position[-1], settings.holdout)
    fold = np.empty(len(order), np.int64)
    fold[order] = position / settings.holdout
    speaks = np.zeros((2, rows), bool)
    speaks[0, picked] = speaks[1, one_of_inputs] = True
    count = min(int(1 / settings.holdout + 1e-6), len(order))
    return Folds(fold[group], count, examples.times is not None, speaks[0], speaks[1], copies[inputs] > 1, inputs)
