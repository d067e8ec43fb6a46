"""Training: choose a recipe, measure and calibrate it on held-out rows, then fit it on all rows."""

from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from sortwell import progress
from sortwell.errors import SortwellError
from sortwell.features.embeddings import DEFAULT_ENCODER, open_encoder
from sortwell.model.calibration import Calibration
from sortwell.model.choice import Demand, agreed_labels
from sortwell.model.clock import Clock, OutOfTime
from sortwell.model.examples import Examples
from sortwell.model.fitting import Fit, Job, Recipe
from sortwell.model.measuring import Measured, measure, try_on
from sortwell.model.model import Model
from sortwell.model.quality import Answers, Quality
from sortwell.model.search import RARE, half_embedded, search
from sortwell.model.shortlist import shortlist
from sortwell.model.splits import Split
from sortwell.model.tuning import FINAL_FIT, Tuner

_LEAST_TO_TUNE, _LEAST_WITHOUT_TEXT = 400, 60
"""A tuning fold with fewer groups would pick by noise, so its rows serve to measure instead. Without text, learners
differ so much that a few rows tell them apart."""
_ENOUGH_HELD_OUT = 40_000
_ROWS_A_FEATURE = 10
_CURVE_SHARES = 1 / 8, 1 / 4, 1 / 2, 1


@dataclass(frozen=True)
class Plan:
    job: Job
    recipe: Recipe
    splits: list[Split]
    """To measure on. They share no held-out row with the tuning."""
    trials: list[dict[str, Any]]
    seconds: float = 0.0
    """That one fit took, if the recipe was tuned."""


def check(examples: Examples) -> None:
    """Refuse now what would fail after the work."""
    settings = examples.settings
    Demand.of(settings, examples.classes, examples.sizes)
    if settings.by:
        raise SortwellError("--by goes with `train` and `fill` only.")
    if "auc" in settings.good_enough and len(examples.sizes) != 2:
        raise SortwellError(f"--good-enough auc is for two classes, and there are {len(examples.sizes):,}.")
    if settings.embeddings or (settings.effort == "best" and "text" in examples.kinds.values()):
        open_encoder(settings.embeddings or DEFAULT_ENCODER)


def plan(examples: Examples, clock: Clock) -> Plan:
    check(examples)
    job, settings = Job.of(examples), examples.settings
    folds, recipe = job.folds, job.plain_recipe(settings.learner)
    least = _LEAST_TO_TUNE if job.batch.places("text") else _LEAST_WITHOUT_TEXT
    groups = int(np.count_nonzero(folds.speaks_for_group & (folds.fold == 1)))
    tunes = settings.effort != "fast" and folds.count > 2 and groups >= least
    numbers = [number for number in range(folds.count) if not (tunes and number == 1)]
    enough = -(-_ENOUGH_HELD_OUT * folds.count // np.count_nonzero(folds.speaks_for_group))
    numbers = numbers[: 1 if folds.by_time or settings.effort == "fast" else enough]
    if settings.learner == "xgboost" and clock.limit:
        recipe = recipe.with_learner(seconds=max(clock.left, 0.01) / (1 + FINAL_FIT + (2 if tunes else len(numbers))))
    if not tunes:
        if settings.effort == "best" and job.batch.places("text") and (settings.embeddings or job.language == "en"):
            with suppress(OutOfTime):
                recipe = half_embedded(job, recipe, clock.left / 2)
        return Plan(job, recipe, [folds.split(number) for number in numbers], [])
    search(tuner := Tuner(job, folds.split(1), clock), recipe)
    assert tuner.best
    count = int(np.clip(clock.left / tuner.best.seconds - FINAL_FIT, 1, len(numbers)))
    return Plan(job, tuner.best.recipe, [folds.split(n) for n in numbers[:count]], tuner.trials, tuner.best.seconds)


def carry_out(chosen: Plan) -> tuple[Model, Answers]:
    """The model, and the held-out answers that its quality was measured on."""
    job, recipe, examples = chosen.job, chosen.recipe, chosen.job.examples
    trials = try_on(job, recipe, chosen.splits)
    measured = measure(job, trials, recipe.slope)
    with progress.step("Learning from all rows", 1) as advance:
        fit = job.fit(recipe, np.arange(len(examples.labels)), [trial.starts for trial in trials], advance)
    calibration = _centred(measured, job, fit)
    fit.matrices.clear()
    seen = np.sort(job.identity[job.folds.speaks_for_inputs])
    model = Model(
        target=examples.target,
        known=examples.classes,
        sizes=examples.sizes,
        columns=list(job.batch.columns),
        column_weights=fit.column_weights,
        blend=fit.blend.merged(),
        calibration=calibration,
        choice=measured.choice,
        seen=seen,
        seen_labels=agreed_labels(job.folds.inputs, examples.labels, len(seen)),
        record=measured.record,
        quality=Quality.of(measured.answers, examples.sizes),
        trials=chosen.trials,
        selected=fit.selected,
        quantity=examples.quantity,
        language=job.language,
        left_out=examples.left_out,
        settings=asdict(examples.settings),
    )
    return model, measured.answers


def _centred(measured: Measured, job: Job, fit: Fit) -> Calibration:
    """The last fit lies a little higher or lower than the others, which a rare class feels. So its probabilities for
    the common class's rows, which it hardly learns by heart, must make up what the held-out positives fall short."""
    calibration, answers = measured.calibration, measured.answers
    labels, rare = job.examples.labels, int(job.examples.sizes.argmin())
    small = not job.batch.places("text") and len(labels) > _ROWS_A_FEATURE * fit.matrices[0].width
    if job.classes != 2 or not small or (rate := float(np.mean(labels == rare))) > RARE or rare not in answers.truth:
        return calibration
    short = np.where(answers.suggested[0] == rare, 1 - answers.confidence, answers.confidence)[answers.truth == rare]
    common = np.flatnonzero(labels != rare)
    listed = shortlist(fit.scores, fit.blend.offset, common, 2, fit.log_sizes, calibration.tilt)
    return calibration.centred(listed, rare, float(short.mean()) * rate / (1 - rate))


def train(examples: Examples) -> Model:
    return carry_out(plan(examples, Clock(examples.settings.time_limit)))[0]


def learning_curve(chosen: Plan) -> list[dict[str, float]]:
    """Quality on one split's held-out rows, after learning from more and more of its other rows."""
    job, split = chosen.job, chosen.splits[0]
    order = np.random.default_rng(job.examples.settings.seed).permutation(split.train)
    counts = sorted({max(round(share * len(order)), 1) for share in _CURVE_SHARES})
    smaller = [Split(np.sort(order[:count]), split.held, split.held[:0]) for count in counts]
    unasked = replace(job.examples.settings, min_recall=None, min_precision=None)
    job = replace(job, examples=replace(job.examples, settings=unasked))
    trials = try_on(job, chosen.recipe, smaller, "Learning from fewer rows")
    found = [Quality.of(measure(job, [trial], chosen.recipe.slope).answers, job.examples.sizes) for trial in trials]
    return [{"rows": count, "top1": each.top1, "top3": each.top3} for count, each in zip(counts, found, strict=True)]
