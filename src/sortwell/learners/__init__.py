"""A matrix becomes a score for each class."""

from typing import Protocol

from sortwell.native import Array, Matrix


class Scorer(Protocol):
    """What a learner makes."""

    @property
    def offset(self) -> float:
        """The score of a class about which a row says nothing."""

    @property
    def shape(self) -> tuple[int, int]:
        """The counts of features and of classes."""

    def scores(self, matrix: Matrix, rows: Array) -> Array:
        """float32, with a row for each of `rows`, and a column for each class, padded to whole vectors."""
