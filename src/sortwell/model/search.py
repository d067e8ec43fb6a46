"""What each effort tries, and in which order."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.features.embeddings import DEFAULT_ENCODER, Embedded, open_encoder
from sortwell.features.stacked import word_counts
from sortwell.learners.bayes import Bayes
from sortwell.learners.landmarks import Landmarks
from sortwell.learners.linear import Linear
from sortwell.model.clock import OutOfTime, within
from sortwell.model.fitting import MOST_TREE_COLUMNS, Ingredient, Job, Recipe, Seen
from sortwell.model.tuning import Done, Tuner

type Candidates = list[tuple[str, Recipe]]
_MOST_BOOSTED = 6
RARE = 0.1
"""Of two classes, the share below which one is rare."""
_WORTH_ITS_TIME = 0.01
"""The share of the loss that trees or landmarks must save, since they slow every prediction."""
_TREE_CLASSES = {"standard": 12, "best": 100}
"""Trees are grown for each class. With more classes than this, they are tried only where nothing else can blend."""
_MOST_TREE_CLASSES, _LOADING_TREES_SECONDS = 100, 4
_LEAST_FOR_TREES = 0.1
"""The share of the columns' usefulness that must lie outside the text."""
_CHEAP_FOR_TREES, _DEAR_FOR_TREES = 480_000, 4_000_000
"""Rows times classes times columns. Dear trees take most of the training's time, so they must save twice as much."""
_MANY_NUMBERS = 20
"""Buckets of so many columns add up to more noise than the curves that they follow are worth."""


def search(tuner: Tuner, recipe: Recipe) -> None:
    """Leaves the winner in `tuner.best`."""
    job, settings = tuner.job, tuner.job.examples.settings
    with suppress(Done):
        tuner.choose([(f"{recipe.learner.name} as it comes", recipe)])
        for _ in range(2 if settings.effort == "best" else 1):
            for stage in (_tree_settings,) if settings.learner == "xgboost" else (_costs, _terms, _columns, _passes):
                assert tuner.best
                tried = {trial["name"] for trial in tuner.trials}
                tuner.choose([each for each in stage(job, tuner.best.recipe) if each[0] not in tried])
        if settings.select:  # The point of it is a model that can be read.
            return
        if not settings.learner and job.batch.places("text") and not settings.quadratic:
            tuner.blend("naive Bayes", [Ingredient(Bayes())])
        if settings.effort == "best" and job.batch.places("text"):
            _embeddings(tuner)
        if not settings.learner:
            _measurements(tuner)
            _trees(tuner)


