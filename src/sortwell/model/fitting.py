"""Fitting a recipe on some of the labelled rows, whose features are computed once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.features import language
from sortwell.features.coding import Coder
from sortwell.features.columns import fit_columns, identities, weigh_columns
from sortwell.features.mrmr import mrmr
from sortwell.features.plain import Plain, Scaled
from sortwell.features.selection import Selection
from sortwell.features.stacked import Emphasis
from sortwell.features.views import Batch, View
from sortwell.learners import Learner
from sortwell.learners.landmarks import Landmarks
from sortwell.learners.linear import Linear
from sortwell.learners.trees import Trees
from sortwell.model.blend import Blend, Member
from sortwell.model.examples import Examples
from sortwell.model.selecting import named_picks
from sortwell.model.shortlist import log_sizes
from sortwell.model.splits import Folds, make_folds
from sortwell.model.weighting import row_weights
from sortwell.native import Array, Matrix, in_parallel
from sortwell.progress import Advance, unheard

_MOST_VALUES_SIDE_BY_SIDE = 20_000_000
"""Fits that run at once each hold a copy of the matrix. Trees may have twice this, as one fit uses one core."""
_MOST_TREE_FEATURES, _MOST_SCALED_FEATURES = 2_000, 100
MOST_TREE_COLUMNS = 40
"""Of more, each fit takes the most useful, since trees spend as long on a column that says nothing."""


@dataclass(frozen=True)
class Seen:
    """A view that is made once for all splits, with its matrix."""

    view: View
    matrix: Matrix


@dataclass(frozen=True)
class Ingredient:
    learner: Learner
    sees: Seen | None = None
    """None for the stacked columns."""
    share: float = 1.0
    slope: float | None = None
    """What turns its scores into log-odds, if that was measured."""
    screened: Sequence[int] = ()
    """In place of `sees`: columns of which each fit takes only the useful ones, judged on its own rows."""


@dataclass(frozen=True)
class Recipe:
    ingredients: tuple[Ingredient, ...]
    emphasis: Emphasis

    @property
    def _weights(self) -> list[float]:
        return [each.share * (each.slope or each.learner.slope) for each in self.ingredients]

    @property
    def weights(self) -> list[float]:
        return [weight / self.slope for weight in self._weights]

    @property
    def slope(self) -> float:
        """What usually turns the blend's scores into log-odds."""
        return self._weights[0]

    @property
    def learner(self) -> Any:
        return self.ingredients[0].learner

    def with_learner(self, **changes: Any) -> Recipe:
        first, *others = self.ingredients
        return replace(self, ingredients=(replace(first, learner=replace(self.learner, **changes)), *others))


@dataclass(frozen=True)
class Fit:
    blend: Blend
    matrices: list[Matrix]
    starts: list[Any]
    """For each member, what a fit on more rows may start from."""
    column_weights: Array
    log_sizes: Array
    selected: list[dict[str, Any]]

    @property
    def scores(self) -> Callable[[Array], Array]:
        return partial(self.blend.scores, self.matrices)


