"""Several learners' scores, added up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sortwell.errors import ModelFileError
from sortwell.features.views import Batch, View
from sortwell.learners import Scorer
from sortwell.learners.weights import LinearWeights
from sortwell.native import Array, Matrix


@dataclass(frozen=True)
class Member:
    learner: str
    view: View
    scorer: Scorer
    weight: float
    """The factor of its scores."""
    share: float
    """Its say in the blend. The shares add up to 1."""

    def matrix(self, batch: Batch) -> Matrix:
        matrix = self.view(batch)
        if matrix.width != self.scorer.shape[0]:  # Kernels do not check bounds.
            raise ModelFileError("The model is damaged: its features and weights do not fit together.")
        return matrix


@dataclass(frozen=True)
class Blend:
    members: list[Member]

    @property
    def offset(self) -> float:
        return sum(member.weight * member.scorer.offset for member in self.members)

    def scores(self, matrices: Sequence[Matrix], rows: Array) -> Array:
        """From one matrix for each member. The first member's weight is 1."""
        total = self.members[0].scorer.scores(matrices[0], rows)
        for member, matrix in zip(self.members[1:], matrices[1:], strict=True):
            total += np.float32(member.weight) * member.scorer.scores(matrix, rows)
        return total

    def merged(self) -> Blend:
        """Linear members with the first one's view join it, so that predicting pays for one."""
        first, others = self.members[0], []
        for other in self.members[1:]:
            ours, theirs = first.scorer, other.scorer
            if other.view is first.view and isinstance(ours, LinearWeights) and isinstance(theirs, LinearWeights):
                learner, share = f"{first.learner}+{other.learner}", first.share + other.share
                first = replace(first, learner=learner, scorer=ours.plus(theirs, other.weight), share=share)
            else:
                others.append(other)
        return Blend([first, *others])
