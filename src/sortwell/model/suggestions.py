"""What a model suggests for some rows, and its record of suggestions for held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from sortwell.model.choice import Ranked
from sortwell.native import Array


@dataclass(frozen=True)
class Suggestions:
    """The last axis of every array runs over the rows."""

    classes: Array
    probabilities: Array
    unlisted: Array
    """The probability of each class that is not among `classes`."""
    strength: Array
    """How far the first class's raw score rose. It is low for a row unlike any labelled one."""
    evidence: Array
    identity: Array
    repeat: Array
    """Whether a labelled row had the same inputs."""
    pooled: Array
    """Whether the row's group has no model of its own."""

    @classmethod
    def join(cls, chunks: Sequence[Self]) -> Self:
        if len(chunks) == 1:
            return chunks[0]
        return cls(*(np.hstack([getattr(chunk, field.name) for chunk in chunks]) for field in fields(cls)))

    def take(self, rows: Array) -> Suggestions:
        return Suggestions(*(array.take(rows, axis=-1) for array in vars(self).values()))

    @property
    def ranked(self) -> Ranked:
        return Ranked(self.classes, self.probabilities, self.unlisted)

    def first(self, top: int) -> Self:
        return replace(self, classes=self.classes[:top].copy(), probabilities=self.probabilities[:top].copy())


@dataclass(frozen=True)
class Record:
    """How the model did on held-out rows, with each group of rows counted once. A fill takes its cut-off from this."""

    classes: Array
    """The suggestions, `[place, row]`."""
    probabilities: Array
    truth: Array
    strength: Array
    repeat: Array
    share: float
    """Of the labelled rows, the share that gets into the record."""
    numbers: Array | None = None
    """What the rows' classes were cut from."""

    @classmethod
    def of(cls, ranked: Ranked, truth: Array, strength: Array, repeat: Array, share: float) -> Record:
        return cls(
            ranked.classes.astype(np.int32), ranked.probabilities, truth.astype(np.int32), strength, repeat, share
        )

    @property
    def confidence(self) -> Array:
        return np.asarray(self.probabilities[0])

    @property
    def right(self) -> Array:
        return np.asarray(self.classes[0] == self.truth)

    def ranked(self, classes: int) -> Ranked:
        rest = np.maximum(1 - self.probabilities.sum(axis=0), 0) / max(classes - len(self.classes), 1)
        return Ranked(self.classes, self.probabilities, rest)

    def take(self, rows: Array) -> Record:
        return Record(*(each[..., rows] if isinstance(each, np.ndarray) else each for each in vars(self).values()))  # type: ignore[arg-type]

    def of_class(self, label: int) -> tuple[Array, Array]:
        """Where there are two classes: each row's probability of this one, and whether it is of it."""
        return np.where(self.classes[0] == label, self.confidence, 1 - self.confidence), self.truth == label