@dataclass(frozen=True)
class Job:
    examples: Examples
    batch: Batch
    language: str | None
    identity: Array
    folds: Folds
    row_weights: Array | None = field(repr=False)
    coder: Coder | None
    _weighed: list[tuple[Array, Array]] = field(default_factory=lambda: [(np.empty(0), np.empty(0))], repr=False)

    @classmethod
    def of(cls, examples: Examples, like: Job | None = None) -> Job:
        """With the folds of `like`, if that is given."""
        settings, weights = examples.settings, row_weights(examples)
        if settings.language:
            language.check(settings.language)
        with progress.step("Finding features"):
            columns, parts, tongue = fit_columns(examples.cells, examples.kinds, settings)
        identity = like.identity if like else identities(parts)
        folds = like.folds if like else make_folds(examples, identity)
        coder = Coder.fit(columns, examples.cells, parts) if settings.select else None
        return cls(examples, Batch(columns, examples.cells, parts), tongue, identity, folds, weights, coder)

    @property
    def classes(self) -> int:
        return len(self.examples.classes.labels)

    def column_weights(self, rows: Array) -> Array:
        """Tuning fits on the same rows again and again, so the last answer is kept."""
        last, weights = self._weighed[0]
        if last is not rows:
            # Products and mRMR make their own choice, in which a column need not say anything alone.
            drop_noise = not (self.coder or self.examples.settings.quadratic)
            weights = weigh_columns(self.batch.parts, self.examples.labels, rows, drop_noise)
            self._weighed[0] = rows, weights
        return weights

    def seen(self, view: View) -> Seen:
        return Seen(view, view(self.batch))

    def trees(self, columns: Sequence[int]) -> Ingredient:
        settings = self.examples.settings
        trees = Trees(rate=settings.learning_rate or Trees.rate, seed=settings.seed)
        if len(columns) > MOST_TREE_COLUMNS and not settings.learner:
            return Ingredient(trees, screened=columns)
        if set(columns) & set(self.batch.places("text")):
            trees = replace(trees, first_word=len(set(columns) & set(self.batch.places("number", "date"))))
        return Ingredient(trees, self._plain(columns))

    def _plain(self, columns: Sequence[int]) -> Seen:
        return self.seen(Plain.fit(self.batch, columns, _MOST_TREE_FEATURES))

    def scaled(self, columns: Sequence[int]) -> Seen:
        return self.seen(Scaled.fit(self.batch, Plain.fit(self.batch, columns, _MOST_SCALED_FEATURES)))

    def plain_recipe(self, learner: str | None) -> Recipe:
        """One learner, as the settings have it."""
        settings = self.examples.settings
        emphasis = Emphasis(quadratic=settings.quadratic)
        if learner == "xgboost":
            return Recipe((self.trees(range(len(self.batch.columns))),), emphasis).with_learner(rounds=settings.passes)
        linear = Linear.for_loss("logistic" if learner == "logistic" else "svm")
        asked = {
            "seed": settings.seed,
            "passes": settings.passes or linear.passes,
            "rate": settings.learning_rate or 1.0,
        }
        return Recipe((Ingredient(linear),), emphasis).with_learner(**asked)

    def fit(self, recipe: Recipe, rows: Array, earlier: Sequence[list[Any]] = (), advance: Advance = unheard) -> Fit:
        """`earlier` holds the `starts` of fits on some of these rows."""
        labels, count = self.examples.labels, len(recipe.ingredients)
        sizes = log_sizes(np.bincount(labels[rows], minlength=self.classes))
        if self.row_weights is not None and self.row_weights[rows].any():
            rows = rows[self.row_weights[rows] > 0]
        column_weights = self.column_weights(rows)
        stacked = selection = None
        picks = []
        if self.coder:
            blocks = self.coder.blocks(self.batch.cells, self.batch.parts, rows)
            picks = mrmr(blocks, labels[rows], self.examples.settings.select or 0)
        if self.coder and picks:
            selection = Selection(self.coder.origins([pick.feature for pick in picks]))
            column_weights = selection.weights(column_weights)
        members, matrices, starts = [], [], []
        for at, (each, weight) in enumerate(zip(recipe.ingredients, recipe.weights, strict=True)):
            if selection and isinstance(each.learner, Trees):
                sees = self.seen(selection.plain(self.batch))
            elif each.screened and isinstance(each.learner, Landmarks):
                sees = self.scaled([at for at in each.screened if column_weights[at]])
            elif each.screened:
                sees = self._plain(sorted(each.screened, key=lambda at: -column_weights[at])[:MOST_TREE_COLUMNS])
            elif known := each.sees or stacked:
                sees = known
            else:
                view = recipe.emphasis.view(self.batch, column_weights, labels, rows)
                sees = stacked = self.seen(selection.stacked(view, self.batch) if selection else view)
            start = [fit[at] for fit in earlier]
            scorer, later = each.learner.fit(
                sees.matrix, labels, self.classes, rows, self.row_weights, start, lambda done: advance(done / count)
            )
            members.append(Member(each.learner.name, sees.view, scorer, weight, each.share))
            matrices.append(sees.matrix)
            starts.append(later)
        return Fit(
            Blend(members),
            matrices,
            starts,
            column_weights,
            sizes,
            named_picks(self.coder, picks) if self.coder else [],
        )

    def each[Plan, Answer](self, work: Callable[[Plan], Answer], plans: Sequence[Plan], recipe: Recipe) -> list[Answer]:
        """Fits like this recipe's, side by side where memory allows."""
        learners = {type(each.learner) for each in recipe.ingredients}
        most = _MOST_VALUES_SIDE_BY_SIDE * (2 if Trees in learners else 1)
        if Landmarks in learners or sum(len(part.matrix.values) for part in self.batch.parts) > most:
            return [work(plan) for plan in plans]
        return in_parallel(work, plans)
