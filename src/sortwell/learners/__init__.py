"""A matrix becomes a score for each class."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from sortwell.native import Array, Matrix
from sortwell.progress import Advance, unheard


class Clue(NamedTuple):
    """A feature that speaks for a class."""

    feature: int
    weight: float
    split: tuple[float, bool, bool] | None = None
    """Of a tree: a value, whether the values from it up speak for the class, and whether a gap does."""


class Scorer(Protocol):
    """What a learner makes."""

    @property
    def offset(self) -> float:
        """The score of a class about which a row says nothing."""

    @property
    def shape(self) -> tuple[int, int]:
        """The counts of features and of classes."""

    def scores(self, matrix: Matrix, rows: Array) -> Array:
        """float32, with a row for each of `rows` and a column for each class, padded with `offset` to whole vectors."""

    def contributions(self, matrix: Matrix, classes: Array) -> tuple[Matrix, Array]:
        """What each feature adds to each row's score for its class, and where each such score starts."""

    def importances(self) -> Array:
        """How much each feature matters, in any unit."""

    def clues(self, most: int) -> list[list[Clue]]:
        """Each class's strongest features, best first; or no lists, if single features mean nothing here."""


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def slope(self) -> float:
        """What usually turns its scores into log-odds."""

    def fit(
        self,
        matrix: Matrix,
        labels: Array,
        classes: int,
        rows: Array,
        row_weights: Array | None = None,
        start: Sequence[Any] = (),
        advance: Advance = unheard,
    ) -> tuple[Scorer, Any]:
        """Learn from these rows of the matrix. The second result may be in the `start` of a fit on more rows."""