def _costs(job: Job, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    linear = recipe.learner
    for factor in (0.25, 0.5, 2):
        yield f"cost {linear.cost * factor:g}", recipe.with_learner(cost=linear.cost * factor)


def _terms(job: Job, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    if not job.batch.places("text") or job.coder:
        return
    if job.classes == 2:
        yield "telling terms weigh more", replace(recipe, emphasis=replace(recipe.emphasis, contrast=True))
    present = np.unique(np.concatenate(word_counts(job.batch))).tolist()
    for factor in (0.5, 1.5, 0) if job.examples.settings.effort == "best" else (0.5,):
        for count in set(present) - {1}:
            emphasis = recipe.emphasis.with_words(count, factor)
            what = f"{count}-word phrases" if count else "character n-grams"
            yield f"{what} × {emphasis.by_words[count]:g}", replace(recipe, emphasis=emphasis)


def _columns(job: Job, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    columns, emphasis = job.batch.columns, recipe.emphasis
    if len(columns) == 1:
        return
    for power in (emphasis.power / 2, emphasis.power * 2):
        yield f"column weights to the power {power:g}", replace(recipe, emphasis=replace(emphasis, power=power))
    if job.examples.settings.effort == "best" and len(columns) <= _MOST_BOOSTED:
        for at, factor in ((at, factor) for at in range(len(columns)) for factor in (0.5, 2)):
            boosted = replace(emphasis, boosts=(*emphasis.boosts, (at, factor)))
            yield f"{columns[at].name} × {factor:g}", replace(recipe, emphasis=boosted)


def _passes(job: Job, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    linear = recipe.learner
    if not job.examples.settings.passes:
        yield f"{2 * linear.passes} passes", recipe.with_learner(passes=2 * linear.passes)


def _tree_settings(job: Job, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    trees = recipe.learner
    # A time limit would cut the rounds of a fit that may run for any length.
    rounds = trees.rounds if job.examples.settings.time_limit else job.examples.settings.passes
    for depth in (trees.depth - 2, trees.depth + 4):
        yield f"trees of depth {depth}", recipe.with_learner(depth=depth, rounds=rounds)


def _embedded(job: Job, seconds: float) -> Ingredient:
    encoder = open_encoder(job.examples.settings.embeddings or DEFAULT_ENCODER)
    view = Embedded(job.batch.places("text"), encoder.name, encoder.digest)
    with progress.step("Embedding the texts", 1) as advance:
        sees = Seen(view, view(job.batch, within(seconds, advance)))
    return Ingredient(Landmarks(1.0, cost=10, opaque=True, seed=job.examples.settings.seed), sees)


def half_embedded(job: Job, recipe: Recipe, seconds: float = np.inf) -> Recipe:
    """For where no rows can be spared to weigh the embeddings on."""
    return replace(
        recipe, ingredients=tuple(replace(each, share=0.5) for each in (*recipe.ingredients, _embedded(job, seconds)))
    )


def _embeddings(tuner: Tuner) -> None:
    with suppress(OutOfTime):
        tuner.blend("embeddings", [_embedded(tuner.job, 0.75 * tuner.spare)])


def _measurements(tuner: Tuner) -> None:
    """Where most columns are measurements, straight lines and distances mean something."""
    job, seed = tuner.job, tuner.job.examples.settings.seed
    columns, numbers = range(len(job.batch.columns)), len(job.batch.places("number"))
    if job.batch.places("text") or numbers < max(2 * len(columns) / 3, 2):
        return
    sees = job.scaled(columns)
    if numbers >= _MANY_NUMBERS:
        # Scaled numbers have no constant, so scores start from even odds among the classes.
        usual = replace(Linear.for_loss("logistic"), against=1.0, offset=-math.log(job.classes), push=-30.0, seed=seed)
        lines = [Ingredient(replace(usual, cost=cost), sees, slope=1) for cost in (0.3, 3.0, 30.0)]
        tuner.blend("the numbers as they are", lines, _WORTH_ITS_TIME)
    # A rare class has too few neighbours.
    if job.classes > 2 or job.examples.sizes.min() >= RARE * len(job.examples.labels):
        marks = [Ingredient(Landmarks(sharpness, seed=seed), sees) for sharpness in (1.5, 5, 15, 50)]
        if not job.column_weights(tuner.split.train).all():
            # Columns of noise would make all rows equally far apart.
            marks = [Ingredient(each.learner, screened=columns) for each in marks]
        tuner.blend("nearness to labelled rows", marks, _WORTH_ITS_TIME)


def _trees(tuner: Tuner) -> None:
    assert tuner.best
    job, effort = tuner.job, tuner.job.examples.settings.effort
    columns = job.batch.places("number", "date", "category")
    usefulness = job.column_weights(tuner.split.train) ** 2
    most = _TREE_CLASSES[effort] if len(tuner.best.recipe.ingredients) > 1 else _MOST_TREE_CLASSES
    if job.classes > most or usefulness[columns].sum() < _LEAST_FOR_TREES or tuner.spare < _LOADING_TREES_SECONDS:
        return
    import_module("xgboost")  # Now, so that the time which is left is known.
    ingredient = job.trees(columns)
    usual: Any = ingredient.learner
    kinds = {"boosted trees": usual}
    a_column, width = len(tuner.split.train) * job.classes, max(len(columns), 16)
    dear = effort == "standard" and a_column * min(width, MOST_TREE_COLUMNS) > _DEAR_FOR_TREES
    needed = _WORTH_ITS_TIME * (2 if dear else 1)
    if effort == "best" or a_column * width <= _CHEAP_FOR_TREES:
        kinds["deep, varied trees"] = replace(usual, depth=10, rate=0.7 * usual.rate, features=0.4, rows=0.7)
    for name, trees in kinds.items():
        tuner.blend(name, [replace(ingredient, learner=replace(trees, seconds=tuner.allowance / 2))], needed)
